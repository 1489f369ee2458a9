/** What a handler did, from the weakest decision to the strongest, then the two failures. */
export const HANDLER_OUTCOMES = ["ok", "modified", "approval", "claimed", "blocked", "error", "timeout"] as const;
export type HandlerOutcome = (typeof HANDLER_OUTCOMES)[number];

/** `error` and `timeout` mean that the dispatch itself failed; `refused`, that it was nested too deep. */
export const DISPATCH_OUTCOMES = [...HANDLER_OUTCOMES, "refused"] as const;
export type DispatchOutcome = (typeof DISPATCH_OUTCOMES)[number];

export const isFailure = (outcome: DispatchOutcome): boolean =>
  outcome === "error" || outcome === "timeout" || outcome === "refused";

/** One handler call, without its input or its result. */
export interface HandlerObservation {
  plugin: string;
  outcome: HandlerOutcome;
  /** From the start of the dispatch to the start of the call. */
  offsetMs: number;
  durationMs: number;
  /** How long an observer held the event loop before it returned. Nobody waits for the rest of its time. */
  syncMs?: number;
  /** The class of what was thrown, such as `TypeError`. */
  errorType?: string;
}

/** A handler that takes this long gets a span of its own. */
export const NOTABLE_MS = 1;

export const syncMsOf = (kind: string, ms: number): number | undefined =>
  kind === "observe" && ms >= NOTABLE_MS ? ms : undefined;

/** The call that decided a dispatch. A failure decides only a hook that fails closed. */
export function decidingCall(calls: readonly HandlerObservation[], closed = false): HandlerObservation | undefined {
  let deciding: HandlerObservation | undefined;
  for (const call of calls) {
    if (call.outcome === "ok" || (!closed && isFailure(call.outcome))) continue;
    if (HANDLER_OUTCOMES.indexOf(call.outcome) > HANDLER_OUTCOMES.indexOf(deciding?.outcome ?? "ok")) deciding = call;
  }
  return deciding;
}

const ERROR_CLASS = /^(?:[A-Z][A-Za-z]{0,40})?(?:Error|Exception)$/;

export const errorType = (name: unknown): string =>
  typeof name === "string" && ERROR_CLASS.test(name) ? name : "_OTHER";

/** The class of any thrown value. Its message is free text and stays behind. */
export function errorTypeOf(thrown: unknown): string {
  try {
    return errorType((thrown as Error).name);
  } catch {
    return "_OTHER";
  }
}
