import { type AgentContext, type AgentMessage, isRecord, type Json } from "../context.js";
import { deepCopy } from "../copy.js";
import { byField, first, join } from "../merge.js";
import { merging } from "../spec.js";
import { mergeToolsAllow } from "../tool-names.js";

export interface ModelOverride {
  providerOverride?: string;
  modelOverride?: string;
}

export interface TurnContribution {
  prependContext?: string;
  appendContext?: string;
}

export interface PromptContribution extends TurnContribution {
  systemPrompt?: string;
  prependSystemContext?: string;
  appendSystemContext?: string;
}

export interface QueuedInjection {
  id: string;
  pluginId: string;
  text: string;
  placement: "prepend_context" | "append_context";
  createdAt: number;
  idempotencyKey?: string;
  ttlMs?: number;
  metadata?: unknown;
}

export interface ToolAuthority {
  fingerprint: string;
  allows(toolName: string): boolean;
  assertActive(): void;
}

export interface PromptBuildContext extends AgentContext {
  /** Set for handlers: `assertActive` throws once the runtime has stopped waiting for the handler. */
  hookInvocation?: { assertActive(): void };
  /** Set in the second phase, for handlers registered with `requiresToolAuthority`. */
  toolAuthority?: ToolAuthority;
}

const MODEL = { providerOverride: first, modelOverride: first };
const TURN = { prependContext: join, appendContext: join };
const PROMPT = { systemPrompt: first, ...TURN, prependSystemContext: join, appendSystemContext: join };
const mergePrompt = byField<PromptContribution>(PROMPT);

/** A message as a model may see it: tool `details` and OpenClaw's copy of the upstream text are not context. */
export function forModel(message: AgentMessage): AgentMessage {
  if (!isRecord(message)) return message;
  let kept: Json = message;
  if (message.role === "toolResult" && "details" in message) {
    const { details: _, ...rest } = message;
    kept = rest;
  }
  if (isRecord(message.__openclaw) && "upstreamUserText" in message.__openclaw) {
    const { upstreamUserText: _, ...rest } = message.__openclaw;
    kept = { ...kept, __openclaw: rest };
  }
  return kept;
}

function snapshot<E extends { messages: AgentMessage[] }>(event: E): E {
  return Array.isArray(event.messages) ? deepCopy({ ...event, messages: event.messages.map(forModel) }) : event;
}

export function withRunId<E extends { runId?: string }>(event: E, ctx: AgentContext): E {
  return event.runId || !ctx.runId ? event : { ...event, runId: ctx.runId };
}

export const promptHooks = {
  before_model_resolve: merging<
    { prompt: string; attachments?: { kind: string; mimeType?: string }[] },
    AgentContext,
    ModelOverride
  >({
    summary: "Chooses the provider or model, before history is loaded. The first override wins.",
    gates: ["conversation"],
    merge: byField(MODEL),
  }),

  agent_turn_prepare: merging<
    { prompt: string; messages: AgentMessage[]; queuedInjections?: QueuedInjection[] },
    AgentContext,
    TurnContribution
  >({
    summary: "Adds context to this turn, after queued injections are drained. Texts are joined.",
    gates: ["conversation", "prompt"],
    sees: "snapshot",
    prepare: snapshot,
    merge: byField(TURN),
  }),

  heartbeat_prompt_contribution: merging<
    { sessionKey?: string; agentId?: string; heartbeatName?: string },
    AgentContext,
    TurnContribution
  >({
    summary: "Adds context to heartbeat turns only. Texts are joined.",
    gates: ["prompt"],
    merge: byField(TURN),
  }),

  before_prompt_build: merging<
    { prompt: string; messages: AgentMessage[]; currentUserMessage?: string; currentUserMessageId?: string },
    PromptBuildContext,
    PromptContribution & { toolsAllow?: string[] }
  >({
    summary: "Shapes the prompt. The first `systemPrompt` wins, context is joined, `toolsAllow` lists are intersected.",
    gates: ["conversation", "prompt"],
    timeoutMs: 15_000,
    sees: "snapshot",
    exclusive: true,
    invocation: true,
    condition: (options) => (_, ctx) => (options.requiresToolAuthority === true) === Boolean(ctx.toolAuthority),
    prepare: snapshot,
    merge(merged, result, { toolGroups }) {
      const toolsAllow = mergeToolsAllow(merged?.toolsAllow, result.toolsAllow, toolGroups);
      return { ...mergePrompt(merged, result), ...(toolsAllow && { toolsAllow }) };
    },
  }),

  before_agent_start: merging<
    { prompt: string; runId?: string; messages?: AgentMessage[] },
    AgentContext,
    ModelOverride & PromptContribution
  >({
    summary: "Chooses the model and shapes the prompt in one step.",
    deprecated: "before_model_resolve and before_prompt_build",
    gates: ["prompt"],
    timeoutMs: 15_000,
    prepare: withRunId,
    merge: byField({ ...MODEL, ...PROMPT }),
  }),
};
