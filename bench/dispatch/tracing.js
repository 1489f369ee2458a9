import { context } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { ProtobufTraceSerializer } from "@opentelemetry/otlp-transformer";
import { BatchSpanProcessor, TracerProvider } from "@opentelemetry/sdk-trace";

/** The stock SDK, serialising every span to OTLP protobuf and stopping short of the socket. */
export function serialisingProvider() {
  const totals = { spans: 0, bytes: 0 };
  const exporter = {
    export(spans, done) {
      totals.spans += spans.length;
      totals.bytes += ProtobufTraceSerializer.serializeRequest(spans).length;
      done({ code: 0 });
    },
    async shutdown() {},
  };
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  const provider = new TracerProvider({ spanProcessors: [new BatchSpanProcessor({ exporter, maxQueueSize: 1e6 })] });
  return { provider, totals };
}
