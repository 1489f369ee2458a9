import { OUTCOME, RUN_ID } from "../../telemetry/attributes.js";
import type { EndedSpan } from "../../telemetry/spans.js";
import { UNFINISHED_MS } from "../../telemetry/unfinished.js";
import { CALL_ENDED, CALL_STARTED, errorOf, kindOf, outcomeOf, runIdOf } from "./span-facts.js";
import type { Trace } from "./trace.js";

export const RUNNING = "running";

/** Telemetry closes whatever is silent for longer, so by then the end has been missed, not delayed. */
export const isRunning = (trace: Trace, nowMs: number): boolean => trace.open && nowMs - trace.endAt < UNFINISHED_MS;

interface Begun extends Pick<EndedSpan, "spanId" | "startAt"> {
  operation: "invoke_agent" | "chat" | "execute_tool";
  label: string;
  parentSpanId?: string;
  runId?: string;
}

/** A run whose span has not arrived is the missing parent of its earliest hook. */
function openRuns(spans: readonly EndedSpan[]): Begun[] {
  const known = new Set(spans.map(({ spanId }) => spanId));
  const ended = new Set(spans.filter((span) => kindOf(span) === "run").map(runIdOf));
  const runs = new Map<string, Begun>();
  for (const { runId, parentSpanId, startAt } of spans) {
    if (!runId || ended.has(runId) || !parentSpanId || known.has(parentSpanId)) continue;
    if (startAt >= (runs.get(runId)?.startAt ?? Number.POSITIVE_INFINITY)) continue;
    runs.set(runId, { operation: "invoke_agent", label: runId, spanId: parentSpanId, startAt, runId });
  }
  return [...runs.values()];
}

/** Whether a span says that a call has begun (1) or ended (-1). */
function callChange(span: EndedSpan): [Begun["operation"], 1 | -1] | undefined {
  if (span.name === CALL_STARTED || span.name === CALL_ENDED) return ["chat", span.name === CALL_STARTED ? 1 : -1];
  if (outcomeOf(span) === "blocked") return undefined;
  if (span.name === "hook before_tool_call" && !errorOf(span)) return ["execute_tool", 1];
  return kindOf(span) === "tool" ? ["execute_tool", -1] : undefined;
}

/** Hooks in a run do not say which call they belong to, so calls that overlap under one parent show as one. */
function openCalls(spans: readonly EndedSpan[]): Begun[] {
  const calls = new Map<string, Begun & { count: number }>();
  for (const span of spans) {
    const [operation, change] = callChange(span) ?? [];
    if (!operation || !change) continue;
    const { parentSpanId } = span;
    const spanId = `${parentSpanId}-${operation}`;
    const startAt = operation === "chat" ? span.startAt : span.endAt;
    const call = calls.get(spanId) ?? {
      operation,
      label: span.subject ?? "call",
      spanId,
      parentSpanId,
      startAt,
      count: 0,
    };
    call.count += change;
    if (call.count > 0) calls.set(spanId, call);
    else calls.delete(spanId);
  }
  return [...calls.values()];
}

/** A trace's spans, with stand-ins for the runs and calls that have begun and will arrive only when they end. */
export function withOpenSpans(trace: Trace, nowMs: number): readonly EndedSpan[] {
  const { spans } = trace;
  if (!trace.open) return spans;
  const running = isRunning(trace, nowMs);
  // Once spans have been left out, a start may merely have lost its end.
  const begun = [...openRuns(spans), ...(trace.omittedSpans === 0 ? openCalls(spans) : [])];
  const standIns = begun.map(({ operation, label, spanId, parentSpanId, startAt, runId }) => ({
    ...{ name: `${operation} ${label}`, traceId: trace.id, spanId, parentSpanId, startAt, runId },
    endAt: running ? Math.max(nowMs, trace.endAt) : trace.endAt,
    attributes: { "gen_ai.operation.name": operation, [RUN_ID]: runId, [OUTCOME]: running ? RUNNING : "incomplete" },
  }));
  return [...spans, ...standIns];
}
