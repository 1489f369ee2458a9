import type { Traced } from "../hooks/observer.js";
import type { DispatchOutcome, HandlerObservation } from "../hooks/outcome.js";
import type { Opened } from "./recorder.js";

/** A dispatch of our own runtime, whose span is open while its handlers run. */
export class LiveDispatch implements Traced {
  readonly traceId: string;
  readonly spanId: string;
  readonly parentSpanId: string | undefined;
  readonly traceFlags: string;

  constructor(
    readonly opened: Opened,
    readonly close: (opened: Opened) => void,
  ) {
    const { span } = opened;
    this.traceId = span.traceId;
    this.spanId = span.spanId;
    this.parentSpanId = span.parentSpanId;
    this.traceFlags = span.traceFlags;
  }

  within<T>(run: () => T): T {
    return this.opened.span.within(run);
  }

  end(outcome: DispatchOutcome, durationMs: number, handlers: readonly HandlerObservation[]): void {
    const { observation } = this.opened;
    observation.outcome = outcome;
    observation.durationMs = durationMs;
    observation.handlers = handlers;
    this.close(this.opened);
  }
}
