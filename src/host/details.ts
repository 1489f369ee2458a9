import { forModel } from "../hooks/catalog/prompt.js";
import { type AgentMessage, isRecord, type Json } from "../hooks/context.js";
import type { Rule } from "../runtime/runner.js";

export const MAX_DETAILS_BYTES = 8192;

// With these limits a summary fits under the cap even if every character needs a six-byte escape.
const KEPT_FIELDS = ["status", "sessionId", "pid", "exitCode"];
const MAX_FIELD_LENGTH = 100;
const MAX_KEYS = 16;
const MAX_KEY_LENGTH = 40;

/** Nothing for a value that cannot be stored at all, such as a cyclic one. */
function storedBytes(details: unknown): number | undefined {
  try {
    return Buffer.byteLength(JSON.stringify(details) ?? "");
  } catch {
    return undefined;
  }
}

function summarize(details: unknown, originalDetailsBytes: number | undefined): Json {
  const summary: Json = { persistedDetailsTruncated: true, originalDetailsBytes };
  if (!isRecord(details)) return summary;
  summary.originalDetailKeys = Object.keys(details)
    .slice(0, MAX_KEYS)
    .map((key) => key.slice(0, MAX_KEY_LENGTH));
  for (const field of KEPT_FIELDS) {
    const value = details[field];
    if (typeof value === "number") summary[field] = value;
    if (typeof value === "string") summary[field] = value.slice(0, MAX_FIELD_LENGTH);
  }
  return summary;
}

/** For both synchronous hooks: caps the `details` of the tool result that will be stored, whoever wrote them. */
export const detailsRule: Rule = (dispatch, event, ctx) => {
  const result = dispatch.run(event, ctx) as { block?: boolean; message?: AgentMessage } | undefined;
  const message = result?.message ?? (event.message as AgentMessage | undefined);
  if (result?.block || message?.details === undefined) return result;
  if (dispatch.hook === "before_message_write" && message.role !== "toolResult") return result;
  const bytes = storedBytes(message.details);
  if (bytes !== undefined && bytes <= MAX_DETAILS_BYTES) return result;
  dispatch.environment.observer.signal("rule", { rule: "details_cap", action: "truncated", count: 1 }, ctx);
  return { message: { ...message, details: summarize(message.details, bytes) } };
};

/** A transcript as a provider or a compaction may see it: without the `details` of tool results. */
export const messagesForModel = (messages: readonly AgentMessage[]): AgentMessage[] => messages.map(forModel);
