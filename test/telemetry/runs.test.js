import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, expect, test, vi } from "vitest";
import { observed, pluginOn } from "../support/observed.js";
import { rootsOf } from "../support/otlp.js";

afterEach(() => vi.useRealTimers());

const call = { callId: "c1", provider: "p", model: "m", durationMs: 1 };
const tool = { toolName: "read", toolCallId: "t1", params: {} };
const TURN = [
  ["before_prompt_build", {}],
  ["model_call_started", call],
  ["model_call_ended", { ...call, outcome: "completed" }],
  ["before_tool_call", tool],
  ["after_tool_call", tool],
  ["agent_end", { success: true }],
];
const traceOf = (digit) => ({ traceId: digit.repeat(32), spanId: digit.repeat(16) });
const outcomes = (spans) => spans.map(({ attributes }) => attributes["hookscope.outcome"]);

async function play(dispatch, steps, ctx) {
  for (const [hook, event] of steps) await dispatch(hook, event, ctx);
}

test("100 interleaved runs give 100 traces with one root each", async () => {
  const { dispatch, runtime, spans } = observed([
    pluginOn("p", "before_tool_call", (_, { runId }) => sleep(runId.slice(4) % 7)),
  ]);
  await Promise.all(
    Array.from({ length: 100 }, (_, index) => play(dispatch, TURN, { runId: `run-${index}`, agentId: "main" })),
  );
  await runtime.close();
  const roots = rootsOf(spans());
  expect(roots.map(({ name, parentSpanId }) => [name, parentSpanId])).toEqual(
    Array(100).fill(["invoke_agent main", undefined]),
  );
  expect(new Set(roots.map(({ traceId }) => traceId)).size).toBe(100);
  for (const { traceId } of roots) {
    const names = spans().flatMap((span) =>
      span.traceId === traceId && !span.name.startsWith("handler") ? span.name : [],
    );
    expect(names.sort()).toEqual(
      ["chat m", "execute_tool read", ...TURN.map(([hook]) => `hook ${hook}`), "invoke_agent main"].sort(),
    );
  }
});

test("a run ends after a few quiet seconds, and a late event still joins its trace", async () => {
  vi.useFakeTimers();
  const { dispatch, spans, metrics } = observed();
  await play(dispatch, TURN, { runId: "r" });
  await vi.advanceTimersByTimeAsync(4000);
  expect(spans("invoke_agent")).toEqual([]);
  await vi.advanceTimersByTimeAsync(60_000);
  await dispatch("message_sent", { runId: "r" });
  const [run] = spans("invoke_agent");
  expect(run.durationMs).toBeLessThan(100);
  expect(spans("hook message_sent")).toMatchObject([{ traceId: run.traceId, parentSpanId: run.spanId }]);
  expect((await metrics()).sum("hookscope_runs_total")).toBe(1);
});

test("a retry belongs to the same run, however long its model call takes, and its outcome counts", async () => {
  vi.useFakeTimers();
  const { dispatch, spans } = observed();
  await play(
    dispatch,
    [
      ["model_call_ended", { ...call, outcome: "error" }],
      ["agent_end", { success: true }],
    ],
    { runId: "r" },
  );
  await vi.advanceTimersByTimeAsync(2000);
  await play(dispatch, TURN.slice(0, 2), { runId: "r" });
  await vi.advanceTimersByTimeAsync(90_000);
  await play(dispatch, TURN.slice(2), { runId: "r" });
  await vi.advanceTimersByTimeAsync(6000);
  expect(outcomes(spans("invoke_agent"))).toEqual(["completed"]);
});

test.each([
  ["error", { outcome: "error" }],
  ["aborted", { outcome: "error", failureKind: "aborted" }],
])("a run is %s when its last model call was, whatever agent_end says", async (outcome, ending) => {
  const { dispatch, runtime, metrics } = observed();
  await play(
    dispatch,
    [
      ["model_call_ended", { ...call, ...ending }],
      ["agent_end", { success: true }],
    ],
    { runId: "r" },
  );
  runtime.signal("run_end", {}, { runId: "r" });
  expect((await metrics()).select("hookscope_runs_total")).toMatchObject([{ labels: { outcome }, value: 1 }]);
});

test("a run that fails before its first hook is counted, once", async () => {
  const { runtime, metrics } = observed();
  for (let signal = 0; signal < 2; signal++) runtime.signal("run_end", { outcome: "error" }, { runId: "r" });
  expect((await metrics()).select("hookscope_runs_total")).toMatchObject([{ labels: { outcome: "error" }, value: 1 }]);
});

test("a run id that is used again after its end signal is another run", async () => {
  const { dispatch, runtime, spans } = observed();
  for (let turn = 0; turn < 3; turn++) {
    await play(dispatch, TURN, { runId: "same" });
    runtime.signal("run_end", {}, { runId: "same" });
  }
  expect(new Set(spans("invoke_agent").map(({ traceId }) => traceId)).size).toBe(3);
});

