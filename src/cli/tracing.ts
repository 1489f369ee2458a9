import type { SpanExporter } from "@opentelemetry/sdk-trace";
import type { Log } from "../runtime/log.js";
import { idGenerator } from "../telemetry/id-generator.js";
import type { Metrics } from "../telemetry/metrics/index.js";
import { VERSION } from "../version.js";
import type { SpanQueue } from "./span-queue.js";

const EXPORTERS: Record<string, () => Promise<{ OTLPTraceExporter: new () => SpanExporter }>> = {
  "http/protobuf": () => import("@opentelemetry/exporter-trace-otlp-proto"),
  "http/json": () => import("@opentelemetry/exporter-trace-otlp-http"),
  grpc: () => import("@opentelemetry/exporter-trace-otlp-grpc"),
};

/** The variable for traces, else the general one, with the name under which it was found. */
function otlpSetting(suffix: string): { name: string; value: string } | undefined {
  const name = [`OTEL_EXPORTER_OTLP_TRACES_${suffix}`, `OTEL_EXPORTER_OTLP_${suffix}`].find((each) =>
    process.env[each]?.trim(),
  );
  return name === undefined ? undefined : { name, value: process.env[name]?.trim() ?? "" };
}

async function createExporter(): Promise<SpanExporter | undefined> {
  const kind = process.env.OTEL_TRACES_EXPORTER?.trim() || "otlp";
  if (kind === "none" || process.env.OTEL_SDK_DISABLED?.trim().toLowerCase() === "true") return undefined;
  if (kind === "console") return new (await import("@opentelemetry/sdk-trace")).ConsoleSpanExporter();
  if (kind !== "otlp") throw new Error("OTEL_TRACES_EXPORTER: expected otlp, console or none");

  const endpoint = otlpSetting("ENDPOINT");
  if (!endpoint) return undefined;
  const protocol = otlpSetting("PROTOCOL");
  const name = protocol?.value ?? "http/protobuf";
  if (!Object.hasOwn(EXPORTERS, name))
    throw new Error(`${protocol?.name}: expected ${Object.keys(EXPORTERS).join(", ")}`);
  // Given a URL that it cannot read, the exporter would send to its default address instead.
  if (name !== "grpc" && !URL.parse(endpoint.value)?.protocol.startsWith("http")) {
    throw new Error(`${endpoint.name}: expected a URL that starts with http:// or https://`);
  }
  const exporter = await EXPORTERS[name]?.();
  return exporter && new exporter.OTLPTraceExporter();
}

/** Starts the SDK if spans have somewhere to go. Without it they still have ids, exemplars and the live page. */
export async function startTracing(metrics: Metrics, log: Log): Promise<SpanQueue | undefined> {
  const exporter = await createExporter();
  if (!exporter) return undefined;
  const [{ NodeSDK }, { defaultResource, envDetector, resourceFromAttributes }, { SpanQueue }] = await Promise.all([
    import("@opentelemetry/sdk-node"),
    import("@opentelemetry/resources"),
    import("./span-queue.js"),
  ]);
  const queue = new SpanQueue(exporter, metrics, log);
  new NodeSDK({
    resource: defaultResource().merge(
      resourceFromAttributes({ "service.name": "hookscope", "service.version": VERSION }),
    ),
    // The default detectors would export the command line, which can hold a key.
    resourceDetectors: [envDetector],
    spanProcessors: [queue],
    metricReaders: [],
    logRecordProcessors: [],
    idGenerator,
  }).start();
  queue.countRejections();
  return queue;
}
