import type { Call } from "../../capture/call.js";

export function formatTime(ts: number | undefined): string | undefined {
  return new Date(ts ?? Number.NaN).toJSON() ?? undefined;
}

export function formatDuration(durationMs: number | undefined): string | undefined {
  if (durationMs === undefined) return undefined;
  return durationMs < 999.5 ? `${Math.round(durationMs)} ms` : `${(durationMs / 1000).toFixed(2)} s`;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** The parts that are there. */
export function joined(separator: string, ...parts: (string | number | false | undefined)[]): string {
  return parts.filter((part) => part !== undefined && part !== false && part !== "").join(separator);
}

export function formatOutcome(call: Partial<Call>): string {
  const details = joined(
    ", ",
    call.errorType !== String(call.httpStatus) && call.errorType,
    call.failureKind !== call.errorType && call.failureKind !== call.outcome && call.failureKind,
    call.severed && "severed",
    call.missingLines !== undefined && `${plural(call.missingLines, "line")} missing`,
    call.reordered && "reordered",
  );
  return joined(" ", call.outcome, details && `(${details})`);
}

/** One fact a line, as `show` and `find` print them. */
export function factLines(call: Call, more: Record<string, string | undefined> = {}): string[] {
  const facts = {
    call: call.callId,
    trace: call.traceId,
    run: call.runId,
    started: formatTime(call.ts),
    model: joined(" ", call.provider, call.model),
    request: joined(" ", call.method, call.path, call.api && `(${call.api})`),
    outcome: joined(", ", formatOutcome(call), call.httpStatus && `HTTP ${call.httpStatus}`),
    duration: formatDuration(call.durationMs),
    "request id": joined("  ", call.requestId, call.requestIdHash),
    usage: joined(", ", ...Object.entries(call.usage ?? {}).map(([kind, tokens]) => `${tokens} ${kind}`)),
    ...more,
  };
  return Object.entries(facts).flatMap(([name, value]) => (value ? [`${name.padEnd(12)} ${value}`] : []));
}
