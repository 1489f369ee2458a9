import type { Json, TraceContext } from "./context.js";
import type { DispatchOutcome, HandlerObservation } from "./outcome.js";
import type { SignalFields, SignalName } from "./signals.js";
import { inboundTrace, newSpanId, newTraceId } from "./trace.js";

/** A dispatch in progress, as telemetry sees it. */
export interface Traced extends TraceContext {
  spanId: string;
  /** Runs the handlers with this dispatch as the active span, so that their own spans nest under it. */
  within<T>(run: () => T): T;
  end(outcome: DispatchOutcome, durationMs: number, handlers: readonly HandlerObservation[]): void;
}

/** The seam between the runtime and telemetry. No method of it, or of what it returns, may throw or wait. */
export interface Observer {
  /** `startedMs` is a reading of `performance.now()`; `parent` is the dispatch whose handler caused this one. */
  begin(hook: string, event: Json, ctx: Json, callDepth: number, startedMs: number, parent?: Traced): Traced;
  signal<S extends SignalName>(signal: S, fields: SignalFields<S>, ctx?: object): void;
}

/** Records nothing, yet gives handlers valid ids that continue the caller's trace. */
export const unobserved: Observer = {
  begin(_hook, _event, ctx, _callDepth, _startedMs, parent) {
    const from = parent ?? inboundTrace(ctx);
    return {
      traceId: from?.traceId ?? newTraceId(),
      spanId: newSpanId(),
      parentSpanId: from?.spanId,
      traceFlags: from?.traceFlags ?? "01",
      within: (run) => run(),
      end() {},
    };
  },
  signal() {},
};
