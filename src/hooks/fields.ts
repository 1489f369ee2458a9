import { createHash } from "node:crypto";
import { isRecord, type Json } from "./context.js";

/** Token counts. On `model_call_ended`, `input` includes both cache counts and `output` includes `reasoning`. */
export interface Usage {
  input?: number;
  output?: number;
  cacheRead?: number;
  cacheWrite?: number;
  reasoning?: number;
}

export interface RateLimit {
  requestsRemaining?: number;
  requestsLimit?: number;
  tokensRemaining?: number;
  tokensLimit?: number;
}

/** The values that may leave a dispatch. Those that telemetry reads by name are listed; the catalog has the rest. */
export interface Fields {
  runId?: string;
  sessionId?: string;
  agentId?: string;
  jobId?: string;
  trigger?: string;
  channel?: string;
  callId?: string;
  toolCallId?: string;
  toolName?: string;
  provider?: string;
  model?: string;
  via?: string;
  outcome?: string;
  failureKind?: string;
  errorType?: string;
  httpStatus?: number;
  durationMs?: number;
  timeToFirstByteMs?: number;
  contextTokenBudget?: number;
  upstreamRequestIdHash?: string;
  usage?: Usage;
  costUsd?: number;
  rateLimit?: RateLimit;
  [field: string]: string | number | boolean | string[] | Usage | RateLimit | undefined;
}

/**
 * Returns the safe form of a field, or nothing. A check must accept its own output: a gateway sanitizes an event
 * before sending it, and the sidecar sanitizes it again.
 */
export type Check<T = Fields[string]> = (value: unknown, event: Json, ctx: Json) => T | undefined;
export type Checks = Readonly<Record<string, Check>>;

// Consecutive dispatches mostly repeat their ids and names, so each check remembers its last answer.
function textCheck(clean: (text: string) => string | undefined): (value: unknown) => string | undefined {
  let lastText = "";
  let lastAnswer: string | undefined;
  return (value) => {
    if (typeof value !== "string" || value === "") return undefined;
    if (value !== lastText) {
      lastAnswer = clean(value);
      lastText = value;
    }
    return lastAnswer;
  };
}

export const matching = (pattern: RegExp) => textCheck((text) => (pattern.test(text) ? text : undefined));

const PLAIN_ID = /^[\w.:/+=|#-]{1,128}$/;
// OpenClaw builds some run ids around a session key (`announce:v1:agent:main:...`), which can name a person.
const SESSION_KEY = /agent:[^:]+:/;

/** An opaque id. One that is not plainly opaque is replaced by its hash, which still joins and can be looked up. */
export const id = () =>
  textCheck((text) =>
    PLAIN_ID.test(text) && !SESSION_KEY.test(text)
      ? text
      : `sha256:${createHash("sha256").update(text).digest("hex").slice(0, 24)}`,
  );

/** The name of a provider, model, tool, agent or plugin: one printable line. */
export const name = () => matching(/^[^\p{C}\p{Zl}\p{Zp}]{1,128}$/u);

export const word = () => matching(/^[A-Za-z][\w.-]{0,63}$/);

export const oneOf =
  <T extends string>(...values: T[]) =>
  (value: unknown): T | undefined =>
    values.includes(value as T) ? (value as T) : undefined;

/** An outcome that is not on the list, such as `failed`, must not pass for a success. */
export const outcomeOr =
  <T extends string>(failure: T, ...others: T[]) =>
  (value: unknown): T | undefined =>
    value === undefined || value === null ? undefined : others.includes(value as T) ? (value as T) : failure;

/** A count, size, time or price. The ceiling keeps one absurd value from swamping a sum for good. */
export const amount = (value: unknown): number | undefined =>
  typeof value === "number" && value >= 0 && value <= 1e12 ? value : undefined;

export const flag = (value: unknown): boolean | undefined => (typeof value === "boolean" ? value : undefined);

export const listOf = (check: (value: unknown) => string | undefined) => (value: unknown) =>
  Array.isArray(value) ? value.slice(0, 16).flatMap((item) => check(item) ?? []) : undefined;

export const amounts =
  (...keys: string[]) =>
  (value: unknown): Record<string, number> | undefined => {
    if (!isRecord(value)) return undefined;
    let kept: Record<string, number> | undefined;
    for (const key of keys) {
      const number = amount(value[key]);
      if (number === undefined) continue;
      kept ??= {};
      kept[key] = number;
    }
    return kept;
  };

/** For a field that some hosts put only on `ctx`. */
export const orFromContext =
  (key: string, check: Check): Check =>
  (value, event, ctx) =>
    check(value ?? ctx[key], event, ctx);

/** Whether the event has an `error`, without its text. */
export const failed: Check<boolean> = (value, event) => flag(value) ?? Boolean(event.error);
