import * as otel from "@opentelemetry/api";
import type { TraceContext } from "../hooks/context.js";
import { isSampled, newSpanId, newTraceId } from "../hooks/trace.js";
import { ERROR_TYPE } from "./attributes.js";
import { wantedIds } from "./id-generator.js";

/** A span of ours that has ended, whether or not an SDK exports it. Times are milliseconds since the epoch. */
export interface EndedSpan {
  name: string;
  traceId: string;
  spanId: string;
  parentSpanId: string | undefined;
  startAt: number;
  endAt: number;
  /** On a dispatch's span, and not exported: its run, while that is open, and the model or tool that it concerns. */
  runId: string | undefined;
  subject?: string;
  /** An attribute that does not apply may be present as `undefined`. */
  attributes: otel.Attributes;
}

/** One of our spans, or a position in someone else's trace. With no `spanId`, the child is that trace's root. */
export type Parent = Span | (TraceContext & { context?: otel.Context });

function hrTime(sinceEpochMs: number): otel.HrTime {
  const at = Math.max(0, sinceEpochMs);
  const seconds = Math.floor(at / 1000);
  return [seconds, Math.floor((at - seconds * 1000) * 1e6)];
}

const spanContextOf = (trace: TraceContext, isRemote: boolean): otel.SpanContext => ({
  traceId: trace.traceId,
  spanId: trace.spanId ?? otel.INVALID_SPANID,
  traceFlags: isSampled(trace) ? otel.TraceFlags.SAMPLED : otel.TraceFlags.NONE,
  isRemote,
});

const contextWith = (span: otel.Span) => otel.trace.setSpan(otel.ROOT_CONTEXT, span);

export class Span {
  readonly traceId: string;
  readonly spanId: string;
  readonly traceFlags: string;
  readonly parentSpanId: string | undefined;
  runId: string | undefined;
  subject: string | undefined;
  #sdk: otel.Span;
  #context: otel.Context | undefined;

  constructor(
    readonly spans: Spans,
    public name: string,
    readonly startAt: number,
    parent: Parent | undefined,
    started: otel.Span,
  ) {
    const { traceId, spanId, traceFlags } = started.spanContext();
    // Without an SDK the API answers with zeros, or with the parent's own ids.
    const real = spanId !== otel.INVALID_SPANID && spanId !== parent?.spanId;
    this.traceId = real ? traceId : (parent?.traceId ?? newTraceId());
    this.spanId = real ? spanId : (wantedIds.spanId ?? newSpanId());
    this.traceFlags = real ? (traceFlags & 1 ? "01" : "00") : (parent?.traceFlags ?? "01");
    this.parentSpanId = parent?.spanId;
    this.#sdk = real ? started : otel.trace.wrapSpanContext(spanContextOf(this, false));
  }

  get context(): otel.Context {
    this.#context ??= contextWith(this.#sdk);
    return this.#context;
  }

  /** An exemplar must not point at a trace that was sampled away. */
  get exemplar(): { trace_id: string } | undefined {
    return isSampled(this) ? { trace_id: this.traceId } : undefined;
  }

  within<T>(run: () => T): T {
    return otel.context.with(otel.trace.setSpan(otel.context.active(), this.#sdk), run);
  }

  rename(name: string): void {
    this.name = name;
    this.#sdk.updateName(name);
  }

  link(trace: TraceContext): void {
    if (trace.spanId) this.#sdk.addLink({ context: spanContextOf(trace, true) });
  }

  /** An `errorType` marks the span as failed. It is a class, never a message. */
  end(at: number, attributes: otel.Attributes, errorType?: string): void {
    const { name, traceId, spanId, parentSpanId, startAt, runId, subject } = this;
    const endAt = Math.max(at, startAt);
    if (errorType) {
      attributes[ERROR_TYPE] = errorType;
      this.#sdk.setStatus({ code: otel.SpanStatusCode.ERROR });
    }
    this.#sdk.setAttributes(attributes);
    this.#sdk.end(hrTime(endAt));
    for (const listen of this.spans.listeners)
      listen({ name, traceId, spanId, parentSpanId, startAt, endAt, runId, subject, attributes });
  }

  /** For an ended span that is remembered as a parent: lets the SDK's copy go. */
  keepIdsOnly(): void {
    this.#sdk = otel.trace.wrapSpanContext(this.#sdk.spanContext());
    this.#context = undefined;
  }
}

/** Starts spans through the OpenTelemetry API, with explicit parents. It registers nothing globally. */
export class Spans {
  readonly listeners = new Set<(span: EndedSpan) => void>();
  #current: { provider: otel.TracerProvider; tracer: otel.Tracer } | undefined;

  constructor(readonly provider: otel.TracerProvider | undefined) {}

  start(name: string, at: number, parent: Parent | undefined, kind = otel.SpanKind.INTERNAL, spanId?: string): Span {
    const remote = parent?.spanId && !parent.context && otel.trace.wrapSpanContext(spanContextOf(parent, true));
    const context = remote ? contextWith(remote) : (parent?.context ?? otel.ROOT_CONTEXT);
    wantedIds.traceId = parent?.traceId;
    wantedIds.spanId = spanId;
    try {
      return new Span(this, name, at, parent, this.#tracer().startSpan(name, { kind, startTime: hrTime(at) }, context));
    } finally {
      wantedIds.traceId = wantedIds.spanId = undefined;
    }
  }

  // The global provider is looked up each time: a host may start, stop or replace its SDK after we begin.
  #tracer(): otel.Tracer {
    const provider = this.provider ?? otel.trace.getTracerProvider();
    if (this.#current?.provider !== provider) this.#current = { provider, tracer: provider.getTracer("hookscope") };
    return this.#current.tracer;
  }
}

/** The host's own active span, if it has one. */
export function activeParent(): Parent | undefined {
  const context = otel.context.active();
  const active = otel.trace.getSpanContext(context);
  if (!active || !otel.isSpanContextValid(active)) return undefined;
  return { traceId: active.traceId, spanId: active.spanId, traceFlags: active.traceFlags & 1 ? "01" : "00", context };
}
