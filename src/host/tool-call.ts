import type { ToolCallEvent, ToolCallResult } from "../hooks/catalog/tools.js";
import type { Json } from "../hooks/context.js";
import type { Dispatch } from "../runtime/dispatch.js";
import type { Awaitable } from "../runtime/host-api.js";
import type { Rule } from "../runtime/runner.js";
import type { Approvals } from "./approvals.js";
import type { Policies } from "./policies.js";
import { hostFieldsOf, withHostField } from "./results.js";
import { andThen } from "./waiting.js";

type Verdict = ToolCallResult | undefined;

function combine(trusted: ToolCallResult, ordinary: Verdict): ToolCallResult {
  if (!ordinary) return trusted;
  const approval = hostFieldsOf(ordinary).approval ?? hostFieldsOf(trusted).approval;
  return withHostField({ ...trusted, ...ordinary }, "approval", approval);
}

/** Trusted policies, their approval, ordinary handlers, their approval. A block ends it at any step. */
export function toolCallRule(policies: Policies, approvals: Approvals): Rule {
  function approved(dispatch: Dispatch, verdict: unknown, event: Json, ctx: Json): Awaitable<Verdict> {
    return andThen(verdict as Awaitable<Verdict>, (result) =>
      result?.requireApproval && !result.block
        ? approvals.resolve(dispatch, result, event as unknown as ToolCallEvent, ctx)
        : result,
    );
  }

  const ordinary = (dispatch: Dispatch, event: Json, ctx: Json) =>
    approved(dispatch, dispatch.run(event, ctx), event, ctx);

  return (dispatch, event, ctx) => {
    if (policies.handlers.length === 0) return ordinary(dispatch, event, ctx);
    return andThen(approved(dispatch, policies.evaluate(dispatch, event, ctx), event, ctx), (trusted) => {
      if (!trusted) return ordinary(dispatch, event, ctx);
      if (trusted.block) return trusted;
      const rewritten = trusted.params ? { ...event, params: trusted.params } : event;
      return andThen(ordinary(dispatch, rewritten, ctx), (result) => combine(trusted, result));
    });
  };
}
