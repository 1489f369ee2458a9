import fc from "fast-check";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { parseEventLine } from "../../src/sidecar/event-line.js";
import { observed } from "../support/observed.js";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

const traceId = "a".repeat(32);
const spanIdOf = (call) => String(call).padStart(16, "b");
const HASH = "sha256:0123456789ab";

function bothWaysIn() {
  const { dispatch, telemetry, ...rest } = observed();
  const post = (line) => telemetry.record([parseEventLine(line, Date.now()).observation]);
  let calls = 0;
  // A call without a number has no trace ids.
  const gateway = (call, event, hook = "model_call_ended") =>
    post({
      hook,
      event: {
        runId: "r",
        callId: "c",
        provider: "my-openai",
        model: "m",
        outcome: "completed",
        durationMs: 10,
        contextTokenBudget: 1000,
        ...event,
      },
      ctx: call && { trace: { traceId, spanId: spanIdOf(call) } },
    });
  function wireStart(call, runId) {
    const started = {
      callId: `wire-${calls++}`,
      via: "proxy",
      provider: "openai",
      model: "m",
      contextTokenBudget: 9000,
    };
    const ctx = { runId, traceparent: call && `00-${traceId}-${spanIdOf(call)}-01` };
    dispatch("model_call_started", started, ctx);
    const ended = {
      outcome: "completed",
      durationMs: 9,
      httpStatus: 200,
      upstreamRequestIdHash: HASH,
      usage: { input: 500, output: 5 },
    };
    return (event) => dispatch("model_call_ended", { ...started, ...ended, ...event }, ctx);
  }
  async function totals() {
    await vi.advanceTimersByTimeAsync(10_000);
    const counted = await rest.metrics();
    return {
      calls: counted.sum("hookscope_model_calls_total"),
      input: counted.sum("gen_ai_client_token_usage_sum", { gen_ai_token_type: "input" }),
    };
  }
  return { ...rest, post, gateway, wireStart, wire: (call, event) => wireStart(call)(event), totals };
}

test.each(["gateway", "wire"])(
  "one call counts once when the %s reports first, with the best of each report",
  async (first) => {
    const { gateway, wire, totals, spans } = bothWaysIn();
    const reports = [() => gateway(1, { usage: { input: 1 } }), () => wire(1)];
    for (const report of first === "gateway" ? reports : reports.reverse()) report();
    expect(await totals()).toEqual({ calls: 1, input: 500 });
    const best = {
      "gen_ai.provider.name": "my-openai",
      contextTokenBudget: 1000,
      "http.response.status_code": 200,
      upstreamRequestIdHash: HASH,
    };
    expect(spans("chat")).toMatchObject([{ attributes: best }]);
  },
);

test("with a gateway attached, a scrape between the two reports waits for the second", async () => {
  const { post, gateway, wire, metrics } = bothWaysIn();
  post({ signal: "source_status", event: { kind: "openclaw" } });
  wire(1);
  expect((await metrics()).sum("hookscope_model_calls_total")).toBe(0);
  gateway(1);
  expect((await metrics()).sum("hookscope_model_calls_total", { gen_ai_provider_name: "my-openai" })).toBe(1);
});

test("two proxied calls with one traceparent stay two", async () => {
  const { gateway, wire, totals, metrics } = bothWaysIn();
  wire(1, { outcome: "error", httpStatus: 500, usage: undefined });
  wire(1);
  gateway(1);
  expect(await totals()).toEqual({ calls: 2, input: 500 });
  expect((await metrics()).sum("hookscope_model_calls_total", { outcome: "error" })).toBe(1);
});

test("where the ids differ, model and time match a call, and that is counted", async () => {
  const { gateway, wire, totals, metrics } = bothWaysIn();
  wire(1);
  gateway(2, { model: "another" });
  gateway(3, { durationMs: 60_000 });
  gateway(4);
  expect(await totals()).toEqual({ calls: 3, input: 500 });
  expect((await metrics()).select("hookscope_model_calls_joined_total")).toMatchObject([
    { labels: { by: "time" }, value: 1 },
  ]);
});

describe.each(["gateway", "wire", "wire, and a scrape"])("with no traceparent, and first the %s", (first) => {
  const SAME_USAGE = { usage: { input: 500, output: 5 } };

  async function report(event, wireRunId) {
    const ways = bothWaysIn();
    const steps = [ways.wireStart(undefined, wireRunId), () => ways.gateway(undefined, event)];
    if (first === "gateway") steps.reverse();
    if (first.endsWith("scrape")) steps.splice(1, 0, ways.metrics);
    ways.post({ signal: "source_status", event: { kind: "custom" } });
    for (const step of steps) await step();
    return ways;
  }

  test.each([
    ["usage", SAME_USAGE],
    ["usage, outside any run", { ...SAME_USAGE, runId: undefined }],
    ["request id", { upstreamRequestIdHash: HASH }],
    ["request id, under another model name", { upstreamRequestIdHash: HASH, model: "alias" }],
    ["run", {}, "r"],
  ])("reports with the same %s count once", async (_, event, wireRunId) => {
    const { totals } = await report(event, wireRunId);
    expect(await totals()).toEqual({ calls: 1, input: 500 });
  });

  test.each([
    ["nothing but model and time in common", {}, 500],
    ["different output", { usage: { input: 500, output: 6 } }, 1000],
    ["different input", { usage: { input: 100, output: 5 } }, 600],
    ["different request ids", { ...SAME_USAGE, upstreamRequestIdHash: "sha256:ba9876543210" }, 1000],
    ["different runs", SAME_USAGE, 1000, "another"],
    ["different times", { usage: { input: 500, output: 6 }, durationMs: 60_000 }, 1000, "r"],
  ])("reports with %s stay two", async (_, event, input, wireRunId) => {
    const { totals } = await report(event, wireRunId);
    expect(await totals()).toEqual({ calls: 2, input });
  });

  test.each(["r", undefined])("the gateway's trace (run %s) and the proxy's both show the call", async (runId) => {
    const { totals, spans } = await report({ ...SAME_USAGE, runId });
    await totals();
    const traceIds = spans("chat").map((span) => span.traceId);
    expect([traceIds.length, new Set(traceIds).size]).toEqual([2, 2]);
    expect(spans("chat").filter(({ attributes }) => attributes["hookscope.duplicate"])).toHaveLength(1);
  });
});

