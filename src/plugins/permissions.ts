import { isRecord } from "../hooks/context.js";
import type { HookSpec } from "../hooks/spec.js";
import { isThenable } from "../runtime/call.js";
import type { Handler } from "../runtime/registry.js";
import { type HookSettings, type HostConfig, settingsOf } from "./config.js";
import type { PluginEntry } from "./entry.js";

export interface Objection {
  /** The label in `hookscope_registrations_refused_total`. */
  reason:
    | "conversation_access"
    | "prompt_injection"
    | "not_enabled"
    | "undeclared"
    | "unknown_hook"
    | "invalid"
    | "late";
  detail: string;
  /** The config line that lifts it. */
  fix?: string;
}

export const promptInjectionOff = (id: string, detail = "prompt injection is switched off"): Objection => ({
  reason: "prompt_injection",
  detail,
  fix: `plugins.entries.${id}.hooks.allowPromptInjection: true`,
});

/** Every permission that a plugin lacks for a hook, so that one edit of the config is enough. */
export function hookObjections({ id, installation }: PluginEntry, spec: HookSpec, hooks: HookSettings): Objection[] {
  const objections: Objection[] = [];
  if (spec.gates?.includes("conversation") && !(hooks.allowConversationAccess ?? !installation)) {
    objections.push({
      reason: "conversation_access",
      detail: "the hook sees conversations, which needs permission",
      fix: `plugins.entries.${id}.hooks.allowConversationAccess: true`,
    });
  }
  if (spec.gates?.includes("prompt") && hooks.allowPromptInjection === false) objections.push(promptInjectionOff(id));
  return objections;
}

export function policyObjections({ id, installation }: PluginEntry, policyId: string, config: HostConfig): Objection[] {
  if (!installation) return [];
  const objections: Objection[] = [];
  if (settingsOf(config, id).enabled !== true && !config.plugins?.allow?.includes(id)) {
    objections.push({
      reason: "not_enabled",
      detail: "only a plugin that is explicitly enabled may add a trusted policy",
      fix: `plugins.entries.${id}.enabled: true`,
    });
  }
  if (!installation.trustedToolPolicies.includes(policyId)) {
    objections.push({
      reason: "undeclared",
      detail: `its openclaw.plugin.json must list "${policyId}" in contracts.trustedToolPolicies`,
    });
  }
  return objections;
}

function modelChoice(result: unknown) {
  return isRecord(result) ? { providerOverride: result.providerOverride, modelOverride: result.modelOverride } : result;
}

/** A `before_agent_start` handler that may choose the model but not write to the prompt. */
export function withoutPromptFields(run: Handler["run"]): Handler["run"] {
  return (event, ctx) => {
    const result = run(event, ctx);
    return isThenable(result) ? result.then(modelChoice) : modelChoice(result);
  };
}