test("a pause within a retry does not end the run", async () => {
  vi.useFakeTimers();
  const { dispatch, spans } = observed();
  await play(dispatch, [TURN[5], TURN[1], TURN[2]], { runId: "r" });
  await vi.advanceTimersByTimeAsync(60_000);
  expect(spans("invoke_agent")).toEqual([]);
});

test("a tool call counts once, though it ends after it was given up or has no id", async () => {
  vi.useFakeTimers();
  const { dispatch, metrics } = observed([
    pluginOn("guard", "before_tool_call", () => ({ block: true }), { matcher: ["rm"] }),
  ]);
  await play(dispatch, [["before_tool_call", { toolName: "rm" }], ["after_tool_call", { toolName: "rm" }], TURN[3]]);
  await vi.advanceTimersByTimeAsync(31 * 60_000);
  await dispatch(...TURN[4]);
  expect((await metrics()).sum("hookscope_tool_calls_total")).toBe(2);
});

test("a blocked run is over without an agent_end", async () => {
  vi.useFakeTimers();
  const { dispatch, spans } = observed([pluginOn("p", "before_agent_run", () => ({ outcome: "block", reason: "r" }))]);
  await dispatch("before_agent_run", {}, { runId: "r" });
  await vi.advanceTimersByTimeAsync(6000);
  expect(outcomes(spans("invoke_agent"))).toEqual(["blocked"]);
});

test("starts without an end are closed in bounded time and marked incomplete", async () => {
  vi.useFakeTimers();
  const { dispatch, spans, metrics } = observed();
  await play(dispatch, [TURN[1], TURN[3]], { runId: "r" });
  expect((await metrics()).sum("hookscope_in_flight")).toBe(3);
  await vi.advanceTimersByTimeAsync(31 * 60_000);
  expect(outcomes([...spans("chat"), ...spans("execute_tool"), ...spans("invoke_agent")])).toEqual(
    Array(3).fill("incomplete"),
  );
  expect([(await metrics()).sum("hookscope_in_flight"), vi.getTimerCount()]).toEqual([0, 0]);
});

test("a run keeps its first trace id, and links a later one", async () => {
  const { dispatch, runtime, spans } = observed();
  for (const digit of ["1", "2", "2"]) await dispatch("llm_input", {}, { runId: "r", trace: traceOf(digit) });
  await dispatch("message_sending", {}, { trace: traceOf("2") });
  await runtime.close();
  expect(rootsOf(spans())).toMatchObject([
    { traceId: "1".repeat(32), parentSpanId: "1".repeat(16), links: ["2".repeat(32)] },
  ]);
});

test("an event with only a session joins its open run, but the next message does not join a finished one", async () => {
  const { dispatch, spans } = observed();
  await play(dispatch, TURN, { runId: "r", sessionKey: "s" });
  await play(
    dispatch,
    [
      ["message_sending", {}],
      ["message_received", {}],
    ],
    { sessionKey: "s" },
  );
  const { traceId } = spans("chat")[0];
  expect(spans("hook message").map((span) => span.traceId === traceId)).toEqual([true, false]);
});

test("a subagent's run nests in its parent's", async () => {
  const { dispatch, runtime, spans } = observed();
  await dispatch("llm_input", {}, { runId: "parent", sessionKey: "s" });
  await dispatch("subagent_spawned", { runId: "child" }, { requesterSessionKey: "s", childSessionKey: "c" });
  await play(dispatch, TURN, { runId: "child", sessionKey: "c" });
  await runtime.close();
  const [parent, child] = spans("invoke_agent");
  expect(child).toMatchObject({ traceId: parent.traceId, parentSpanId: parent.spanId });
  expect(rootsOf(spans())).toHaveLength(1);
});

test("a blocked tool call counts once and names its blocker, whether or not an after_tool_call follows", async () => {
  const { dispatch, spans, metrics } = observed([pluginOn("guard", "before_tool_call", () => ({ block: true }))]);
  await play(dispatch, [TURN[3], ["after_tool_call", { ...tool, error: "blocked" }]], { runId: "a" });
  await play(dispatch, [TURN[3]], { runId: "b" });
  expect((await metrics()).select("hookscope_tool_calls_total")).toMatchObject([
    { labels: { outcome: "blocked" }, value: 2 },
  ]);
  expect(spans("execute_tool").map(({ attributes }) => attributes["hookscope.plugin"])).toEqual(["guard", "guard"]);
});

test("a slow gate's time is not the tool's", async () => {
  vi.useFakeTimers();
  const { dispatch, spans } = observed([pluginOn("slow", "before_tool_call", () => void vi.advanceTimersByTime(700))]);
  await dispatch(...TURN[3], { runId: "r" });
  vi.advanceTimersByTime(9);
  await dispatch("after_tool_call", { ...tool, durationMs: 709 }, { runId: "r" });
  expect(spans("execute_tool")[0].durationMs).toBeCloseTo(9, 1);
});
