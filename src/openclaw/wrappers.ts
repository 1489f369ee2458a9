import { specOf } from "../hooks/catalog.js";
import { isRecord, type Json } from "../hooks/context.js";
import { Frame } from "../hooks/depth.js";
import type { HandlerOutcome } from "../hooks/outcome.js";
import { type HookSpec, outcomeOf } from "../hooks/spec.js";
import type { Dispatch } from "./dispatch.js";
import type { Dispatches } from "./dispatches.js";
import type { HookRunner, Registry, Sdk } from "./gateway.js";
import { type Method, Patches } from "./patches.js";

/** Runs our own bookkeeping so that a fault in it can never reach the gateway. */
export type Guard = <T>(work: () => T) => T | undefined;

/** Follows one call of a wrapped function. */
interface Watch {
  frame?: Frame<Dispatch>;
  /** It has returned a promise. The answer is whether to follow that too. */
  promised(): boolean;
  settled(failed: boolean, value?: unknown): void;
}

const RUNNER_STATE = Symbol.for("openclaw.plugins.hook-runner-global-state");
const SECOND_PROMPT_PHASE = "runAuthorizedPromptBuild";
const FOR_ONE_PLUGIN = /ForPlugin(?:Outcome)?$/;

function hookOf(method: string): string | undefined {
  if (method === SECOND_PROMPT_PHASE) return "before_prompt_build";
  const hook = method.replace(FOR_ONE_PLUGIN, "").replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
  return hook.startsWith("run_") && specOf(hook.slice(4)) ? hook.slice(4) : undefined;
}

/** The registry of the current run or request, and the gateway's own, which serves where there is no other. */
const registries = (sdk: Sdk): (Registry | undefined)[] => [
  sdk.getPluginRuntimeGatewayRequestScope?.()?.pluginRegistry,
  (globalThis as { [RUNNER_STATE]?: { registry?: Registry } })[RUNNER_STATE]?.registry,
];

const writable = (holder: object, key: string) =>
  typeof Reflect.get(holder, key) === "function" && Object.getOwnPropertyDescriptor(holder, key)?.writable === true;

/** The gateway's hook runner, if it and the registrations are laid out as the wrappers need. */
export function wrappableRunner(sdk: Sdk): HookRunner | undefined {
  const runner = sdk.getGlobalHookRunner?.();
  const entries = registries(sdk)[0]?.typedHooks;
  const fits =
    runner &&
    ["hasHooks", "runBeforeToolCall", "runModelCallEnded"].every((method) => writable(runner, method)) &&
    Array.isArray(entries) &&
    entries.length > 0 &&
    entries.every((entry) => typeof entry.pluginId === "string" && entry.hookName && writable(entry, "handler"));
  return fits ? runner : undefined;
}

function policyOutcome(spec: HookSpec, decision: unknown): HandlerOutcome {
  if (!isRecord(decision)) return "ok";
  const { allow, block, params, requireApproval } = decision;
  return outcomeOf(spec, { block: allow === false || block === true, params, requireApproval });
}

/**
 * Times every dispatch and every other plugin's handler, which OpenClaw has no supported way to do.
 * A wrapper passes on the same receiver and arguments and gives back the same value, promise or error.
 */
export class Wrappers {
  readonly #patches = new Patches();
  readonly #sweptSizes = new WeakMap<Registry, number>();
  #active = true;

  constructor(
    readonly runner: HookRunner,
    readonly sdk: Sdk,
    readonly ownId: string,
    readonly dispatches: Dispatches,
    readonly guard: Guard,
  ) {
    for (const method of Object.keys(runner)) {
      const hook = hookOf(method);
      if (hook) this.#patches.apply(runner, method, (original) => this.#wrapDispatch(original, method, hook));
    }
    this.#sweep();
  }

  /** The dispatch that is calling a handler of `hook` right now. */
  dispatchOf(hook: string, event: Json, ctx: Json): Dispatch {
    const { caller } = new Frame<Dispatch>(hook, performance.now());
    if (caller?.hook === hook && caller.data) return caller.data;
    this.#sweep();
    return this.dispatches.loose(hook, event, ctx);
  }

