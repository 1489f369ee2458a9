import { type AgentContext, type AgentMessage, isRecord, isText, type Json } from "../context.js";
import { amount, flag } from "../fields.js";
import { join } from "../merge.js";
import { claiming, eligibility, merging, observing } from "../spec.js";
import type { ReplyPayload } from "./delivery.js";
import { withRunId } from "./prompt.js";

export type RunDecision =
  | { outcome: "pass" }
  | {
      outcome: "block";
      /** Secret: it reaches no transcript, log or span. */
      reason: string;
      /** Shown to the user. */
      message?: string;
      category?: string;
      metadata?: Json;
    };

export interface RunVerdict {
  decision: RunDecision;
  pluginId: string;
}

export interface FinalizeRetry {
  instruction: string;
  idempotencyKey?: string;
  maxAttempts?: number;
}

export interface FinalizeResult {
  action?: "continue" | "revise" | "finalize";
  reason?: string;
  retry?: FinalizeRetry;
  /** On a merged result with several retries: all of them. Not enumerable. */
  readonly retryCandidates?: FinalizeRetry[];
}

const BLOCK_FIELDS = new Map<string, (value: unknown) => boolean>([
  ["outcome", (value) => value === "block"],
  ["reason", isText],
  ["message", isText],
  ["category", isText],
  ["metadata", isRecord],
]);

function isDecision(value: unknown): value is RunDecision {
  if (!isRecord(value)) return false;
  const entries = Object.entries(value);
  if (value.outcome === "pass") return entries.length === 1;
  return (
    value.outcome === "block" && isText(value.reason) && entries.every(([key, field]) => BLOCK_FIELDS.get(key)?.(field))
  );
}

const decisionOf = (result: unknown): RunDecision =>
  isDecision(result) ? result : { outcome: "block", reason: "before_agent_run returned an invalid decision" };

export function retriesOf(result: FinalizeResult | undefined): FinalizeRetry[] {
  const listed = Array.isArray(result?.retryCandidates) ? result.retryCandidates : [result?.retry];
  return listed.flatMap((retry) =>
    isText(retry?.instruction) ? { ...retry, instruction: retry.instruction.trim() } : [],
  );
}

function revise(earlier: FinalizeResult | undefined, result: FinalizeResult): FinalizeResult {
  const retries = [...retriesOf(earlier), ...retriesOf(result)];
  const merged: FinalizeResult = {
    action: "revise",
    reason: earlier ? join(earlier.reason, result.reason) : result.reason,
    ...(retries[0] && { retry: retries[0] }),
  };
  return retries.length > 1 ? Object.defineProperty(merged, "retryCandidates", { value: retries }) : merged;
}

function mergeFinalize(merged: FinalizeResult | undefined, result: FinalizeResult): FinalizeResult {
  if (merged?.action === "finalize") return merged;
  if (result.action === "finalize") return { action: "finalize", reason: result.reason };
  if (result.action === "revise") return revise(merged?.action === "revise" ? merged : undefined, result);
  if (merged?.action === "revise") return merged;
  return result.action === "continue" ? { action: "continue", reason: result.reason } : (merged ?? result);
}

export const runHooks = {
  before_agent_run: merging<
    {
      prompt: string;
      messages: AgentMessage[];
      systemPrompt?: string;
      accountId?: string;
      channelId?: string;
      senderId?: string;
      senderIsOwner?: boolean;
    },
    AgentContext,
    RunDecision,
    RunVerdict
  >({
    summary: "Passes or blocks a run before the model sees anything. An invalid decision blocks.",
    gates: ["conversation"],
    timeoutMs: 15_000,
    closed: true,
    nullCounts: true,
    merge(merged, result, { pluginId }) {
      const decision = decisionOf(result);
      return merged && decision.outcome === "pass" ? merged : { decision, pluginId };
    },
    stops: (merged) => merged.decision.outcome === "block",
    judge: (result) => (decisionOf(result).outcome === "block" ? "blocked" : "ok"),
  }),

  before_agent_reply: claiming<
    { cleanedBody: string },
    AgentContext,
    { handled: boolean; reply?: ReplyPayload; reason?: string }
  >({
    summary: "Replaces the model's turn with a reply, or with silence.",
    gates: ["conversation"],
    condition({ eligibleTriggers }) {
      const triggers = eligibility(eligibleTriggers, ["user", "cron", "heartbeat"]);
      return triggers && ((_, ctx) => triggers.includes(ctx.trigger));
    },
  }),

  before_agent_finalize: merging<
    {
      sessionId: string;
      stopHookActive: boolean;
      runId?: string;
      sessionKey?: string;
      turnId?: string;
      provider?: string;
      model?: string;
      cwd?: string;
      transcriptPath?: string;
      lastAssistantMessage?: string;
      messages?: AgentMessage[];
    },
    AgentContext,
    FinalizeResult
  >({
    summary: "Asks for another model pass before an answer is accepted. `finalize` beats `revise`.",
    gates: ["conversation"],
    timeoutMs: 15_000,
    prepare: withRunId,
    merge: mergeFinalize,
    judge: ({ action }) => (action === "revise" || action === "finalize" ? "modified" : "ok"),
  }),

  agent_end: observing<
    { messages: AgentMessage[]; success: boolean; runId?: string; error?: string; durationMs?: number },
    AgentContext
  >({
    summary: "An attempt has ended. Retries and failovers each fire it, and `success` can be true after a model error.",
    gates: ["conversation"],
    timeoutMs: 30_000,
    prepare: withRunId,
    fields: { success: flag, durationMs: amount },
  }),
};
