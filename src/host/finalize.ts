import { createHash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { type FinalizeResult, type FinalizeRetry, retriesOf } from "../hooks/catalog/run.js";
import { isText } from "../hooks/context.js";
import type { Rule } from "../runtime/runner.js";
import { withHostField } from "./results.js";
import { andThen } from "./waiting.js";

const MAX_RUNS = 10_000;
const DEFAULT_MAX_REVISIONS = 3;

/** The retry key of each revision that a run has had. */
type Revisions = string[];

const keyOf = ({ idempotencyKey, instruction }: FinalizeRetry): string =>
  createHash("sha256")
    .update(isText(idempotencyKey) ? `key ${idempotencyKey.trim()}` : `text ${instruction}`)
    .digest("base64");

function hasAttemptsLeft(retry: FinalizeRetry, revisions: Revisions): boolean {
  const key = keyOf(retry);
  const maxAttempts = Number.isFinite(retry.maxAttempts) ? Math.max(1, Math.floor(retry.maxAttempts as number)) : 1;
  return revisions.filter((used) => used === key).length < maxAttempts;
}

/** Spends one revision and yields the result that asks for it, or nothing if every retry is spent. */
function revise(result: FinalizeResult, revisions: Revisions): FinalizeResult | undefined {
  const candidates = retriesOf(result);
  const retry = candidates.find((candidate) => hasAttemptsLeft(candidate, revisions));
  if (candidates.length > 0 && !retry) return undefined;
  revisions.push(retry ? keyOf(retry) : "");
  const reason = isText(result.reason) ? result.reason.trim() : "";
  if (!retry) return withHostField(result, "revision", reason);
  const parts = reason.includes(retry.instruction) ? [reason] : [reason, retry.instruction];
  result.retry = retry;
  return withHostField(result, "revision", parts.filter(Boolean).join("\n\n"));
}

/** Counts revisions, so that a plugin that is never content cannot keep a run going. */
export function finalizeRule(maxRevisions = DEFAULT_MAX_REVISIONS): Rule {
  let runs: LRUCache<string, Revisions> | undefined;

  return (dispatch, event, ctx) =>
    andThen(dispatch.run(event, ctx) as FinalizeResult | undefined, (result) => {
      if (result?.action !== "revise" && !runs) return result;
      // With nothing to tell the model, the answer stands and no revision is spent.
      if (result?.action === "revise" && !isText(result.reason) && !result.retry) return result;
      const runId = event.runId || ctx.runId;
      const run = runId ? `run ${runId}` : `session ${event.sessionId}`;
      let revised: FinalizeResult | undefined;
      if (result?.action === "revise") {
        runs ??= new LRUCache({ max: MAX_RUNS });
        const revisions = runs.get(run) ?? [];
        runs.set(run, revisions);
        revised = revisions.length < maxRevisions ? revise(result, revisions) : undefined;
        const action = revised ? "revised" : "exhausted";
        dispatch.environment.observer.signal("rule", { rule: "finalize", action, count: 1 }, ctx);
      }
      if (revised) return revised;
      // Without a run id, an accepted answer is the only sign that the session's next dispatch is another run's.
      if (!runId) runs?.delete(run);
      return result?.action === "revise" ? { action: "continue" } : result;
    });
}
