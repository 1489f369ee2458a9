import type { Fields } from "../hooks/fields.js";
import type { Metrics } from "./metrics/index.js";

const UNKNOWN = "unknown";
const OUTCOMES = ["completed", "error", "aborted"] as const;

export const operationOf = ({ api }: Fields): string => (String(api).includes("embeddings") ? "embeddings" : "chat");

export function outcomeOfCall({ failureKind, outcome, httpStatus = 200 }: Fields): (typeof OUTCOMES)[number] {
  if (failureKind === "aborted" || outcome === "aborted") return "aborted";
  return outcome === "error" || (!outcome && (failureKind || httpStatus >= 400)) ? "error" : "completed";
}

export function errorTypeOfCall(fields: Fields): string | undefined {
  const outcome = outcomeOfCall(fields);
  if (outcome !== "error") return outcome === "aborted" ? outcome : undefined;
  const { errorType, failureKind, httpStatus = 200 } = fields;
  return errorType ?? failureKind ?? (httpStatus >= 400 ? String(httpStatus) : "_OTHER");
}

/** Gateways time the first byte of an HTTP error too, which is no chunk of a reply. */
export function firstChunkSeconds(fields: Fields): number | undefined {
  const { timeToFirstByteMs, stream } = fields;
  const streamed = timeToFirstByteMs !== undefined && stream !== false && outcomeOfCall(fields) === "completed";
  return streamed ? timeToFirstByteMs / 1000 : undefined;
}

export function countUsage(metrics: Metrics, fields: Fields, agent = UNKNOWN): void {
  const { provider = UNKNOWN, model = UNKNOWN, usage, costUsd, contextTokenBudget = 0 } = fields;
  if (costUsd !== undefined) metrics.cost.at(provider, model, agent).add(costUsd);
  if (!usage) return;
  if (costUsd === undefined) metrics.callsWithoutPrice.at(provider, model).add();
  const { input, output, cacheRead, cacheWrite, reasoning } = usage;
  const operation = operationOf(fields);
  if (input !== undefined) metrics.tokens.at(operation, provider, model, "input").observe(input);
  if (output !== undefined) metrics.tokens.at(operation, provider, model, "output").observe(output);
  if (cacheRead !== undefined) metrics.cacheReadTokens.at(provider, model, agent).add(cacheRead);
  if (cacheWrite !== undefined) metrics.cacheWriteTokens.at(provider, model, agent).add(cacheWrite);
  if (reasoning !== undefined) metrics.reasoningTokens.at(provider, model, agent).add(reasoning);
  // A budget below one token could make the ratio infinite, and with it the histogram's sum for good.
  if (input !== undefined && contextTokenBudget >= 1)
    metrics.contextUsed.at(provider, model).observe(input / contextTokenBudget);
}

/** All of a call but its usage. */
export function countCall(metrics: Metrics, fields: Fields, trace?: { trace_id: string }): void {
  const { provider = UNKNOWN, model = UNKNOWN, durationMs, contextTokenBudget, rateLimit } = fields;
  const operation = operationOf(fields);
  const outcome = outcomeOfCall(fields);
  // All three series exist from the first call on, or `rate` would miss a model's first error.
  for (const each of OUTCOMES) metrics.modelCalls.at(provider, model, each).add(each === outcome ? 1 : 0);
  if (durationMs !== undefined) {
    const hash = fields.upstreamRequestIdHash;
    const exemplar = trace && hash ? { ...trace, upstream_request_id_hash: hash } : trace;
    metrics.modelDuration
      .at(operation, provider, model, errorTypeOfCall(fields) ?? "")
      .observe(durationMs / 1000, exemplar);
  }
  const firstChunk = firstChunkSeconds(fields);
  if (firstChunk !== undefined) metrics.firstChunk.at(operation, provider, model).observe(firstChunk, trace);
  if (contextTokenBudget) metrics.contextBudget.at(provider, model).set(contextTokenBudget);
  if (!fields.usage && outcome === "completed") metrics.callsWithoutUsage.at(provider, model).add();

  const headroom = (resource: string, remaining?: number, limit = 0) => {
    if (remaining !== undefined && limit >= 1)
      metrics.rateLimitHeadroom.at(provider, model, resource).set(remaining / limit);
  };
  headroom("requests", rateLimit?.requestsRemaining, rateLimit?.requestsLimit);
  headroom("tokens", rateLimit?.tokensRemaining, rateLimit?.tokensLimit);
}
