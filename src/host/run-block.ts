import type { RunVerdict } from "../hooks/catalog/run.js";
import type { Rule } from "../runtime/runner.js";
import { withHostField } from "./results.js";
import { andThen } from "./waiting.js";

/** The transcript entry that stands in for a blocked message. It holds neither the user's words nor the reason. */
export type Replacement = { role: "user"; content: string; blockedBy: string; blockedAt: number };

/** Also for a `before_agent_run` that rejected: pass the `pluginId` of its `HookError`. */
export function blockedMessage(pluginId: string, message?: string): Replacement {
  const explanation = message ? `${message.trim()} (blocked by ${pluginId})` : `blocked by ${pluginId}`;
  const content = `Your message could not be sent: ${explanation}`;
  return { role: "user", content, blockedBy: pluginId, blockedAt: Date.now() };
}

export const runBlockRule: Rule = (dispatch, event, ctx) =>
  andThen(dispatch.run(event, ctx) as RunVerdict | undefined, (verdict) => {
    if (verdict?.decision.outcome !== "block") return verdict;
    const { pluginId, decision } = verdict;
    dispatch.environment.observer.signal("rule", { rule: "run", action: "blocked", plugin: pluginId, count: 1 }, ctx);
    return withHostField(verdict, "replacement", blockedMessage(pluginId, decision.message));
  });
