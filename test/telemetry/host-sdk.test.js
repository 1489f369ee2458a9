import { context, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { Counter, Registry, register } from "prom-client";
import { afterEach, expect, test } from "vitest";
import { createRuntime, createTelemetry } from "../../src/index.js";
import { parseMetrics } from "../support/exposition.js";
import { memorySdk, pluginOn } from "../support/observed.js";

const otelGlobals = () => ({ ...globalThis[Symbol.for("opentelemetry.js.api.1")] });

function startHostSdk() {
  const sdk = memorySdk();
  trace.setGlobalTracerProvider(sdk.provider);
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  return sdk;
}

function stopHostSdk() {
  trace.disable();
  context.disable();
}

afterEach(stopHostSdk);

async function startAndStop(options) {
  const runtime = createRuntime(options);
  await runtime.dispatch("message_sent", {});
  await runtime.close();
}

test("after start, stop and start beside a host's SDK, spans export and its globals are untouched", async () => {
  const host = startHostSdk();
  const before = otelGlobals();
  await startAndStop();
  await startAndStop();
  trace.getTracer("host").startSpan("the host's own").end();
  expect(host.spans().map(({ name }) => name)).toEqual(["hook message_sent", "hook message_sent", "the host's own"]);
  for (const [key, value] of Object.entries(otelGlobals())) expect(value).toBe(before[key]);
  expect(register.getMetricsAsArray()).toEqual([]);
});

test("with a provider of its own, it registers nothing and leaves the host's SDK alone", async () => {
  const own = memorySdk();
  await startAndStop({ telemetry: createTelemetry({ tracerProvider: own.provider }) });
  expect(otelGlobals().trace ?? otelGlobals().context).toBeUndefined();
  const host = startHostSdk();
  await startAndStop({ telemetry: createTelemetry({ tracerProvider: own.provider }) });
  expect([own.spans().length, host.spans().length]).toEqual([2, 0]);
});

test("a host's SDK may start after the runtime, and be replaced", async () => {
  const runtime = createRuntime();
  await runtime.dispatch("message_sent", {});
  for (let generation = 0; generation < 2; generation++) {
    const host = startHostSdk();
    await runtime.dispatch("message_sent", {});
    expect(host.spans()).toHaveLength(1);
    stopHostSdk();
  }
});

test("a dispatch nests under the host's active span, and a handler's span under the dispatch", async () => {
  const host = startHostSdk();
  const tracer = trace.getTracer("host");
  async function handler() {
    await null;
    tracer.startSpan("lookup").end();
  }
  const runtime = createRuntime({ plugins: [pluginOn("p", "message_sending", handler)] });
  await tracer.startActiveSpan("request", (span) => runtime.dispatch("message_sending", {}).then(() => span.end()));
  const [[request], [dispatch], [lookup]] = ["request", "hook", "lookup"].map(host.spans);
  expect([dispatch.parentSpanId, lookup.parentSpanId]).toEqual([request.spanId, dispatch.spanId]);
});

test.each([Registry.PROMETHEUS_CONTENT_TYPE, Registry.OPENMETRICS_CONTENT_TYPE])(
  "a host's registry (%s) keeps counting across restarts, under the same names in both formats",
  async (contentType) => {
    const registry = new Registry(contentType);
    new Counter({ name: "host_requests_total", help: "h", registers: [registry] }).inc();
    await startAndStop({ telemetry: createTelemetry({ registry }) });
    await registry.metrics();
    const telemetry = createTelemetry({ registry });
    await startAndStop({ telemetry });
    const scrapes = [await registry.metrics()];
    for (const openMetrics of [true, false, true]) scrapes.push((await telemetry.scrape({ openMetrics })).body);
    for (const { sum } of scrapes.map(parseMetrics)) {
      expect([sum("hookscope_dispatches_total"), sum("host_requests_total")]).toEqual([2, 1]);
    }
  },
);
