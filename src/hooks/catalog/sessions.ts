import type { AgentContext, AgentMessage } from "../context.js";
import { amount, oneOf } from "../fields.js";
import { observing } from "../spec.js";

const END_REASONS = [
  "new",
  "reset",
  "idle",
  "daily",
  "compaction",
  "deleted",
  "shutdown",
  "restart",
  "unknown",
] as const;

const SIZE = { messageCount: amount, tokenCount: amount };

export interface Compaction {
  messageCount: number;
  tokenCount?: number;
  sessionFile?: string;
}

export const sessionHooks = {
  session_start: observing<{ sessionId: string; sessionKey?: string; resumedFrom?: string }>({
    summary: "A session has begun.",
    phase: "inbound",
  }),

  session_end: observing<{
    sessionId: string;
    messageCount: number;
    reason?: (typeof END_REASONS)[number];
    sessionKey?: string;
    durationMs?: number;
    sessionFile?: string;
    transcriptArchived?: boolean;
    nextSessionId?: string;
    nextSessionKey?: string;
  }>({
    summary: "A session has ended, or the gateway is stopping while it is open.",
    phase: "between",
    fields: { reason: oneOf(...END_REASONS), messageCount: amount, durationMs: amount },
  }),

  before_compaction: observing<Compaction & { compactingCount?: number; messages?: AgentMessage[] }, AgentContext>({
    summary: "History is about to be compacted.",
    timeoutMs: 30_000,
    fields: { ...SIZE, compactingCount: amount },
  }),

  after_compaction: observing<Compaction & { compactedCount: number; previousSessionId?: string }, AgentContext>({
    summary: "History has been compacted.",
    timeoutMs: 30_000,
    fields: { ...SIZE, compactedCount: amount },
  }),

  before_reset: observing<{ sessionFile?: string; messages?: AgentMessage[]; reason?: string }, AgentContext>({
    summary: "A session is about to be reset.",
    phase: "between",
  }),
};