  undo(): void {
    this.#active = false;
    this.#patches.undo();
  }

  /** The gateway builds a registry for each reload and each kind of run, and announces none of them. */
  #sweep(): void {
    for (const registry of registries(this.sdk)) {
      if (!registry) continue;
      const { typedHooks = [], trustedToolPolicies = [] } = registry;
      const size = typedHooks.length + trustedToolPolicies.length;
      if (this.#sweptSizes.get(registry) === size) continue;
      this.#sweptSizes.set(registry, size);
      this.#patches.forgetCollected();
      for (const entry of typedHooks) {
        const { pluginId, hookName, timeoutMs } = entry;
        // The gateway finds the plugin to let through its shutdown fence by the identity of its gateway_stop handler.
        if (hookName === "gateway_stop" || !specOf(hookName)) continue;
        this.#patches.apply(entry, "handler", (run) =>
          pluginId === this.ownId
            ? this.#bareObserver(hookName)
            : this.#wrapHandler(run, pluginId, hookName, outcomeOf, timeoutMs),
        );
      }
      for (const { pluginId, policy } of trustedToolPolicies) {
        this.#patches.apply(policy, "evaluate", (run) =>
          this.#wrapHandler(run, pluginId, "before_tool_call", policyOutcome),
        );
      }
    }
  }

  /** Our own handler, without the gateway's fence around a plugin's, which walks the whole event on every call. */
  #bareObserver(hook: string): Method {
    return (event, ctx) => {
      if (this.#active) this.guard(() => this.dispatchOf(hook, asJson(event), asJson(ctx)));
    };
  }

  #wrapDispatch(original: Method, method: string, hook: string): Method {
    const eventIndex = FOR_ONE_PLUGIN.test(method) ? 1 : 0;
    return this.#wrap(original, (args) => {
      this.#sweep();
      const [event, ctx] = [asJson(args[eventIndex]), asJson(args[eventIndex + 1])];
      // The second phase runs for every prompt, and nearly always calls nobody.
      const dispatch = this.dispatches.start(hook, event, ctx, method === SECOND_PROMPT_PHASE);
      const frame = new Frame<Dispatch>(hook, dispatch.startedMs);
      frame.data = dispatch;
      dispatch.observation.callDepth = frame.callDepth;
      return {
        frame,
        promised: () => true,
        settled(failed) {
          frame.endedMs = performance.now();
          frame.data = undefined;
          dispatch.end(failed);
        },
      };
    });
  }

  #wrapHandler(original: Method, plugin: string, hook: string, judge: typeof outcomeOf, timeoutMs?: number): Method {
    return this.#wrap(original, ([event, ctx]) => {
      const dispatch = this.dispatchOf(hook, asJson(event), asJson(ctx));
      const call = dispatch.startCall(plugin, timeoutMs);
      return {
        promised() {
          call.promisedMs = performance.now();
          // A synchronous hook ignores a promise, whatever it comes to.
          return dispatch.spec.kind !== "sync";
        },
        settled: (failed, value) => {
          const outcome = failed ? "error" : this.guard(() => judge(dispatch.spec, value));
          dispatch.endCall(call, outcome ?? "ok", value);
        },
      };
    });
  }

  #wrap(original: Method, begin: (args: unknown[]) => Watch): Method {
    const { guard } = this;
    const watchOf = (args: unknown[]) => (this.#active ? guard(() => begin(args)) : undefined);
    return function (...args) {
      const watch = watchOf(args);
      const run = () => original.apply(this, args);
      if (!watch) return run();
      const settled = (failed: boolean, value?: unknown) => guard(() => watch.settled(failed, value));
      let result: unknown;
      try {
        result = watch.frame ? watch.frame.enter(run) : run();
      } catch (error) {
        settled(true, error);
        throw error;
      }
      // OpenClaw turns a plugin's thenable into a native promise before it gets here.
      if (!(result instanceof Promise)) settled(false, result);
      else if (!watch.promised()) settled(false);
      else result.then(settled.bind(undefined, false), settled.bind(undefined, true));
      return result;
    };
  }
}

export const asJson = (value: unknown): Json => (isRecord(value) ? value : {});
