import { hash } from "node:crypto";
import type { RateLimit } from "../hooks/fields.js";

/** Reads one header by its lower-case name. */
export type HeaderReader = (name: string) => string | null | undefined;

/** In order of preference: OpenAI and most compatible hosts, Anthropic, Azure, Bedrock, Mistral. */
const REQUEST_ID_HEADERS = [
  "x-request-id",
  "request-id",
  "apim-request-id",
  "x-amzn-requestid",
  "mistral-correlation-id",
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

export function rateLimitOf(header: HeaderReader): RateLimit | undefined {
  const requestsRemaining = count(
    header("x-ratelimit-remaining-requests") ?? header("anthropic-ratelimit-requests-remaining"),
  );
  // Anthropic's `tokens` is whichever limit is tightest. Its 429s state only the input one.
  const tokensRemaining = count(
    header("x-ratelimit-remaining-tokens") ??
      header("anthropic-ratelimit-tokens-remaining") ??
      header("anthropic-ratelimit-input-tokens-remaining"),
  );
  if (requestsRemaining === undefined && tokensRemaining === undefined) return undefined;
  return {
    requestsRemaining,
    requestsLimit: count(header("x-ratelimit-limit-requests") ?? header("anthropic-ratelimit-requests-limit")),
    tokensRemaining,
    tokensLimit: count(
      header("x-ratelimit-limit-tokens") ??
        header("anthropic-ratelimit-tokens-limit") ??
        header("anthropic-ratelimit-input-tokens-limit"),
    ),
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
