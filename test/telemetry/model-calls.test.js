import { expect, test } from "vitest";
import { observed } from "../support/observed.js";
import { rootsOf } from "../support/otlp.js";

const call = { callId: "c", provider: "acme", model: "big", outcome: "completed", durationMs: 1500 };
const HASH = "sha256:0123456789ab";
const tokens = (counted) =>
  ["input", "output"].map((type) => counted.sum("gen_ai_client_token_usage_sum", { gen_ai_token_type: type }));

test("a model call becomes a span and metrics, with its request id's hash as an exemplar only", async () => {
  const { dispatch, spans, metrics, telemetry } = observed();
  const usage = { input: 900, output: 50, cacheRead: 600, reasoning: 20 };
  const known = { contextTokenBudget: 1000, upstreamRequestIdHash: HASH };
  await dispatch("model_call_started", call);
  await dispatch("model_call_ended", { ...call, ...known, usage, costUsd: 0.25, timeToFirstByteMs: 200 });

  const [span] = rootsOf(spans());
  expect([span.name, rootsOf(spans()).length]).toEqual(["chat big", 1]);
  expect(span.attributes).toMatchObject({ ...known, durationMs: 1500, "gen_ai.usage.cache_read.input_tokens": 600 });
  const counted = await metrics();
  const of = (name) => counted.sum(name, { gen_ai_provider_name: "acme", gen_ai_request_model: "big" });
  expect(tokens(counted)).toEqual([900, 50]);
  expect(of("gen_ai_client_operation_duration_seconds_sum")).toBe(1.5);
  expect(of("gen_ai_client_operation_time_to_first_chunk_seconds_sum")).toBe(0.2);
  expect(of("hookscope_model_context_token_budget")).toBe(1000);
  expect(of("hookscope_model_context_used_ratio_sum")).toBe(0.9);
  expect([of("hookscope_model_cost_usd_total"), of("hookscope_model_reasoning_tokens_total")]).toEqual([0.25, 20]);
  expect(counted.text).not.toContain(HASH);
  expect((await telemetry.scrape({ openMetrics: true })).body).toContain(
    `# {trace_id="${span.traceId}",upstream_request_id_hash="${HASH}"} 1.5`,
  );
});

test("an HTTP error has a class and no first chunk, and an abort is not an error", async () => {
  const { dispatch, metrics, spans } = observed();
  await dispatch("model_call_ended", { ...call, outcome: "error", httpStatus: 429, timeToFirstByteMs: 5 });
  await dispatch("model_call_ended", { ...call, outcome: "error", failureKind: "aborted" });
  const counted = await metrics();
  expect(counted.select("hookscope_model_calls_total").map(({ value }) => value)).toEqual([0, 1, 1]);
  expect(
    counted.select("gen_ai_client_operation_duration_seconds_count").map(({ labels }) => labels.error_type),
  ).toEqual(["429", "aborted"]);
  expect(counted.sum("gen_ai_client_operation_time_to_first_chunk_seconds_count")).toBe(0);
  expect(spans("chat").map(({ failed }) => failed)).toEqual([true, false]);
});

test("missing usage and price are counted as missing, and nonsense is left out", async () => {
  const { dispatch, metrics } = observed();
  await dispatch("model_call_ended", {
    ...call,
    durationMs: Number.NaN,
    usage: { input: -1, output: "7" },
    upstreamRequestIdHash: "x".repeat(200),
  });
  await dispatch("model_call_ended", { ...call, usage: { input: 5 }, costUsd: Number.POSITIVE_INFINITY });
  const counted = await metrics();
  expect(["usage", "price"].map((what) => counted.sum(`hookscope_model_calls_without_${what}_total`))).toEqual([1, 1]);
  expect([tokens(counted), counted.select("hookscope_model_cost_usd_total")]).toEqual([[5, 0], []]);
  expect(counted.text).not.toMatch(/NaN|undefined/);
});

test.each([
  ["no call", []],
  ["neither call", [undefined, undefined]],
  ["one call", [{ input: 100, output: 10, cacheRead: 40 }, undefined]],
  [
    "both calls",
    [
      { input: 100, output: 10, cacheRead: 40 },
      { input: 200, output: 20, cacheRead: 60 },
    ],
  ],
])("an attempt's tokens count once when %s reported its own", async (_, usages) => {
  const { dispatch, metrics } = observed();
  for (let attempt = 0; attempt < 2; attempt++) {
    for (const usage of usages) await dispatch("model_call_ended", { ...call, runId: "r", usage });
    await dispatch("llm_output", { ...call, runId: "r", usage: { input: 200, output: 30, cacheRead: 100 } });
  }
  const counted = await metrics();
  expect([...tokens(counted), counted.sum("hookscope_model_cache_read_tokens_total")]).toEqual([600, 60, 200]);
});

test("an attempt's tokens count once when its calls passed the wrapper without naming their run", async () => {
  const { dispatch, metrics } = observed();
  const usage = { input: 100, output: 10 };
  await dispatch("model_call_ended", { ...call, via: "fetch", usage });
  await dispatch("llm_output", { ...call, runId: "r", usage });
  expect(tokens(await metrics())).toEqual([100, 10]);
});

test("calls that share a callId are told apart by their span ids", async () => {
  const { dispatch, spans, runtime } = observed();
  const ctxs = ["1", "2"].map((digit) => ({
    runId: "r",
    trace: { traceId: "a".repeat(32), spanId: digit.repeat(16) },
  }));
  for (const hook of ["model_call_started", "model_call_ended"])
    for (const ctx of ctxs) await dispatch(hook, call, ctx);
  await runtime.close();
  expect(spans("chat").map(({ attributes }) => attributes["hookscope.outcome"])).toEqual(["completed", "completed"]);
});

test("a budget or a rate limit of almost nothing does not make a ratio infinite", async () => {
  const { dispatch, metrics } = observed();
  const rateLimit = { tokensRemaining: 5, tokensLimit: Number.MIN_VALUE };
  await dispatch("model_call_ended", { ...call, usage: { input: 5 }, contextTokenBudget: Number.MIN_VALUE, rateLimit });
  expect((await metrics()).text).not.toMatch(/ \+Inf$/m);
});
