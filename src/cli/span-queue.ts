import { setTimeout as sleep, setImmediate as yieldToEventLoop } from "node:timers/promises";
import { TraceFlags } from "@opentelemetry/api";
import { ExportResultCode, getNumberFromEnv } from "@opentelemetry/core";
import { BatchSpanProcessor, type ReadableSpan, type SpanExporter, type SpanProcessor } from "@opentelemetry/sdk-trace";
import type { Log } from "../runtime/log.js";
import type { Metrics } from "../telemetry/metrics/index.js";
import { onRejectedSpans } from "./rejected-spans.js";

const MAX_QUEUED_SPANS = 16_384;
const BATCH_SPANS = 1024;
const DELAY_MS = 1000;
/** A collector that has not answered for this long no longer slows ingest. */
const PATIENCE_MS = 1000;

/** The SDK's batching, with what it lacks: it drops spans without a word, and here every loss is counted. */
export class SpanQueue implements SpanProcessor {
  readonly #capacity = getNumberFromEnv("OTEL_BSP_MAX_QUEUE_SIZE") ?? MAX_QUEUED_SPANS;
  readonly #batches: BatchSpanProcessor;
  /** Queued or being sent. */
  #unsent = 0;
  #sending = 0;
  #sendingSinceMs = 0;
  #failing = false;
  /** Of the batch whose answer is being read. */
  #rejected = 0;

  constructor(
    exporter: SpanExporter,
    readonly metrics: Metrics,
    readonly log: Log,
  ) {
    this.#batches = new BatchSpanProcessor({
      exporter: { export: (spans, done) => this.#export(exporter, spans, done), shutdown: () => exporter.shutdown() },
      maxQueueSize: this.#capacity,
      maxExportBatchSize: getNumberFromEnv("OTEL_BSP_MAX_EXPORT_BATCH_SIZE") ?? Math.min(BATCH_SPANS, this.#capacity),
      scheduledDelayMillis: getNumberFromEnv("OTEL_BSP_SCHEDULE_DELAY") ?? DELAY_MS,
      exportTimeoutMillis: getNumberFromEnv("OTEL_BSP_EXPORT_TIMEOUT"),
    });
  }

  get unsent(): number {
    return this.#unsent;
  }

  countRejections(): void {
    onRejectedSpans((count) => {
      this.#rejected = Math.max(count, 0);
    });
  }

  onStart(): void {}

  onEnd(span: ReadableSpan): void {
    if (!(span.spanContext().traceFlags & TraceFlags.SAMPLED)) return;
    if (this.#unsent - this.#sending >= this.#capacity) {
      this.metrics.dropped.at("span", "queue_full").add();
      return;
    }
    this.#unsent++;
    this.#batches.onEnd(span);
  }

  /** Resolves once the queue has room, so that a large batch of events loses no span to a working collector. */
  async ready(): Promise<void> {
    await yieldToEventLoop();
    const working = () => !this.#failing && this.#sending > 0 && performance.now() - this.#sendingSinceMs < PATIENCE_MS;
    while (this.#unsent > this.#capacity / 4 && working()) await sleep(2);
  }

  forceFlush(): Promise<void> {
    return this.#batches.forceFlush();
  }

  /** Resolves when every span has been accepted or counted as lost; the SDK's own gives up at the first failure. */
  async shutdown(): Promise<void> {
    await this.#batches.forceFlush().catch(() => {});
    while (this.#sending > 0) await sleep(10);
    await this.#batches.shutdown().catch(() => {});
  }

  #export(exporter: SpanExporter, spans: ReadableSpan[], done: Parameters<SpanExporter["export"]>[1]): void {
    this.#sending += spans.length;
    this.#sendingSinceMs = performance.now();
    exporter.export(spans, (result) => {
      const failing = result.code !== ExportResultCode.SUCCESS;
      this.#sending -= spans.length;
      this.#unsent -= spans.length;
      const lost = failing ? spans.length : Math.min(this.#rejected, spans.length);
      this.#rejected = 0;
      if (lost > 0) this.metrics.dropped.at("span", failing ? "export_failed" : "rejected").add(lost);
      this.metrics.spansExported.at().add(spans.length - lost);
      const cause = (result.error as NodeJS.ErrnoException | undefined)?.code ?? "no answer";
      if (failing && !this.#failing) this.log.warn(`cannot export spans (${cause}); see hookscope_dropped_total`);
      if (!failing && this.#failing) this.log.info("exporting spans again");
      this.#failing = failing;
      done(result);
    });
  }
}
