import { type AgentContext, type AgentMessage, type ContextWindow, isRecord } from "../context.js";
import type { Check, RateLimit, Usage } from "../fields.js";
import { amount, amounts, flag, id, listOf, matching, name, oneOf, orFromContext, outcomeOr, word } from "../fields.js";
import { observing } from "../spec.js";

export const FAILURE_KINDS = ["aborted", "connection_closed", "connection_reset", "terminated", "timeout"] as const;

/** Why a model call failed, where its HTTP status does not say. */
export const MODEL_ERROR_TYPES = [
  "auth",
  "billing",
  "content_filter",
  "context_length",
  "invalid_request",
  "not_found",
  "overloaded",
  "rate_limit",
  "server_error",
  "stream_error",
  "timeout",
  "unreachable",
] as const;

export interface ModelCallStarted extends ContextWindow {
  /** Absent on a proxied call whose client named no run. */
  runId?: string;
  callId: string;
  provider: string;
  model: string;
  sessionKey?: string;
  sessionId?: string;
  api?: string;
  transport?: string;
  /** Set when Hookscope saw the call on the wire. */
  via?: "proxy" | "fetch";
  stream?: boolean;
  serverAddress?: string;
}

export interface ModelCallEnded extends ModelCallStarted {
  durationMs: number;
  outcome: "completed" | "error";
  errorCategory?: string;
  errorType?: (typeof MODEL_ERROR_TYPES)[number];
  failureKind?: (typeof FAILURE_KINDS)[number];
  httpStatus?: number;
  requestPayloadBytes?: number;
  responseStreamBytes?: number;
  timeToFirstByteMs?: number;
  /** `sha256:` and the first 12 hex digits of the SHA-256 of the provider's request id. */
  upstreamRequestIdHash?: string;
  responseModel?: string;
  finishReasons?: string[];
  usage?: Usage;
  costUsd?: number;
  rateLimit?: RateLimit;
}

export interface Attempt {
  runId: string;
  sessionId: string;
  provider: string;
  model: string;
}

const MODEL = { provider: name(), model: name() };
const usage = amounts("input", "output", "cacheRead", "cacheWrite", "reasoning");

const CALL = {
  ...MODEL,
  callId: id(),
  api: word(),
  transport: word(),
  via: oneOf("proxy", "fetch"),
  stream: flag,
  serverAddress: matching(/^[\w.:[\]-]{1,253}$/),
  contextTokenBudget: orFromContext("contextTokenBudget", amount),
  contextWindowSource: oneOf("model", "modelsConfig", "agentContextTokens", "default"),
  contextWindowReferenceTokens: amount,
};

const httpStatus: Check = (value) =>
  Number.isInteger(value) && /^[1-5]\d\d$/.test(`${value}`) ? Number(value) : undefined;

const stopReasons = oneOf("stop", "length", "toolUse", "error", "aborted");
const stopReason: Check = (value, { lastAssistant }) =>
  stopReasons(isRecord(lastAssistant) ? lastAssistant.stopReason : value);

const attemptCost: Check = (value, event) =>
  amount(isRecord(event.usage) && isRecord(event.usage.cost) ? event.usage.cost.total : value);

export const modelHooks = {
  model_call_started: observing<ModelCallStarted, AgentContext>({
    summary: "A request to a model is about to be sent. Carries no content.",
    fields: CALL,
  }),

  model_call_ended: observing<ModelCallEnded, AgentContext>({
    summary: "A model call has ended, with its timing, outcome and, where known, usage. Carries no content.",
    fields: {
      ...CALL,
      durationMs: amount,
      outcome: outcomeOr("error", "completed", "aborted"),
      errorType: oneOf(...MODEL_ERROR_TYPES),
      failureKind: oneOf(...FAILURE_KINDS),
      httpStatus,
      requestPayloadBytes: amount,
      responseStreamBytes: amount,
      timeToFirstByteMs: amount,
      upstreamRequestIdHash: matching(/^sha256:[0-9a-f]{12}$/),
      responseModel: name(),
      finishReasons: listOf(word()),
      usage,
      costUsd: amount,
      rateLimit: amounts("requestsRemaining", "requestsLimit", "tokensRemaining", "tokensLimit"),
    },
  }),

  llm_input: observing<
    Attempt & {
      prompt: string;
      historyMessages: AgentMessage[];
      imagesCount: number;
      systemPrompt?: string;
      tools?: unknown[];
    },
    AgentContext
  >({
    summary: "The input of one attempt.",
    gates: ["conversation"],
    fields: { ...MODEL, imagesCount: amount },
  }),

  llm_output: observing<
    Attempt &
      ContextWindow & {
        assistantTexts: string[];
        lastAssistant?: AgentMessage;
        /** Summed over the attempt. As in OpenClaw, this `input` leaves out the two cache counts. */
        usage?: Usage & { total?: number; cost?: { total?: number } };
        prompt?: string;
        resolvedRef?: string;
        harnessId?: string;
        reasoningEffort?: string;
        fastMode?: boolean;
      },
    AgentContext
  >({
    summary: "The output of one attempt, with its summed usage.",
    gates: ["conversation"],
    fields: { ...MODEL, stopReason, usage, costUsd: attemptCost },
  }),
};
