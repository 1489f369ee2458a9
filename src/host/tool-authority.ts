import { createHash } from "node:crypto";
import type { ToolAuthority, TurnContribution } from "../hooks/catalog/prompt.js";
import { isText, type Json } from "../hooks/context.js";
import { normalizeToolName, toolsAllowAdmits } from "../hooks/tool-names.js";
import type { Dispatch } from "../runtime/dispatch.js";
import type { Rule } from "../runtime/runner.js";
import { withHostField } from "./results.js";
import { andThen } from "./waiting.js";

function authorityOver(tools: unknown[]): ToolAuthority {
  const names = new Set(tools.filter(isText).map(normalizeToolName).sort());
  return {
    fingerprint: createHash("sha256")
      .update([...names].join("\0"))
      .digest("hex"),
    allows: (name) => names.has(normalizeToolName(name)),
    assertActive() {},
  };
}

/** The second phase: handlers learn the turn's final tools, for this dispatch only, and may add only context. */
function withAuthority(dispatch: Dispatch, event: Json, ctx: Json): unknown {
  const source = Array.isArray(ctx.toolAuthority)
    ? authorityOver(ctx.toolAuthority)
    : (ctx.toolAuthority as ToolAuthority);
  if (typeof source.allows !== "function") throw new TypeError("ctx.toolAuthority must be a list of tool names");
  let active = true;
  const assertActive = () => {
    if (!active) throw new Error("this tool authority is no longer active");
    source.assertActive();
  };
  const toolAuthority: ToolAuthority = Object.freeze({
    fingerprint: source.fingerprint,
    assertActive,
    allows(name: string) {
      assertActive();
      return source.allows(name);
    },
  });
  return andThen(dispatch.run(event, { ...ctx, toolAuthority }) as TurnContribution | undefined, (result) => {
    active = false;
    if (!result) return undefined;
    const { prependContext, appendContext } = result;
    return { ...(prependContext && { prependContext }), ...(appendContext && { appendContext }) };
  });
}

/** The first phase checks `ctx.availableTools` against each plugin's `toolsAllow`, which one list cannot express. */
export const promptBuildRule: Rule = (dispatch, event, ctx) => {
  if (ctx.toolAuthority) return withAuthority(dispatch, event, ctx);
  const { availableTools } = ctx;
  if (!Array.isArray(availableTools)) return dispatch.run(event, ctx);
  return andThen(dispatch.run(event, ctx) as { toolsAllow?: string[] } | undefined, (result = {}) => {
    const admitted = (tool: string) => toolsAllowAdmits(result.toolsAllow, tool, dispatch.environment.toolGroups);
    return withHostField(result, "allowedTools", availableTools.filter(isText).filter(admitted));
  });
};
