import type { Evaluation } from "../hooks/catalog/installs.js";
import type { Json } from "../hooks/context.js";
import { isMisunderstood, isResult } from "../hooks/spec.js";
import { BURST_TIMEOUT_MS, MAX_UNFINISHED_CALLS } from "./backlog.js";
import type { Call } from "./call.js";
import type { Dispatch } from "./dispatch.js";
import { oneLine, textOf } from "./failure.js";
import type { Handler } from "./registry.js";

// Both loops stay synchronous until a handler returns a promise: an idle handler costs no promise and no timer.

/** Merge, claim and sync hooks: one handler at a time, each result folded into the last. */
export function runInTurn(dispatch: Dispatch, handlers: readonly Handler[], event: Json, ctx: Json): unknown {
  const { spec } = dispatch;
  const { deadlines, toolGroups } = dispatch.environment;
  let merged: unknown;
  let next = 0;
  let waiting: Call | undefined;

  function fold(call: Call): void {
    if (call.state === "returned" && isResult(spec, call.value)) {
      try {
        merged = spec.merge?.(merged, call.value, { pluginId: call.handler.pluginId, event, toolGroups });
        if (isMisunderstood(spec, call.value)) {
          dispatch.complain(
            call.handler,
            "warn",
            `returned none of ${spec.resultFields?.join(", ")}, which is ignored`,
          );
        }
      } catch (error) {
        call.fail(error);
      }
    }
    dispatch.record(call);
    if (merged !== undefined && spec.stops?.(merged)) next = handlers.length;
  }

  /** Runs handlers until one must be waited for, or none is left. */
  function proceed(): void {
    for (waiting = undefined; next < handlers.length; ) {
      const call = dispatch.call(handlers[next++] as Handler, event, ctx, merged);
      if (call.state === "pending" && spec.kind !== "sync") {
        waiting = call;
        return;
      }
      if (call.state === "pending") {
        call.end("returned", undefined);
        dispatch.complain(call.handler, "warn", "returned a promise, which this synchronous hook ignores");
      }
      fold(call);
    }
  }

  const result = () => (spec.finish ? spec.finish(merged, event, true) : merged);

  async function proceedLater(): Promise<unknown> {
    for (let call = waiting; call; call = waiting) {
      const { handler } = call;
      await new Promise((resolve) => call.wait(deadlines, handler.timeoutMs, resolve));
      fold(call);
      proceed();
    }
    return result();
  }

  proceed();
  return waiting ? proceedLater() : result();
}

/** Observe and evaluate hooks: all handlers start at once, and none can affect another. */
export function runTogether(dispatch: Dispatch, handlers: readonly Handler[], event: Json, ctx: Json): unknown {
  const { deadlines, observer } = dispatch.environment;
  const observing = dispatch.spec.kind === "observe";
  const evaluations: Call[] | undefined = observing ? undefined : [];
  let pending = 0;
  let settle: ((value: unknown) => void) | undefined;

  function ended(call: Call): void {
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
    const call = dispatch.call(handler, event, ctx);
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
