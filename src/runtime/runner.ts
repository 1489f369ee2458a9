import { type HookName, specOf } from "../hooks/catalog.js";
import { type DispatchIds, isRecord, type Json } from "../hooks/context.js";
import { Frame, MAX_CALL_DEPTH } from "../hooks/depth.js";
import { type Observer, type Traced, unobserved } from "../hooks/observer.js";
import { decidingCall, isFailure } from "../hooks/outcome.js";
import type { ToolGroups } from "../hooks/tool-names.js";
import { Deadlines } from "./deadlines.js";
import { Dispatch, type Environment } from "./dispatch.js";
import { describeWithoutText, oneLine, textOf } from "./failure.js";
import { createLog, type Log, type Logger } from "./log.js";
import { Registry } from "./registry.js";

const CLOSE_GRACE_MS = 2000;

/**
 * Host logic around one hook. It runs inside the dispatch's span, calls `dispatch.run` as it sees fit, and yields
 * the result: a plain value or a native promise, and for a synchronous hook always a plain value.
 */
export type Rule = (dispatch: Dispatch, event: Json, ctx: Json) => unknown;

export interface RunnerOptions {
  observer?: Observer;
  logger?: Logger;
  toolGroups?: ToolGroups;
  /** Log the messages of errors that plugins throw. Off by default, as a message can quote a prompt or a key. */
  logErrorText?: boolean;
}

const plainRun: Rule = (dispatch, event, ctx) => dispatch.run(event, ctx);

/** Orders handlers, calls them and merges their results. Plugins and host rules are built on top of it. */
export class Runner implements Environment {
  readonly registry = new Registry();
  readonly rules: Partial<Record<HookName, Rule>> = {};
  readonly deadlines = new Deadlines();
  readonly observer: Observer;
  readonly log: Log;
  readonly toolGroups: ToolGroups;
  readonly describe: (thrown: unknown) => string;

  constructor(options: RunnerOptions = {}) {
    this.observer = options.observer ?? unobserved;
    this.log = createLog(options.logger);
    this.toolGroups = options.toolGroups ?? {};
    this.describe = options.logErrorText ? (thrown) => oneLine(textOf(thrown)) : describeWithoutText;
  }

  /** `onStart` is given the dispatch's ids before any handler runs. */
  dispatch(name: string, event?: unknown, ctx?: unknown, onStart?: (ids: DispatchIds) => void): unknown {
    const spec = specOf(name);
    if (!spec) return Promise.reject(new TypeError(`unknown hook "${name}"`));
    const hook = (spec.aliasOf ?? name) as HookName;
    const safeEvent = isRecord(event) ? event : {};
    const safeCtx = isRecord(ctx) ? ctx : {};

    const startedMs = performance.now();
    const frame = new Frame<Traced>(hook, startedMs, safeCtx.callDepth);
    const { callDepth } = frame;
    const traced = this.observer.begin(hook, safeEvent, safeCtx, callDepth, startedMs, frame.caller?.data);
    frame.data = traced;
    const dispatch = new Dispatch(hook, spec, this.registry.of(hook), callDepth, startedMs, this, traced);

    try {
      const { traceId, spanId, parentSpanId, traceFlags } = traced;
      onStart?.({ traceId, spanId, parentSpanId, traceFlags, callDepth });
      const rule = this.#ruleFor(frame, dispatch);
      // Most hooks have no handler, and then there is nobody to hand an async context to.
      const result =
        rule === plainRun && dispatch.handlers.length === 0
          ? rule(dispatch, safeEvent, safeCtx)
          : frame.enter(() => traced.within(() => rule(dispatch, safeEvent, safeCtx)));
      if (result instanceof Promise) return nestable(endAfter(result, frame, dispatch), callDepth);
      end(frame, dispatch, false);
      return spec.kind === "sync" ? result : Promise.resolve(result);
    } catch (error) {
      end(frame, dispatch, true);
      if (spec.kind === "sync") throw error;
      return nestable(Promise.reject(error), callDepth);
    }
  }

  /** Gives running handlers a moment to finish, then times them out, so that no timer outlives the runtime. */
  close(graceMs = CLOSE_GRACE_MS): Promise<void> {
    return this.deadlines.drain(graceMs);
  }

  #ruleFor(frame: Frame<Traced>, dispatch: Dispatch): Rule {
    const { hook, spec } = dispatch;
    if (spec.exclusive && frame.reentered) return () => undefined;
    if (!frame.tooDeep) return this.rules[hook as HookName] ?? plainRun;
    dispatch.outcome = "refused";
    const message = `[hooks] ${hook} refused at callDepth ${frame.callDepth}: handlers keep dispatching again (the limit is ${MAX_CALL_DEPTH})`;
    if (frame.chain.refusals++ === 0) this.log.error(message);
    if (spec.closed) throw new RangeError(message);
    return (_, event, ctx) => dispatch.run(event, ctx, []);
  }
}

function end(frame: Frame<Traced>, { outcome: ruled, calls, spec, startedMs }: Dispatch, failed: boolean): void {
  frame.endedMs = performance.now();
  const outcome = ruled ?? decidingCall(calls, spec.closed)?.outcome ?? "ok";
  frame.data?.end(failed && !isFailure(outcome) ? "error" : outcome, frame.endedMs - startedMs, calls);
}

const endAfter = (pending: Promise<unknown>, frame: Frame<Traced>, dispatch: Dispatch): Promise<unknown> =>
  pending.then(
    (result) => {
      end(frame, dispatch, false);
      return result;
    },
    (error) => {
      end(frame, dispatch, true);
      throw error;
    },
  );

/** A handler that dispatches without awaiting must not be able to end the process with an unhandled rejection. */
function nestable(promise: Promise<unknown>, callDepth: number): Promise<unknown> {
  if (callDepth > 0) promise.catch(() => {});
  return promise;
}
