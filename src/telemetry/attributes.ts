import type { Attributes } from "@opentelemetry/api";
import type { Fields } from "../hooks/fields.js";
import type { Identity } from "../hooks/observation.js";

// Span attribute names. Those under `gen_ai.` follow v1.41 of the semantic conventions.

export const DUPLICATE = "hookscope.duplicate";
export const HOOK = "hookscope.hook";
export const OUTCOME = "hookscope.outcome";
export const PLUGIN = "hookscope.plugin";
export const RUN_ID = "hookscope.run_id";
export const SYNC_MS = "hookscope.sync_ms";
export const ERROR_TYPE = "error.type";

// An event's own `outcome` must not replace the outcome of its dispatch.
const names = new Map([["outcome", "hookscope.event_outcome"]]);

/** `hookscope.` and the field's name in snake case. The catalog bounds the names. */
function attributeName(field: string): string {
  let name = names.get(field);
  if (name === undefined) {
    name = `hookscope.${field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)}`;
    names.set(field, name);
  }
  return name;
}

/** Adds the plain fields of an observation. Usage and rate limits belong to the model's span. */
export function addFields(attributes: Attributes, fields: Fields): Attributes {
  for (const field in fields) {
    const value = fields[field];
    if (typeof value !== "object") attributes[attributeName(field)] = value;
  }
  return attributes;
}

export const identityAttributes = (identity: Identity): Attributes => ({
  [RUN_ID]: identity.runId,
  "hookscope.session_id": identity.sessionId,
  "hookscope.agent_id": identity.agentId,
  "hookscope.job_id": identity.jobId,
  "hookscope.trigger": identity.trigger,
  "hookscope.channel": identity.channel,
});

export const runAttributes = (identity: Identity): Attributes => ({
  "gen_ai.operation.name": "invoke_agent",
  "gen_ai.agent.name": identity.agentId,
  ...identityAttributes(identity),
});

export const toolAttributes = (fields: Fields): Attributes => ({
  "gen_ai.operation.name": "execute_tool",
  "gen_ai.tool.name": fields.toolName,
  "gen_ai.tool.call.id": fields.toolCallId,
});

export const modelAttributes = (operation: string, fields: Fields, firstChunkSeconds?: number): Attributes => ({
  "gen_ai.operation.name": operation,
  "gen_ai.provider.name": fields.provider,
  "gen_ai.request.model": fields.model,
  "gen_ai.request.stream": fields.stream as boolean | undefined,
  "gen_ai.response.model": fields.responseModel as string | undefined,
  "gen_ai.response.finish_reasons": fields.finishReasons as string[] | undefined,
  "gen_ai.response.time_to_first_chunk": firstChunkSeconds,
  "gen_ai.usage.input_tokens": fields.usage?.input,
  "gen_ai.usage.output_tokens": fields.usage?.output,
  "gen_ai.usage.cache_read.input_tokens": fields.usage?.cacheRead,
  "gen_ai.usage.cache_creation.input_tokens": fields.usage?.cacheWrite,
  "gen_ai.usage.reasoning.output_tokens": fields.usage?.reasoning,
  "http.response.status_code": fields.httpStatus,
  "server.address": fields.serverAddress as string | undefined,
  durationMs: fields.durationMs,
  contextTokenBudget: fields.contextTokenBudget,
  upstreamRequestIdHash: fields.upstreamRequestIdHash,
  "hookscope.call_id": fields.callId,
  "hookscope.cost_usd": fields.costUsd,
  "hookscope.via": fields.via,
});
