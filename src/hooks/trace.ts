import { randomFillSync } from "node:crypto";
import { isRecord, type Json, type TraceContext } from "./context.js";
import { matching } from "./fields.js";

const SPAN_ID = /^(?!0{16})[0-9a-f]{16}$/;
const traceIdIn = matching(/^(?!0{32})[0-9a-f]{32}$/);
const [spanIdIn, parentSpanIdIn] = [matching(SPAN_ID), matching(SPAN_ID)];
const flagsIn = matching(/^[0-9a-f]{2}$/);
// W3C Trace Context: version 00 has exactly four parts, later ones may add more, and ff is forbidden.
const TRACEPARENT = /^(?!ff)(?:00(?=.{53}$)|(?!00)[0-9a-f]{2})-([0-9a-f]{32})-([0-9a-f]{16})-([0-9a-f]{2})(?:-|$)/;

export const isSpanId = (value: unknown): value is string => spanIdIn(value) !== undefined;

function checked(given: Json): TraceContext | undefined {
  const traceId = traceIdIn(given.traceId);
  if (!traceId) return undefined;
  const { traceFlags } = given;
  return {
    traceId,
    spanId: spanIdIn(given.spanId),
    parentSpanId: parentSpanIdIn(given.parentSpanId),
    traceFlags: typeof traceFlags === "number" ? (traceFlags & 1 ? "01" : "00") : (flagsIn(traceFlags) ?? "01"),
  };
}

export function parseTraceparent(header: unknown): TraceContext | undefined {
  const parts = typeof header === "string" ? TRACEPARENT.exec(header.trim()) : null;
  return parts && isSpanId(parts[2])
    ? checked({ traceId: parts[1], spanId: parts[2], traceFlags: parts[3] })
    : undefined;
}

/** The caller's position in a trace. Malformed ids are ignored: one would make a collector refuse a whole batch. */
export function inboundTrace(ctx: Json): TraceContext | undefined {
  const { trace, traceId, spanId } = ctx;
  const nested = isRecord(trace) ? checked(trace) : undefined;
  const flat = traceId === undefined ? undefined : checked({ traceId, spanId, traceFlags: nested?.traceFlags });
  // On a ctx that a handler passed on, the flat ids name its dispatch and `trace` is still the host's.
  return (ctx.callDepth === undefined ? undefined : flat) ?? nested ?? parseTraceparent(ctx.traceparent) ?? flat;
}

export const isSampled = (trace: TraceContext): boolean => (Number.parseInt(trace.traceFlags ?? "01", 16) & 1) === 1;

const pool = Buffer.allocUnsafe(4096);
let used = pool.length;

function randomHex(bytes: number): string {
  if (used + bytes > pool.length) {
    randomFillSync(pool);
    used = 0;
  }
  used += bytes;
  return pool.toString("hex", used - bytes, used);
}

export const newTraceId = (): string => randomHex(16);
export const newSpanId = (): string => randomHex(8);
