import { specOf } from "../hooks/catalog.js";
import type { Json } from "../hooks/context.js";
import type { HandlerOptions, HookSpec } from "../hooks/spec.js";
import { Backlog } from "./backlog.js";

export const MAX_TIMER_MS = 2 ** 31 - 1;
const OBSERVER_TIMEOUT_MS = 30_000;
const OTHER_TIMEOUT_MS = 600_000;

/** The operator's `plugins.entries.<id>.hooks`, as far as it concerns time. */
export interface OperatorTimeouts {
  timeoutMs?: number;
  timeouts?: Readonly<Record<string, number | undefined>>;
}

export interface Owner {
  pluginId: string;
  pluginVersion?: string;
  pluginConfig: Json;
  operator?: OperatorTimeouts;
}

/** A handler with everything about it resolved, so that a dispatch only has to call it. */
export interface Handler extends Owner {
  hook: string;
  run(event: Json, ctx: Json): unknown;
  options: HandlerOptions;
  priority: number;
  timeoutMs: number;
  timeoutSource: "hooks.timeouts" | "hooks.timeoutMs" | "plugin" | "default";
  condition: ((event: Json, ctx: Json) => boolean) | undefined;
  backlog: Backlog;
  /** Failures before this reading of `performance.now()` are counted but not logged. */
  quietUntilMs: number;
}

export const defaultTimeoutMs = (spec: HookSpec): number =>
  spec.timeoutMs ?? (spec.kind === "observe" ? OBSERVER_TIMEOUT_MS : OTHER_TIMEOUT_MS);

function resolveTimeout(hook: string, spec: HookSpec, options: HandlerOptions, operator: OperatorTimeouts = {}) {
  const candidates = [
    ["hooks.timeouts", operator.timeouts?.[hook]],
    ["hooks.timeoutMs", operator.timeoutMs],
    ["plugin", options.timeoutMs],
  ] as const;
  for (const [timeoutSource, value = 0] of candidates) {
    if (Number.isFinite(value) && value > 0) {
      return { timeoutSource, timeoutMs: Math.min(Math.max(1, Math.floor(value)), MAX_TIMER_MS) };
    }
  }
  return { timeoutSource: "default" as const, timeoutMs: defaultTimeoutMs(spec) };
}

/** Resolves a registration without adding it anywhere. Throws a TypeError that says what is wrong with it. */
export function createHandler(owner: Owner, name: string, run: unknown, options: HandlerOptions = {}): Handler {
  const spec = specOf(name);
  if (!spec) throw new TypeError(`unknown hook "${name}"`);
  if (typeof run !== "function") throw new TypeError("the handler must be a function");
  const priority = options.priority ?? 0;
  if (typeof priority !== "number" || Number.isNaN(priority)) throw new TypeError("priority must be a number");
  const hook = spec.aliasOf ?? name;
  return {
    pluginId: owner.pluginId,
    pluginVersion: owner.pluginVersion,
    pluginConfig: owner.pluginConfig,
    hook,
    run: run as Handler["run"],
    options,
    priority,
    ...resolveTimeout(hook, spec, options, owner.operator),
    condition: spec.condition?.(options),
    backlog: new Backlog(),
    quietUntilMs: 0,
  };
}

const NONE: readonly Handler[] = [];

/** Each hook's handlers in calling order. Lists are replaced, not edited, so a running dispatch is undisturbed. */
export class Registry {
  readonly #handlers = new Map<string, readonly Handler[]>();

  /** Returns the function that removes the handler again. */
  add(handler: Handler): () => void {
    const { hook } = handler;
    const handlers = this.of(hook);
    const position = handlers.findLastIndex(({ priority }) => priority >= handler.priority) + 1;
    this.#handlers.set(hook, handlers.toSpliced(position, 0, handler));
    return () => {
      const others = this.of(hook).filter((other) => other !== handler);
      this.#handlers.set(hook, others);
    };
  }

  of(hook: string): readonly Handler[] {
    return this.#handlers.get(hook) ?? NONE;
  }
}
