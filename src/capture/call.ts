import type { Fields } from "./entries.js";

/** What the lines of one model call say about it. A member is absent when no line states it. */
export interface Call {
  source: "hookscope" | "openclaw";
  /** OpenClaw writes no call ids, so its replies are numbered within their run: `run-1#2`. */
  callId: string;
  runId?: string;
  traceId?: string;
  /** Milliseconds since the Unix epoch, of the earliest line. */
  ts?: number;
  api?: string;
  provider?: string;
  model?: string;
  method?: string;
  path?: string;
  /** As `call_end` states it; `incomplete` without a last line; `ended` from OpenClaw, which does not say how. */
  outcome: string;
  httpStatus?: number;
  errorType?: string;
  failureKind?: string;
  severed?: boolean;
  uncaptured?: string;
  durationMs?: number;
  chunks: number;
  /** Of the body, or of OpenClaw's deltas. */
  bytes: number;
  usage?: Record<string, number>;
  requestId?: string;
  requestIdHash?: string;
  headers?: Record<string, string>;
  /** Lines that `seq` shows to be gone: dropped by the writer, or rotated away. */
  missingLines?: number;
  /** OpenClaw's lines were found out of order. */
  reordered?: boolean;
}

export function asString(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

export function asNumber(value: unknown): number | undefined {
  return Number.isFinite(value) ? (value as number) : undefined;
}

/** The members of an object that `as` accepts. */
export function asRecord<T>(value: unknown, as: (member: unknown) => T | undefined): Record<string, T> | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  return Object.fromEntries(Object.entries(value).filter(([, member]) => as(member) !== undefined));
}

export function startOf(line: Fields): Partial<Call> {
  return {
    api: asString(line.api),
    provider: asString(line.provider),
    model: asString(line.model),
    method: asString(line.method),
    path: asString(line.path),
  };
}

export function endOf(line: Fields): Partial<Call> {
  return {
    outcome: asString(line.outcome) ?? "ended",
    httpStatus: asNumber(line.httpStatus),
    errorType: asString(line.errorType),
    failureKind: asString(line.failureKind),
    severed: line.severed === true || undefined,
    uncaptured: asString(line.uncaptured),
    durationMs: asNumber(line.durationMs),
    usage: asRecord(line.usage, asNumber),
    requestId: asString(line.requestId),
    requestIdHash: asString(line.requestIdHash),
    headers: asRecord(line.headers, asString),
  };
}
