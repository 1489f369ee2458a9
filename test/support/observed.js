import { InMemorySpanExporter, SimpleSpanProcessor, TracerProvider } from "@opentelemetry/sdk-trace";
import { createMemoryStore, createRuntime, createTelemetry, idGenerator } from "../../src/index.js";
import { metricsOf } from "./exposition.js";

/** A plugin whose only act is to register `handler`. */
export const pluginOn = (id, hook, handler, options) => ({ id, register: (api) => api.on(hook, handler, options) });

export const never = () => new Promise(() => {});

/** Holds the event loop. */
export function hog(ms) {
  for (const end = performance.now() + ms; performance.now() < end; );
}

const milliseconds = ([seconds, nanoseconds]) => seconds * 1000 + nanoseconds / 1e6;

/** An in-memory SDK, whose spans read like those of the OTLP receiver. */
export function memorySdk(options) {
  const exporter = new InMemorySpanExporter();
  const provider = new TracerProvider({ spanProcessors: [new SimpleSpanProcessor({ exporter })], ...options });
  const spans = (prefix = "") =>
    exporter
      .getFinishedSpans()
      .filter(({ name }) => name.startsWith(prefix))
      .map((span) => ({
        name: span.name,
        traceId: span.spanContext().traceId,
        spanId: span.spanContext().spanId,
        parentSpanId: span.parentSpanContext?.spanId,
        startAt: milliseconds(span.startTime),
        durationMs: milliseconds(span.duration),
        failed: span.status.code === 2,
        attributes: span.attributes,
        links: span.links.map(({ context }) => context.traceId),
      }));
  return { provider, spans };
}

/** A runtime with its spans, metrics and log at hand. */
export function observed(plugins = [], { sdk = memorySdk({ idGenerator }), handlerSpans, ...options } = {}) {
  const telemetry = createTelemetry({ tracerProvider: sdk.provider, handlerSpans });
  const log = [];
  const write = (line) => log.push(line);
  const logger = { debug: write, info: write, warn: write, error: write };
  const runtime = createRuntime({ plugins, telemetry, logger, store: createMemoryStore(), ...options });
  return { runtime, dispatch: runtime.dispatch, telemetry, log, spans: sdk.spans, metrics: () => metricsOf(telemetry) };
}

export function heapBytes() {
  gc();
  gc();
  return process.memoryUsage().heapUsed;
}
