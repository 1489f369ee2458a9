import { id } from "../../hooks/fields.js";
import { parseTraceparent } from "../../hooks/trace.js";
import { hashRequestId } from "../../traffic/response-headers.js";
import { runIdOf, text } from "./span-facts.js";
import type { Trace } from "./trace.js";

export const MAX_QUERY_LENGTH = 512;
/** A shorter start of an id would match by chance. */
const MIN_PREFIX_LENGTH = 6;
const ID_ATTRIBUTES = ["upstreamRequestIdHash", "hookscope.call_id", "hookscope.session_id"];

const exportedId = id();

/** Whether a trace holds an id, the start of one, or a span whose name holds the text. */
export function matcherOf(query: string): (trace: Trace) => boolean {
  // As copied from a log line or a JSON body.
  const typed = query.replace(/^[\s"'`]+|[\s"'`,;]+$/g, "");
  if (!typed) return () => true;
  const lower = typed.toLowerCase();
  const exact = new Set([typed, hashRequestId(typed), exportedId(typed), parseTraceparent(lower)?.traceId]);
  const prefixes = typed.length < MIN_PREFIX_LENGTH ? [] : [...new Set([typed, lower, `sha256:${lower}`])];
  const isWanted = (value: string | undefined) =>
    value !== undefined && (exact.has(value) || prefixes.some((prefix) => value.startsWith(prefix)));

  return (trace) =>
    isWanted(trace.id) ||
    trace.spans.some(
      (span) =>
        isWanted(runIdOf(span)) ||
        ID_ATTRIBUTES.some((attribute) => isWanted(text(span, attribute))) ||
        span.name.toLowerCase().includes(lower),
    );
}
