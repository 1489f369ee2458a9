import type { BaseContext, Json } from "../context.js";
import { name, oneOf } from "../fields.js";
import { merging, observing } from "../spec.js";

export interface SubagentContext extends BaseContext {
  childSessionKey?: string;
  requesterSessionKey?: string;
}

export interface Origin {
  channel?: string;
  accountId?: string;
  to?: string;
  threadId?: string | number;
}

export interface Spawn {
  childSessionKey: string;
  agentId: string;
  mode: "run" | "session";
  threadRequested: boolean;
  label?: string;
  requester?: Origin;
}

type SpawningResult =
  { status: "ok"; threadBindingReady?: boolean; deliveryOrigin?: Origin } | { status: "error"; error: string };

const OUTCOMES = ["ok", "error", "timeout", "killed", "reset", "deleted"] as const;
const outcome = oneOf(...OUTCOMES);
const mode = oneOf("run", "session");

export const subagentHooks = {
  subagent_spawning: merging<Spawn, SubagentContext, SpawningResult>({
    summary: "Prepares a subagent's thread. The first error wins.",
    deprecated: "the gateway's own thread bindings",
    fields: { mode },
    merge(merged, result) {
      if (merged?.status === "error") return merged;
      if (result.status === "error") return result;
      const deliveryOrigin = merged?.deliveryOrigin ?? result.deliveryOrigin;
      const threadBindingReady = Boolean(merged?.threadBindingReady || result.threadBindingReady);
      return { status: "ok", threadBindingReady, ...(deliveryOrigin ? { deliveryOrigin } : {}) };
    },
    judge: (result) => (result.status === "error" ? "blocked" : undefined),
  }),

  subagent_delivery_target: merging<
    {
      childSessionKey: string;
      requesterSessionKey: string;
      expectsCompletionMessage: boolean;
      requesterOrigin?: Origin;
      childRunId?: string;
      spawnMode?: Spawn["mode"];
    },
    SubagentContext,
    { origin?: Origin }
  >({
    summary: "Routes a subagent's completion. The first `origin` wins.",
    merge: (merged, result) => (merged?.origin ? merged : result),
  }),

  subagent_spawned: observing<
    Spawn & { runId: string; resolvedModel?: string; resolvedProvider?: string },
    SubagentContext
  >({
    summary: "A subagent has been launched.",
    fields: { mode, resolvedModel: name(), resolvedProvider: name() },
  }),

  subagent_progress: observing<
    { phase: "started" | "ended"; runId: string; childSessionKey: string; requester?: Json; outcome?: string },
    SubagentContext
  >({
    summary: "A subagent's run has started or ended.",
    fields: { phase: oneOf("started", "ended"), outcome },
  }),

  subagent_ended: observing<
    {
      targetSessionKey: string;
      targetKind: "subagent" | "acp";
      reason: string;
      outcome?: (typeof OUTCOMES)[number];
      error?: string;
      runId?: string;
      endedAt?: number;
      accountId?: string;
      sendFarewell?: boolean;
    },
    SubagentContext
  >({
    summary: "A subagent has ended. Its `targetSessionKey` is the spawn's `childSessionKey`.",
    phase: "between",
    fields: { targetKind: oneOf("subagent", "acp"), outcome },
  }),
};