test.each([
  [3000, { usage: { input: 500, output: 5 } }, 1],
  [3000, { usage: { input: 500, output: 5 }, durationMs: 2500 }, 2],
  [40_000, { usage: { input: 500, output: 5 } }, 2],
  [40_000, { upstreamRequestIdHash: HASH }, 1],
])("an untraced call posted %i ms late with %j counts %i times", async (lateMs, event, calls) => {
  const { gateway, wire, totals } = bothWaysIn();
  wire(undefined);
  await vi.advanceTimersByTimeAsync(lateMs);
  gateway(undefined, event);
  expect(await totals()).toEqual({ calls, input: calls * 500 });
});

test.each([
  ["cached tokens and reasoning", { input: 100, output: 2 }],
  ["a provider's own tool results", { input: 450, output: 5 }],
])("where the ids differ, a gateway that leaves out %s is still matched", async (_, usage) => {
  const { gateway, wire, totals } = bothWaysIn();
  wire(1, { usage: { input: 500, cacheRead: 400, output: 5, reasoning: 3 } });
  gateway(2, { usage });
  expect(await totals()).toEqual({ calls: 1, input: 500 });
});

describe.each([
  ["other tokens", { usage: { input: 5000, output: 77 } }, 5500],
  ["an HTTP error", { outcome: "error", httpStatus: 429, usage: undefined }, 500],
  ["another run", { runId: "another" }, 1000],
])("another client's traced call at the same time, with %s,", (_, event, input) => {
  const usage = { input: 500, output: 5 };

  test("does not swallow a call that went past the proxy", async () => {
    const { gateway, wire, totals } = bothWaysIn();
    wire(9, event);
    gateway(1, { usage });
    expect(await totals()).toEqual({ calls: 2, input });
  });

  test("does not take the place of the gateway's own", async () => {
    const { gateway, wire, totals, spans } = bothWaysIn();
    wire(undefined, { upstreamRequestIdHash: "sha256:aaaaaaaaaaaa" });
    wire(9, event);
    gateway(undefined, { usage });
    expect(await totals()).toEqual({ calls: 2, input });
    const inRun = spans("chat").filter(({ attributes }) => attributes["hookscope.run_id"] === "r");
    expect(inRun).toMatchObject([{ attributes: { upstreamRequestIdHash: "sha256:aaaaaaaaaaaa" } }]);
  });
});

test("of two calls that fit, the one with more evidence is joined, not the nearer one", async () => {
  const { gateway, wire, wireStart, totals, spans } = bothWaysIn();
  wireStart(undefined, "r")({ usage: { input: 7 } });
  await vi.advanceTimersByTimeAsync(500);
  wire(9);
  gateway(undefined);
  expect(await totals()).toEqual({ calls: 2, input: 507 });
  const inRun = spans("chat").filter(({ attributes }) => attributes["hookscope.run_id"] === "r");
  expect(inRun).toMatchObject([{ attributes: { "gen_ai.usage.input_tokens": 7 } }]);
});

test("a gateway's timeout is not turned into an abort by the connection that it closed", async () => {
  const { gateway, wire, metrics } = bothWaysIn();
  wire(1, { outcome: "error", failureKind: "aborted" });
  gateway(1, { outcome: "error", failureKind: "timeout" });
  expect((await metrics()).sum("gen_ai_client_operation_duration_seconds_count", { error_type: "timeout" })).toBe(1);
});

test("in any order, with scrapes and pauses between, each call and its tokens count once", () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(fc.nat(), { minLength: 40, maxLength: 40 }),
      fc.boolean(),
      async (choices, gatewayHasUsage) => {
        const { post, gateway, wireStart, totals, metrics } = bothWaysIn();
        const usage = gatewayHasUsage ? { input: 500, output: 5 } : undefined;
        const calls = [1, 2, 3];
        const posted = calls.flatMap((call) => [
          () => gateway(call, {}, "model_call_started"),
          () => gateway(call, { usage }),
        ]);
        posted.push(() =>
          post({
            hook: "llm_output",
            event: { runId: "r", provider: "my-openai", model: "m", usage: { input: 1500, output: 15 } },
          }),
        );
        const noise = [metrics, () => vi.advanceTimersByTimeAsync(6000), metrics];
        const queues = [posted, noise, ...calls.map((call) => [wireStart(call)])];
        for (const choice of choices) await queues[choice % queues.length].shift()?.();
        for (const step of queues.flat()) await step();
        expect(await totals()).toEqual({ calls: 3, input: 1500 });
      },
    ),
    { seed: 5, numRuns: 60 },
  ));
