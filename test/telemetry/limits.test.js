import { afterEach, expect, test, vi } from "vitest";
import { HOOK_NAMES } from "../../src/index.js";
import { parseEventLine } from "../../src/sidecar/event-line.js";
import { observed } from "../support/observed.js";

afterEach(() => vi.useRealTimers());

const ended = (model, more) => ({
  provider: "p",
  model,
  outcome: "completed",
  durationMs: 100,
  usage: { input: 10 },
  ...more,
});
const modelsIn = (counted) =>
  new Set(counted.select("hookscope_model_calls_total").map(({ labels }) => labels.gen_ai_request_model));

test("the scrape stays under 2 MB when every label is flooded with long names that keep coming back", async () => {
  const { telemetry, metrics } = observed([], { sdk: {} });
  for (let index = 0; index < 400; index++) {
    const junk = (kind, every = 1) => `${kind}-${Math.floor(index / every)}-"`.padEnd(128, "é");
    const ctx = { agentId: junk("agent"), trigger: `t${index}`, trace: { traceId: "a".repeat(32) } };
    const known = {
      provider: junk("provider", 3),
      contextTokenBudget: 99,
      timeToFirstByteMs: 1,
      costUsd: 1,
      upstreamRequestIdHash: "sha256:0123456789ab",
    };
    for (let repeat = 0; repeat < 20; repeat++) {
      const durationMs = 2 ** repeat;
      const handlers = [{ plugin: junk("plugin", 4), outcome: "blocked", durationMs }];
      const lines = [
        { hook: "model_call_ended", event: ended(junk("model", 2), { ...known, durationMs }) },
        {
          hook: "model_call_ended",
          event: ended(junk("model", 2), { outcome: "error", httpStatus: 400 + (index % 200) }),
        },
        { hook: "after_tool_call", event: { toolName: junk("tool"), durationMs } },
        { hook: HOOK_NAMES[index % 45], handlers, durationMs },
        { hook: `unknown_${index}`, durationMs },
        { signal: "run_end" },
        { signal: "dropped", event: { kind: `k${index}`, reason: `r${index}` } },
      ];
      ctx.runId = `run-${index}-${repeat}`;
      telemetry.record(lines.map((line) => parseEventLine({ ...line, ctx }, Date.now()).observation));
    }
  }
  const bytes = Buffer.byteLength((await telemetry.scrape({ openMetrics: true })).body);
  expect(bytes).toBeGreaterThan(1e6);
  expect(bytes).toBeLessThan(2e6);
  expect((await metrics()).sum("hookscope_handler_duration_seconds_count")).toBe(8000);
});

test("when room is short, idle series are removed, not folded into another, and busy ones stay", async () => {
  vi.useFakeTimers();
  const { dispatch, metrics } = observed([], { sdk: {} });
  await dispatch("model_call_ended", ended("busy"));
  for (let index = 0; index < 200; index++) await dispatch("model_call_ended", ended(`junk-${index}`));
  const other = async () => (await metrics()).sum("hookscope_model_calls_total", { gen_ai_request_model: "other" });
  const before = await other();
  expect((await metrics()).sum("hookscope_dropped_total", { kind: "label_value" })).toBeGreaterThan(0);

  await vi.advanceTimersByTimeAsync(11 * 60_000);
  for (const model of ["busy", "new"]) await dispatch("model_call_ended", ended(model));
  expect(modelsIn(await metrics())).toEqual(new Set(["busy", "other", "new"]));
  expect(await other()).toBe(before);
});

test("quotes, commas and backslashes in names stay text, and do not merge two series", async () => {
  const { dispatch, metrics } = observed();
  const pairs = [
    ["x,b:y", "z"],
    ["x", "y,b:z"],
    ['a"} 1', "\\n"],
  ];
  for (const [provider, model] of pairs) await dispatch("model_call_ended", ended(model, { provider }));
  const completed = (await metrics()).select("hookscope_model_calls_total", { outcome: "completed" });
  expect(completed.map(({ labels }) => [labels.gen_ai_provider_name, labels.gen_ai_request_model])).toEqual(pairs);
});

function posting() {
  const { telemetry, metrics } = observed([], { sdk: {} });
  const known = { timeToFirstByteMs: 5, contextTokenBudget: 1000, costUsd: 1, usage: { input: 5, output: 5 } };
  const lineOf = (model, index) => ({
    hook: "model_call_ended",
    event: ended(model, { ...known, runId: `r${index}` }),
  });
  const post = (count, nameOf) =>
    telemetry.record(
      Array.from({ length: count }, (_, index) => parseEventLine(lineOf(nameOf(index), index), Date.now()).observation),
    );
  return { post, metrics };
}

test.each([
  ["never repeat", (index) => `junk-${index}`, 2],
  ["come round again and again", (index) => `junk-${index % 150}`, 2],
  ["each come twice", (index) => `junk-${Math.floor(index / 2)}`, 3],
  ["each come twenty times", (index) => `junk-${Math.floor(index / 20)}`, 33],
])("after junk names that %s, a real model posted in one batch gets its own series", async (_, junk, calls) => {
  const { post, metrics } = posting();
  post(9000, junk);
  await metrics();
  post(calls, () => "real");
  const counted = await metrics();
  const own = ["hookscope_model_calls_total", "gen_ai_client_operation_duration_seconds_count"].map((name) =>
    counted.sum(name, { gen_ai_request_model: "real" }),
  );
  expect([...own, counted.sum("hookscope_model_calls_total")]).toEqual([1, 1, 9000 + calls]);
});

test("a real model gets its own label while a flood goes on", async () => {
  const { post, metrics } = posting();
  post(3000, (index) => (index % 200 === 199 ? "real" : `junk-${index}`));
  expect(modelsIn(await metrics())).toContain("real");
});
