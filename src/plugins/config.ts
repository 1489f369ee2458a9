import { specOf } from "../hooks/catalog.js";
import { isRecord, type Json } from "../hooks/context.js";
import type { OperatorTimeouts } from "../runtime/registry.js";

const MAX_TIMEOUT_MS = 600_000;

export interface HookSettings extends OperatorTimeouts {
  allowConversationAccess?: boolean;
  allowPromptInjection?: boolean;
}

export interface PluginSettings {
  enabled?: boolean;
  config?: Json;
  hooks?: HookSettings;
}

/** Shaped as OpenClaw's configuration. Plugins see all of it, as `api.config`. */
export interface HostConfig {
  plugins?: {
    enabled?: boolean;
    allow?: readonly string[];
    deny?: readonly string[];
    load?: { paths?: readonly string[] };
    entries?: Record<string, PluginSettings | undefined>;
  };
  security?: { installPolicy?: { enabled?: boolean } };
  [section: string]: unknown;
}

export interface SettingProblem {
  path: string[];
  message: string;
}

export function settingsOf(config: HostConfig, id: string): PluginSettings {
  const entries = config.plugins?.entries ?? {};
  return (Object.hasOwn(entries, id) && entries[id]) || {};
}

/** The setting that switches a plugin off, if there is one. */
export function disabledBy(config: HostConfig, id: string): string | undefined {
  const { enabled, allow, deny } = config.plugins ?? {};
  if (enabled === false) return "plugins.enabled";
  if (deny?.includes(id)) return "plugins.deny";
  if (allow?.length && !allow.includes(id)) return "plugins.allow";
  return settingsOf(config, id).enabled === false ? `plugins.entries.${id}.enabled` : undefined;
}

const problem = (message: string, ...path: string[]): SettingProblem[] => [{ path, message }];

function timeoutProblems(value: unknown, ...path: string[]): SettingProblem[] {
  const valid = Number.isInteger(value) && (value as number) >= 1 && (value as number) <= MAX_TIMEOUT_MS;
  const rule = `must be a whole number from 1 to ${MAX_TIMEOUT_MS}${typeof value === "string" ? ", not text" : ""}`;
  return valid || value === undefined ? [] : problem(rule, ...path);
}

function hookTimeoutProblems([hook, value]: [string, unknown]): SettingProblem[] {
  const spec = specOf(hook);
  if (!spec) return problem("is not the name of a hook", "timeouts", hook);
  if (spec.aliasOf) return problem(`must be set under the name ${spec.aliasOf}`, "timeouts", hook);
  return timeoutProblems(value, "timeouts", hook);
}

/** Checks one `plugins.entries.<id>.hooks`. A misspelt permission would otherwise be silently ignored. */
export function hookSettingProblems(hooks: unknown): SettingProblem[] {
  if (!isRecord(hooks)) return problem("must be an object");
  return Object.entries(hooks).flatMap(([key, value]) => {
    if (value === undefined) return [];
    switch (key) {
      case "allowConversationAccess":
      case "allowPromptInjection":
        return typeof value === "boolean" ? [] : problem("must be true or false", key);
      case "timeoutMs":
        return timeoutProblems(value, key);
      case "timeouts":
        return isRecord(value) ? Object.entries(value).flatMap(hookTimeoutProblems) : problem("must be an object", key);
      default:
        return problem(
          "is not a setting: use allowConversationAccess, allowPromptInjection, timeoutMs or timeouts",
          key,
        );
    }
  });
}

function checkSwitch(key: string, enabled: unknown): void {
  if (typeof (enabled ?? true) !== "boolean") throw new TypeError(`${key} must be true or false`);
}

export function checkConfig(config: HostConfig): void {
  checkSwitch("plugins.enabled", config.plugins?.enabled);
  checkSwitch("security.installPolicy.enabled", config.security?.installPolicy?.enabled);
  for (const key of ["allow", "deny"] as const) {
    if (!Array.isArray(config.plugins?.[key] ?? [])) throw new TypeError(`plugins.${key} must be a list of plugin ids`);
  }
  for (const [id, settings] of Object.entries(config.plugins?.entries ?? {})) {
    checkSwitch(`plugins.entries.${id}.enabled`, settings?.enabled);
    const [first] = hookSettingProblems(settings?.hooks ?? {});
    if (first) throw new TypeError(`${["plugins.entries", id, "hooks", ...first.path].join(".")} ${first.message}`);
  }
}
