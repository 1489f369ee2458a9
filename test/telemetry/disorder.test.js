import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { parseEventLine } from "../../src/sidecar/event-line.js";
import { observed } from "../support/observed.js";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

const traceId = "a".repeat(32);
const traceOf = (digit) => ({ traceId, spanId: digit.repeat(16) });
const call = { callId: "c", provider: "p", model: "m" };
const tool = { toolName: "read", toolCallId: "t" };
const usage = { input: 100, output: 10 };
const outcomes = (spans) => spans.map(({ attributes }) => attributes["hookscope.outcome"]).sort();

/** Lines of one run, two seconds apart. */
const inRun = (steps) =>
  steps.map(([hook, event, trace], index) => ({
    [hook === "run_end" ? "signal" : "hook"]: hook,
    event,
    ctx: { runId: "r", trace },
    at: Date.now() + index * 2000,
  }));

async function posted(lines) {
  const { telemetry, spans, metrics } = observed();
  for (const line of lines) telemetry.record([parseEventLine(line, Date.now()).observation]);
  await vi.advanceTimersByTimeAsync(6000);
  return { spans, counted: await metrics() };
}

test("a turn with a retry gives the same spans and numbers in whatever order its lines arrive", () => {
  const turn = inRun([
    ["llm_input", {}],
    ["model_call_started", call, traceOf("1")],
    ["model_call_ended", { ...call, outcome: "error" }, traceOf("1")],
    ["agent_end", { success: false }],
    ["llm_input", {}],
    ["model_call_started", call, traceOf("2")],
    ["model_call_ended", { ...call, outcome: "completed", usage }, traceOf("2")],
    ["before_tool_call", tool],
    ["after_tool_call", tool],
    ["agent_end", { success: true }],
    ["llm_output", { ...call, usage }],
  ]);
  return fc.assert(
    fc.asyncProperty(fc.shuffledSubarray(turn, { minLength: turn.length }), async (lines) => {
      const { spans, counted } = await posted(lines);
      expect({
        spans: ["chat", "execute_tool", "invoke_agent"].map((name) => outcomes(spans(name))),
        tokens: counted.sum("gen_ai_client_token_usage_sum"),
        open: counted.sum("hookscope_in_flight"),
      }).toEqual({ spans: [["completed", "error"], ["completed"], ["completed"]], tokens: 110, open: 0 });
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("an attempt's sum that arrives during the retry's call does not make that call count twice", async () => {
  const [failed, output, started, ...rest] = inRun([
    ["model_call_ended", { ...call, outcome: "error" }, traceOf("1")],
    ["llm_output", call],
    ["model_call_started", call, traceOf("2")],
    ["model_call_ended", { ...call, usage }, traceOf("2")],
    ["llm_output", { ...call, usage }],
  ]);
  const { counted } = await posted([failed, started, output, ...rest]);
  expect(counted.sum("gen_ai_client_token_usage_sum")).toBe(110);
});

test("a run's first hook that arrives after its end signal does not begin another run", async () => {
  const { counted } = await posted(inRun([["before_prompt_build"], ["run_end"]]).reverse());
  expect([counted.sum("hookscope_runs_total"), counted.sum("hookscope_in_flight")]).toEqual([1, 0]);
});

test("lines without a time are in order, however long their dispatches took", async () => {
  const lines = inRun([
    ["model_call_ended", { ...call, outcome: "completed" }],
    ["model_call_ended", { ...call, outcome: "error" }],
  ]).map((line, index) => ({ ...line, at: undefined, durationMs: index * 700.1 }));
  const { spans } = await posted([...lines, { signal: "run_end", ctx: { runId: "r" } }]);
  expect(outcomes(spans("invoke_agent"))).toEqual(["error"]);
});

test("a failure that agent_end reports stands, though the attempt's output follows it", async () => {
  const { spans } = await posted(
    inRun([
      ["agent_end", { success: false }],
      ["llm_output", { lastAssistant: { stopReason: "toolUse" } }],
    ]),
  );
  expect(outcomes(spans("invoke_agent"))).toEqual(["error"]);
});

test("a call whose two hooks carry different span ids is one span", async () => {
  const { spans, counted } = await posted(
    inRun([["model_call_started", call, traceOf("1")], ["model_call_ended", call, traceOf("2")], ["agent_end"]]),
  );
  expect([outcomes(spans("chat")), counted.sum("hookscope_in_flight")]).toEqual([["completed"], 0]);
});

test("calls that share their gateway's span id do not share their own", async () => {
  const lines = inRun(["a", "b"].map((callId) => ["model_call_ended", { ...call, callId }, traceOf("1")]));
  const { spans } = await posted(lines.map((line) => ({ ...line, root: true })));
  expect(spans("chat").map(({ spanId }) => spanId === traceOf("1").spanId)).toEqual([true, false]);
});

test("a call that a gateway dispatches and the proxy carries under another span id counts once", async () => {
  const { dispatch, runtime, metrics } = observed();
  const ended = { ...call, durationMs: 10, outcome: "completed" };
  await dispatch("model_call_ended", { ...ended, via: "proxy", usage }, { trace: traceOf("1") });
  await dispatch("model_call_ended", ended, { runId: "r", trace: traceOf("2") });
  await runtime.close();
  expect((await metrics()).sum("hookscope_model_calls_total")).toBe(1);
});
