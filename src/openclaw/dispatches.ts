import { specOf } from "../hooks/catalog.js";
import type { Json } from "../hooks/context.js";
import type { Observation } from "../hooks/observation.js";
import { Dispatch } from "./dispatch.js";
import type { Place } from "./sequence.js";
import { ticks } from "./ticks.js";

const MAX_OPEN = 10_000;
// Most hooks have no timeout in OpenClaw, and a handler that hangs is the very one to report.
const OBSERVER_HUNG_TICKS = ticks(60_000);
const DECIDER_HUNG_TICKS = ticks(30 * 60_000);

/** The dispatches in progress. */
export class Dispatches {
  readonly open = new Set<Dispatch>();
  // The gateway calls some handlers without its shared runner, so nothing tells us when their dispatch is over:
  // trusted tool policies, found again by tool call id, and the handlers of its own start, found by their event.
  readonly #loose = new Map<unknown, Dispatch>();

  /** `begin` gives the dispatch's Observation, and the place to put it when it is complete. */
  constructor(readonly begin: (hook: string, event: Json, ctx: Json) => [Observation, Place]) {}

  /** A dispatch whose end the caller will report. It continues the policies that ran for the same tool call. */
  start(hook: string, event: Json, ctx: Json, skipIfEmpty = false): Dispatch {
    const key = looseKey(hook, event);
    const policies = this.#loose.get(key);
    this.#loose.delete(key);
    return policies ?? this.#open(hook, event, ctx, skipIfEmpty);
  }

  /** A dispatch that is over once its handlers have all been idle for a tick. */
  loose(hook: string, event: Json, ctx: Json): Dispatch {
    const key = looseKey(hook, event);
    const dispatch = this.#loose.get(key) ?? this.#open(hook, event, ctx, false);
    dispatch.ageTicks = 0;
    this.#loose.set(key, dispatch);
    return dispatch;
  }

  tick(): void {
    for (const [key, dispatch] of this.#loose) {
      if (dispatch.idle && dispatch.ageTicks > 0) dispatch.endAtLastCall();
      if (!this.open.has(dispatch)) this.#loose.delete(key);
    }
    for (const dispatch of this.open) {
      if (++dispatch.ageTicks > (dispatch.spec.kind === "observe" ? OBSERVER_HUNG_TICKS : DECIDER_HUNG_TICKS)) {
        dispatch.end();
      }
    }
  }

  flush(): void {
    for (const dispatch of this.open) dispatch.endAtLastCall();
  }

  #open(hook: string, event: Json, ctx: Json, skipIfEmpty: boolean): Dispatch {
    const spec = specOf(hook);
    if (!spec) throw new Error(`${hook} is not in the catalog`);
    if (this.open.size >= MAX_OPEN) this.open.values().next().value?.end();
    const [observation, place] = this.begin(hook, event, ctx);
    const dispatch = new Dispatch(observation, spec, () => {
      this.open.delete(dispatch);
      place(skipIfEmpty && observation.handlers.length === 0 ? undefined : observation);
    });
    this.open.add(dispatch);
    return dispatch;
  }
}

const looseKey = (hook: string, event: Json): unknown =>
  hook === "before_tool_call" && event.toolCallId ? `${event.runId} ${event.toolCallId}` : event;
