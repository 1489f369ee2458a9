import { catalog } from "./catalog.js";
import type { Json, TraceContext } from "./context.js";
import { type Check, type Checks, type Fields, id, name, word } from "./fields.js";
import type { DispatchOutcome, HandlerObservation } from "./outcome.js";
import { signals } from "./signals.js";
import { inboundTrace } from "./trace.js";

/** What any hook may export: the ids that say where an event belongs. */
export interface Identity {
  runId: string | undefined;
  sessionId: string | undefined;
  agentId: string | undefined;
  jobId: string | undefined;
  trigger: string | undefined;
  /** The platform, never the conversation. */
  channel: string | undefined;
}

/** The content-free record of one dispatch or signal. Nothing else reaches spans, metrics or the wire. */
export interface Observation extends Identity {
  /** The hook's or the signal's name. */
  name: string;
  isSignal: boolean;
  /** When it began, in milliseconds since the epoch. */
  at: number;
  /** Unknown for an event that a gateway only saw go by. */
  durationMs: number | undefined;
  callDepth: number;
  outcome: DispatchOutcome;
  handlers: readonly HandlerObservation[];
  fields: Fields;
  trace: TraceContext | undefined;
  /** The sender exports no span with `trace.spanId`. A run is then a root, or a child of `trace.parentSpanId`. */
  root: boolean;
  /** Session keys can name a person. They find an event's run, and are never exported. */
  sessionKey: string | undefined;
  requesterSessionKey: string | undefined;
}

/**
 * The latest time at which an observation can have begun, for telling whether it came out of order. A line without
 * `at` is dated its duration before its arrival, and that must not make it look older than the line before.
 */
export const reportedAt = ({ at, durationMs }: Observation): number => (durationMs ? at + durationMs + 0.01 : at);

const allowlists = (entries: [string, Checks | undefined][]) =>
  new Map<string, [string, Check][]>(entries.map(([key, checks]) => [key, Object.entries(checks ?? {})]));

const HOOK_FIELDS = allowlists(Object.entries(catalog).map(([hook, spec]) => [hook, spec.fields]));
const SIGNAL_FIELDS = allowlists(Object.entries(signals));
export const allowlistOf = (name: string, isSignal: boolean) => (isSignal ? SIGNAL_FIELDS : HOOK_FIELDS).get(name);

const NO_HANDLERS: readonly HandlerObservation[] = [];

const [runId, sessionId, jobId, agentId, trigger, channel] = [id(), id(), id(), name(), word(), word()];
const sessionKey = (value: unknown) => (typeof value === "string" && value && value.length <= 512 ? value : undefined);

/**
 * Builds an Observation by allowlist; the caller fills in times, outcome and handlers.
 * Of a name that this version does not know, it keeps only what is needed to find the run.
 */
export function observe(hookOrSignal: string, event: Json, ctx: Json, isSignal = false): Observation {
  const allowlist = allowlistOf(hookOrSignal, isSignal);
  const fields: Fields = {};
  for (const [field, check] of allowlist ?? []) {
    const value = check(event[field], event, ctx);
    if (value !== undefined) fields[field] = value;
  }
  return {
    name: hookOrSignal,
    isSignal,
    at: 0,
    durationMs: undefined,
    callDepth: 0,
    outcome: "ok",
    handlers: NO_HANDLERS,
    fields,
    runId: runId(event.runId ?? ctx.runId),
    sessionId: allowlist && sessionId(event.sessionId ?? ctx.sessionId),
    agentId: allowlist && agentId(ctx.agentId ?? event.agentId),
    jobId: allowlist && jobId(ctx.jobId ?? event.jobId),
    trigger: allowlist && trigger(ctx.trigger),
    channel: allowlist && channel(ctx.messageProvider ?? ctx.channel ?? event.channel),
    trace: inboundTrace(ctx) ?? (event.trace || event.traceId ? inboundTrace(event) : undefined),
    root: false,
    sessionKey: sessionKey(ctx.sessionKey ?? event.sessionKey ?? ctx.childSessionKey),
    requesterSessionKey: sessionKey(ctx.requesterSessionKey),
  };
}
