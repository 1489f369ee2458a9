import { HOOK_NAMES, type HookName, specOf } from "../hooks/catalog.js";
import type { Handler, Registry } from "../runtime/registry.js";
import type { Refusal } from "./plugin.js";
import type { Plugins } from "./plugins.js";

export interface HandlerInspection {
  pluginId: string;
  /** Set for a trusted tool policy. Policies run before the handlers, whatever their priority. */
  policyId?: string;
  priority: number;
  /** Absent on a synchronous hook, which cannot time out. */
  timeoutMs?: number;
  timeoutSource?: Handler["timeoutSource"];
  matcher?: readonly string[];
}

export interface PluginInspection {
  id: string;
  version?: string;
  origin: "bundled" | "installed";
  source?: string;
  disabledBy?: string;
  refused: Refusal[];
  unsupported: string[];
}

/** What is loaded and what will run, as JSON. */
export interface Inspection {
  plugins: PluginInspection[];
  /** Each hook that has handlers, with them in calling order. */
  hooks: Partial<Record<HookName, HandlerInspection[]>>;
  unknownEntries: string[];
}

function describe({ hook, pluginId, priority, timeoutMs, timeoutSource, options }: Handler): HandlerInspection {
  const budget = specOf(hook)?.kind === "sync" ? {} : { timeoutMs, timeoutSource };
  const matcher = (hook === "before_tool_call" || hook === "after_tool_call") && options.matcher;
  return { pluginId, priority, ...budget, ...(matcher && { matcher }) };
}

export function inspect(plugins: Plugins, registry: Registry, policies: readonly Handler[]): Inspection {
  const hooks: Inspection["hooks"] = {};
  for (const hook of HOOK_NAMES) {
    const first = hook === "before_tool_call" ? policies : [];
    const handlers = [
      ...first.map((policy) => ({ ...describe(policy), policyId: policy.options.registrationId })),
      ...registry.of(hook).map(describe),
    ];
    if (handlers.length > 0) hooks[hook] = handlers;
  }
  return {
    plugins: plugins.entries.map(({ id, version, installation }) => ({
      id,
      version,
      origin: installation ? "installed" : "bundled",
      source: installation?.source,
      disabledBy: plugins.disabled.get(id),
      refused: [...(plugins.active.get(id)?.refusals.values() ?? [])],
      unsupported: [...(plugins.active.get(id)?.unsupported ?? [])],
    })),
    hooks,
    unknownEntries: plugins.unknownEntries,
  };
}
