import { AsyncResource } from "node:async_hooks";
import type { Evaluation } from "../hooks/catalog/installs.js";
import type { Json } from "../hooks/context.js";
import { Resumption } from "../hooks/resumption.js";
import { isMisunderstood, isResult } from "../hooks/spec.js";
import { BURST_TIMEOUT_MS, MAX_UNFINISHED_CALLS } from "./backlog.js";
import type { Call } from "./call.js";
import type { Dispatch } from "./dispatch.js";
import { oneLine, textOf } from "./failure.js";
import type { Handler } from "./registry.js";

// Both loops stay synchronous until a handler returns a promise: an idle handler costs no promise and no timer.

/** Merge, claim and sync hooks: one handler at a time, each result folded into the last. */
class InTurn {
  #merged: unknown;
  #next = 0;

  constructor(
    readonly dispatch: Dispatch,
    readonly handlers: readonly Handler[],
    readonly event: Json,
    readonly ctx: Json,
  ) {}

  run(): unknown {
    const pending = this.#proceed();
    return pending ? this.#proceedAfter(pending) : this.#result();
  }

  /** Runs handlers until none is left, or one must be waited for. Yields that one's call. */
  #proceed(previous?: Call): Call | undefined {
    const { dispatch, handlers } = this;
    let call = previous;
    while (this.#next < handlers.length) {
      call = dispatch.call(handlers[this.#next++] as Handler, this.event, this.ctx, call, this.#merged);
      if (call.state === "pending") {
        if (dispatch.spec.kind !== "sync") return call;
        call.end("returned", undefined);
        dispatch.complain(call.handler, "warn", "returned a promise, which this synchronous hook ignores");
      }
      this.#fold(call);
    }
    return undefined;
  }

  #proceedAfter(first: Call): Promise<unknown> {
    const { deadlines } = this.dispatch.environment;
    return new Promise((resolve, reject) => {
      const goOn = (call: Call) => {
        try {
          this.#fold(call);
          const pending = this.#proceed(call);
          if (pending) pending.wait(deadlines, pending.handler.timeoutMs, ended);
          else resolve(this.#result());
        } catch (error) {
          reject(error);
        }
      };
      // A timer, unlike a handler's promise, calls back outside the dispatch's async context.
      const scope = new AsyncResource("hookscope.dispatch");
      const ended = (call: Call) => (call.state === "timeout" ? scope.runInAsyncScope(goOn, this, call) : goOn(call));
      first.wait(deadlines, first.handler.timeoutMs, ended);
    });
  }

  #fold(call: Call): void {
    const { dispatch, event } = this;
    const { spec, environment } = dispatch;
    const { handler, value } = call;
    if (call.state === "returned" && isResult(spec, value)) {
      try {
        const step = { pluginId: handler.pluginId, event, toolGroups: environment.toolGroups };
        this.#merged = spec.merge?.(this.#merged, value, step);
        if (isMisunderstood(spec, value)) {
          dispatch.complain(handler, "warn", `returned none of ${spec.resultFields?.join(", ")}, which is ignored`);
        }
      } catch (error) {
        call.fail(error);
      }
    }
    dispatch.record(call);
    if (this.#merged !== undefined && spec.stops?.(this.#merged)) this.#next = this.handlers.length;
  }

  #result(): unknown {
    const { spec } = this.dispatch;
    return spec.finish ? spec.finish(this.#merged, this.event, true) : this.#merged;
  }
}

export const runInTurn = (dispatch: Dispatch, handlers: readonly Handler[], event: Json, ctx: Json): unknown =>
  new InTurn(dispatch, handlers, event, ctx).run();

/** Observe and evaluate hooks: all handlers start at once, and none can affect another. */
export function runTogether(dispatch: Dispatch, handlers: readonly Handler[], event: Json, ctx: Json): unknown {
  const { deadlines, observer } = dispatch.environment;
  const observing = dispatch.spec.kind === "observe";
  const evaluations: Call[] | undefined = observing ? undefined : [];
  const resumption = new Resumption(dispatch.startedMs);
  let pending = 0;
  let call: Call | undefined;
  let settle: ((value: unknown) => void) | undefined;

  function ended(call: Call): void {
    if (call.promisedMs !== undefined) call.endedMs -= resumption.heldUpMs(call.promisedMs);
    call.handler.backlog.ended(call.state === "timeout");
    dispatch.record(call);
    if (--pending === 0) settle?.(evaluations?.map(evaluationOf));
  }

  for (const handler of handlers) {
    const { backlog } = handler;
    if (observing && !backlog.admits()) {
      observer.signal("handler_skipped", { plugin: handler.pluginId, hook: dispatch.hook });
      dispatch.complain(handler, "warn", `is skipped: ${MAX_UNFINISHED_CALLS} of its calls are unfinished`);
      continue;
    }
    const burst = observing && backlog.full;
    call = dispatch.call(handler, event, ctx, call);
    evaluations?.push(call);
    pending++;
    backlog.started();
    if (call.state !== "pending") ended(call);
    else call.wait(deadlines, burst ? Math.min(handler.timeoutMs, BURST_TIMEOUT_MS) : handler.timeoutMs, ended);
  }

  if (pending === 0) return evaluations?.map(evaluationOf);
  return new Promise((resolve) => {
    settle = resolve;
  });
}

function evaluationOf({ handler, state, value }: Call): Evaluation<unknown> {
  const { pluginId, pluginVersion, options } = handler;
  const who = { evaluatorId: options.registrationId ?? pluginId, pluginId, ...(pluginVersion && { pluginVersion }) };
  if (state !== "returned") return { ...who, status: "error", error: oneLine(textOf(value).split("\n")[0] ?? "") };
  return value ? { ...who, status: "completed", result: value } : { ...who, status: "skipped" };
}
