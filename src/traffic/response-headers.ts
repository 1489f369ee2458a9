import { hash } from "node:crypto";
import type { RateLimit } from "../hooks/fields.js";

/** Reads one header by its lower-case name. */
export type HeaderReader = (name: string) => string | null | undefined;

/** By preference: OpenAI and most compatible hosts, Anthropic, Azure, Bedrock, Mistral, OpenRouter, DeepSeek, Cerebras. */
const REQUEST_ID_HEADERS = [
  "x-request-id",
  "request-id",
  "apim-request-id",
  "x-amzn-requestid",
  "mistral-correlation-id",
  "x-generation-id",
  "x-ds-trace-id",
  "inference-id",
];
/** The ids that OpenClaw hashes. */
const REQUEST_ID = /^[A-Za-z0-9._:-]{1,128}$/;

/** What `raw replay` needs for a client to behave as it did. Cookies and account names are not among them. */
const CAPTURED_HEADER = /^(?:content-type|retry-after(?:-ms)?|x-should-retry|(?:x|anthropic)-ratelimit-.+)$/;

export function requestIdOf(header: HeaderReader | undefined, inBody: string | undefined): string | undefined {
  for (const name of REQUEST_ID_HEADERS) {
    const id = header?.(name);
    if (id && REQUEST_ID.test(id)) return id;
  }
  return inBody && REQUEST_ID.test(inBody) ? inBody : undefined;
}

export function hashRequestId(id: string): string {
  return `sha256:${hash("sha256", id).slice(0, 12)}`;
}

/** Each pair is what remains, and the limit. Anthropic's `tokens` is its tightest limit; its 429s state only input. */
const REQUEST_QUOTAS = [
  ["x-ratelimit-remaining-requests", "x-ratelimit-limit-requests"],
  ["anthropic-ratelimit-requests-remaining", "anthropic-ratelimit-requests-limit"],
  ["x-ratelimit-remaining-req-minute", "x-ratelimit-limit-req-minute"],
] as const;
const TOKEN_QUOTAS = [
  ["x-ratelimit-remaining-tokens", "x-ratelimit-limit-tokens"],
  ["anthropic-ratelimit-tokens-remaining", "anthropic-ratelimit-tokens-limit"],
  ["anthropic-ratelimit-input-tokens-remaining", "anthropic-ratelimit-input-tokens-limit"],
  ["x-ratelimit-remaining-tokens-minute", "x-ratelimit-limit-tokens-minute"],
] as const;

function quotaOf(header: HeaderReader, pairs: readonly (readonly [string, string])[]) {
  for (const names of pairs) {
    const remaining = count(header(names[0]));
    if (remaining !== undefined) return { remaining, limit: count(header(names[1])) };
  }
  return undefined;
}

export function rateLimitOf(header: HeaderReader): RateLimit | undefined {
  const requests = quotaOf(header, REQUEST_QUOTAS);
  const tokens = quotaOf(header, TOKEN_QUOTAS);
  if (!requests && !tokens) return undefined;
  return {
    requestsRemaining: requests?.remaining,
    requestsLimit: requests?.limit,
    tokensRemaining: tokens?.remaining,
    tokensLimit: tokens?.limit,
  };
}

export function capturedHeaders(names: Iterable<string>, header: HeaderReader): Record<string, string> {
  const captured: Record<string, string> = {};
  for (const name of names) {
    if (CAPTURED_HEADER.test(name) || REQUEST_ID_HEADERS.includes(name)) captured[name] = header(name) ?? "";
  }
  return captured;
}

/** Azure states -1 for "no limit", which is no count. */
function count(value: string | null | undefined): number | undefined {
  return value && /^\d{1,15}$/.test(value) ? Number(value) : undefined;
}
