import { specOf } from "../hooks/catalog.js";
import type { HandlerOptions } from "../hooks/spec.js";
import { isThenable } from "../runtime/call.js";
import { oneLine, textOf } from "../runtime/failure.js";
import type { HostServices, NextTurnInjection, TrustedToolPolicy } from "../runtime/host-api.js";
import { createHandler, type Handler, type Owner } from "../runtime/registry.js";
import type { Runner } from "../runtime/runner.js";
import { createApi } from "./api.js";
import { type HookSettings, type HostConfig, settingsOf } from "./config.js";
import type { PluginEntry } from "./entry.js";
import {
  hookObjections,
  type Objection,
  policyObjections,
  promptInjectionOff,
  withoutPromptFields,
} from "./permissions.js";

const MAX_REFUSALS = 256;

export interface Refusal extends Objection {
  /** A hook's name, or the API member that was called. */
  hook: string;
}

/** One plugin in one runtime: what it registered, and what it was refused. */
export class Plugin {
  readonly owner: Owner;
  readonly refusals = new Map<string, Refusal>();
  readonly unsupported = new Set<string>();
  readonly #hooks: HookSettings;
  readonly #undo: (() => void)[] = [];
  #registering = false;

  constructor(
    readonly entry: PluginEntry,
    readonly config: HostConfig,
    readonly runner: Runner,
    readonly host: HostServices,
  ) {
    const { config: own = {}, hooks = {} } = settingsOf(config, entry.id);
    const pluginConfig = entry.installation?.resolveConfig(own) ?? own;
    this.owner = { pluginId: entry.id, pluginVersion: entry.version, pluginConfig, operator: hooks };
    this.#hooks = hooks;
  }

  register(): void {
    if (this.#hooks.allowPromptInjection !== false) this.#undo.push(this.host.allowInjections(this.entry.id));
    this.#registering = true;
    try {
      const returned: unknown = this.entry.register(createApi(this));
      if (isThenable(returned)) {
        Promise.resolve(returned).catch(() => {});
        throw new TypeError("register must be synchronous: start asynchronous work in a gateway_start handler");
      }
    } finally {
      this.#registering = false;
    }
    if (this.unsupported.size > 0) this.#warnUnsupported([...this.unsupported]);
  }

  unregister(): void {
    for (const undo of this.#undo.splice(0)) undo();
  }

  on(hook: string, run: unknown, options: HandlerOptions): void {
    const spec = specOf(hook);
    if (!spec) {
      this.#refuse(hook, { reason: "unknown_hook", detail: "no hook has this name" });
      return;
    }
    // The contract has a bad matcher throw, where every other fault is a refusal.
    spec.condition?.(options);
    if (spec.deprecated) this.#warn(`${hook} is deprecated: use ${spec.deprecated}`);
    const modelOnly = hook === "before_agent_start" && this.#hooks.allowPromptInjection === false;
    this.accept(hook, modelOnly ? [] : hookObjections(this.entry, spec, this.#hooks), () => {
      const handler: Handler = createHandler(this.owner, hook, run, options);
      if (modelOnly) {
        handler.run = withoutPromptFields(handler.run);
        this.#refuse(hook, promptInjectionOff(this.entry.id, "the handler runs, but its prompt fields are dropped"));
      }
      return this.runner.registry.add(handler);
    });
  }

  addPolicy(policy: TrustedToolPolicy): void {
    specOf("before_tool_call")?.condition?.({ matcher: policy?.matcher });
    this.accept("registerTrustedToolPolicy", policyObjections(this.entry, policy?.id, this.config), () =>
      this.host.addPolicy(this.owner, policy, !this.entry.installation),
    );
  }

  enqueue(injection: NextTurnInjection) {
    const { id } = this.entry;
    if (this.#hooks.allowPromptInjection === false) this.#refuse("enqueueNextTurnInjection", promptInjectionOff(id));
    return this.host.enqueue(id, injection);
  }

  /** Makes a registration, unless it is late, not permitted, or found invalid by `add`. */
  accept(what: string, objections: Objection[], add: () => () => void): void {
    const standing: Objection[] = this.#registering
      ? objections
      : [{ reason: "late", detail: "it was made after register had returned" }];
    for (const objection of standing) this.#refuse(what, objection);
    if (standing.length > 0) return;
    try {
      this.#undo.push(add());
    } catch (error) {
      this.#refuse(what, { reason: "invalid", detail: oneLine(textOf(error)) });
    }
  }

  reportUnsupported(member: string): void {
    if (this.unsupported.has(member)) return;
    this.unsupported.add(member);
    if (!this.#registering) this.#warnUnsupported([member]);
  }

  /** Every refusal is counted; each distinct one is logged and kept once. */
  #refuse(what: string, objection: Objection): void {
    const { reason, detail, fix } = objection;
    const hook = oneLine(String(what));
    this.runner.observer.signal("registration_refused", { plugin: this.entry.id, hook, reason });
    const key = `${hook} ${detail}`;
    if (this.refusals.has(key) || this.refusals.size >= MAX_REFUSALS) return;
    this.refusals.set(key, { hook, ...objection });
    this.#warn(`${hook} refused: ${detail}${fix ? `. To allow it, set ${fix}` : ""}`);
  }

  #warnUnsupported(members: string[]): void {
    this.#warn(`unsupported parts of the API are ignored: ${members.join(", ")}`);
  }

  #warn(message: string): void {
    this.runner.log.warn(`[plugins] ${this.entry.id}: ${message}`);
  }
}
