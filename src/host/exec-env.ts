import type { Json } from "../hooks/context.js";
import type { Rule } from "../runtime/runner.js";
import { DENIED_NAMES, DENIED_PREFIXES } from "./exec-env-denylist.js";
import { andThen } from "./waiting.js";

const VARIABLE_NAME = /^[A-Za-z_][A-Za-z0-9_()]*$/;

function permitted([key, value]: [string, unknown]): boolean {
  // A NUL byte, or a value that is not text, would make the spawn itself fail.
  if (!VARIABLE_NAME.test(key) || typeof value !== "string" || value.includes("\0")) return false;
  const name = key.toUpperCase();
  return !DENIED_NAMES.has(name) && !DENIED_PREFIXES.some((prefix) => name.startsWith(prefix));
}

/** Keeps plugins from steering command lookup, loaders, proxies or credentials through the environment. */
export const execEnvRule: Rule = (dispatch, event, ctx) =>
  andThen(dispatch.run(event, ctx) as Json, (merged) => {
    const entries = Object.entries(merged);
    const kept = entries.filter(permitted);
    const count = entries.length - kept.length;
    if (count === 0) return merged;
    dispatch.environment.observer.signal("rule", { rule: "exec_env", action: "discarded", count }, ctx);
    return Object.fromEntries(kept);
  });
