import { type DispatchIds, isRecord, type Json } from "../hooks/context.js";
import { shallowCopy } from "../hooks/copy.js";
import type { Observer, Traced } from "../hooks/observer.js";
import { type DispatchOutcome, errorTypeOf, type HandlerObservation, syncMsOf } from "../hooks/outcome.js";
import { type HookSpec, outcomeOf } from "../hooks/spec.js";
import type { ToolGroups } from "../hooks/tool-names.js";
import { Call } from "./call.js";
import type { Deadlines } from "./deadlines.js";
import { HookError } from "./failure.js";
import type { Log } from "./log.js";
import { runInTurn, runTogether } from "./loop.js";
import type { Handler } from "./registry.js";

const LOG_INTERVAL_MS = 1000;

/** What all dispatches of one runtime share. */
export interface Environment {
  observer: Observer;
  log: Log;
  deadlines: Deadlines;
  toolGroups: ToolGroups;
  /** Words a thrown value for the log. */
  describe(thrown: unknown): string;
}

/** One dispatch in progress: what a rule receives, and what the loop calls handlers through. */
export class Dispatch implements DispatchIds {
  readonly traceId: string;
  readonly spanId: string;
  readonly parentSpanId: string | undefined;
  readonly traceFlags: string | undefined;
  readonly calls: HandlerObservation[] = [];
  /** A rule sets this when it decides, as after a denied approval. Otherwise the handlers' outcomes do. */
  outcome: DispatchOutcome | undefined;

  constructor(
    readonly hook: string,
    readonly spec: HookSpec,
    readonly handlers: readonly Handler[],
    readonly callDepth: number,
    readonly startedMs: number,
    readonly environment: Environment,
    traced: Traced,
  ) {
    this.traceId = traced.traceId;
    this.spanId = traced.spanId;
    this.parentSpanId = traced.parentSpanId;
    this.traceFlags = traced.traceFlags;
  }

  /**
   * Calls handlers as the hook's kind prescribes and yields the merged result: a promise only if a handler returned
   * one. A closed hook's failure is thrown or rejected likewise. A rule may run several lists in one dispatch.
   */
  run(event: Json, ctx: Json, handlers = this.handlers): unknown {
    const { spec } = this;
    const eligible = spec.condition
      ? handlers.filter(({ condition }) => !condition || condition(event, ctx))
      : handlers;
    if (eligible.length === 0) return spec.kind === "evaluate" ? [] : spec.finish?.(undefined, event, false);

    // Both are given their final shape here, which makes each handler's copy of them cheap.
    const sharedEvent = shallowCopy(spec.prepare ? spec.prepare(event, ctx) : event);
    sharedEvent.context ??= undefined;
    const sharedCtx = shallowCopy(ctx);
    const { traceId, spanId, parentSpanId, traceFlags } = this;
    sharedCtx.traceId = traceId;
    sharedCtx.spanId = spanId;
    sharedCtx.parentSpanId = parentSpanId;
    sharedCtx.callDepth = this.callDepth;
    sharedCtx.trace ??= { traceId, spanId, parentSpanId, traceFlags };
    const loop = spec.kind === "observe" || spec.kind === "evaluate" ? runTogether : runInTurn;
    return loop(this, eligible, sharedEvent, sharedCtx);
  }

  /** Starts one handler on its own copies of the event and the ctx. `previous` is the call made just before. */
  call(handler: Handler, event: Json, ctx: Json, previous: Call | undefined, merged?: unknown): Call {
    const { spec } = this;
    const own = shallowCopy(event);
    try {
      if (spec.view) Object.assign(own, spec.view(event, merged));
    } catch (error) {
      const unstarted = new Call(handler);
      unstarted.end("error", error);
      return unstarted;
    }
    const { pluginConfig } = handler;
    own.context = isRecord(own.context) ? { ...own.context, pluginConfig } : { pluginConfig };
    const ownCtx = shallowCopy(ctx);
    // With nothing to merge or to copy deeply in between, one reading of the clock ends a call and starts the next.
    const call = new Call(handler, spec.view ? undefined : previous?.leftIdleMs);
    if (spec.invocation) ownCtx.hookInvocation = invocationOf(call);
    call.start(spec.sees === "frozen" ? Object.freeze(own) : own, ownCtx);
    return call;
  }

  /** Records an ended call. A failure is logged, and thrown if the hook fails closed. */
  record(call: Call): void {
    const { handler, startedMs } = call;
    const observed: HandlerObservation = {
      plugin: handler.pluginId,
      outcome: call.state === "timeout" ? "timeout" : "error",
      offsetMs: startedMs - this.startedMs,
      durationMs: call.endedMs - startedMs,
      syncMs: syncMsOf(this.spec.kind, (call.promisedMs ?? call.endedMs) - startedMs),
      errorType: undefined,
    };
    this.calls.push(observed);
    if (call.state === "returned") {
      try {
        observed.outcome = outcomeOf(this.spec, call.value);
        return;
      } catch (error) {
        call.fail(error);
      }
    }
    observed.errorType = errorTypeOf(call.value);
    this.complain(handler, "error", `failed: ${this.environment.describe(call.value)}`);
    if (this.spec.closed) throw new HookError(this.hook, handler.pluginId, call.value);
  }

  /** Logs at most one line a second for each handler; the metrics count every case. */
  complain(handler: Handler, level: "warn" | "error", what: string): void {
    const nowMs = performance.now();
    if (nowMs < handler.quietUntilMs) return;
    handler.quietUntilMs = nowMs + LOG_INTERVAL_MS;
    this.environment.log[level](
      `[hooks] ${this.hook} handler from ${handler.pluginId} ${what} (trace ${this.traceId})`,
    );
  }
}

function invocationOf(call: Call) {
  return {
    assertActive() {
      if (call.state !== "pending") throw new Error("this hook invocation is no longer active");
    },
  };
}
