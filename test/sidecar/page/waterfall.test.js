import fc from "fast-check";
import { expect, test } from "vitest";
import { hook, livePage, modelCall, runLines, toolCall } from "../../support/page.js";

const outline = ({ rows }) =>
  rows.filter(({ idle }) => !idle).map(({ depth, kind, label }) => `${"  ".repeat(depth)}${kind} ${label}`);
const sentences = ({ findings }) => findings.map(({ level, subject, text }) => `${level}: ${subject} ${text}`);

async function waterfallOf(steps, options) {
  const page = livePage();
  await page.post(runLines("run-1", steps, options));
  page.runtime.telemetry.flush();
  return page.find("run-1");
}

test("a slow plugin is named, with its share of the turn, and idle hooks are folded away", async () => {
  const trace = await waterfallOf([
    hook("before_model_resolve"),
    hook("before_prompt_build", [
      ["quick", 2],
      ["recall", 1498],
    ]),
    modelCall(400),
    toolCall("read", 100),
  ]);
  expect(sentences(trace)).toEqual(["slow: recall took 1.50 s in before_prompt_build, 75% of the time"]);
  expect(outline(trace)).toEqual([
    "run main",
    "  hook before_prompt_build",
    "    handler recall",
    "  model large",
    "  tool read",
  ]);
  expect(trace.rows.filter(({ level }) => level)).toMatchObject([{ label: "recall", offsetMs: 2, durationMs: 1498 }]);
  expect(trace.sharesMs).toEqual({ handler: 1500, approval: 0, model: 400, tool: 100, other: 0 });
});

test("of an observer's time, only what held the event loop is the plugins' share", async () => {
  const trace = await waterfallOf([hook("message_received", [["index", 800, "ok", 600]]), modelCall(400)]);
  expect(trace.sharesMs).toEqual({ handler: 600, approval: 0, model: 400, tool: 0, other: 200 });
});

const exec = { toolName: "exec", toolCallId: "t1" };
const signal = (name, event) => (at) => ({ takesMs: 0, lines: [{ signal: name, event, at }] });
const decided = (outcome) => (at) => ({ takesMs: 0, lines: [{ hook: "message_sending", outcome, at }] });

test.each([
  [
    "a block",
    [hook("before_tool_call", [["guard", 1, "blocked"]], exec)],
    ["blocked: guard blocked exec in before_tool_call"],
  ],
  [
    "a gate that fails closed",
    [hook("before_tool_call", [["guard", 1, "error"]], exec)],
    ["failed: guard crashed in before_tool_call, which blocked exec"],
  ],
  [
    "a timeout, once",
    [hook("before_prompt_build", [["web", 3000, "timeout"]])],
    ["failed: web timed out after 3.00 s in before_prompt_build"],
  ],
  [
    "many calls that are slow only together",
    Array(10).fill(hook("before_message_write", [["redact", 100]])),
    ["slow: redact took 1.00 s over 10 calls in before_message_write, 100% of the time"],
  ],
  [
    "a slow observer, without blame",
    [hook("agent_end", [["export", 900]])],
    ["note: export took 900 ms in agent_end, which nothing waits for"],
  ],
  [
    "an observer that holds the event loop",
    [hook("message_received", [["index", 800, "ok", 600]]), modelCall(400)],
    ["slow: index held the event loop for 600 ms in message_received, 50% of the time"],
  ],
  [
    "a block by a handler that the gateway does not show",
    [decided("blocked")],
    ["blocked: message_sending was blocked"],
  ],
  [
    "a denied approval",
    [hook("before_prompt_build"), signal("approval", { plugin: "guard", toolName: "exec", resolution: "deny" })],
    ["blocked: guard asked to approve exec: denied after 0.0 ms"],
  ],
  [
    "a model error, before the failover and the full context after it",
    [
      modelCall(50, { outcome: "error", httpStatus: 429 }),
      signal("model_failover", { model: "large", toModel: "small", reason: "rate_limit" }),
      modelCall(50, { model: "small", usage: { input: 95 }, contextTokenBudget: 100 }),
    ],
    [
      "failed: large failed (429)",
      "note: large was replaced: failover to small (rate_limit)",
      "note: small had 95% of its context in use",
    ],
  ],
  ["nothing in a healthy turn", [hook("before_prompt_build", [["recall", 40, "modified"]]), modelCall(900)], []],
])("the findings report %s", async (_, steps, expected) => {
  expect(sentences(await waterfallOf(steps))).toEqual(expected);
});

test("a run shows while it is in progress, with the call that it is waiting for", async () => {
  const page = livePage();
  const lines = runLines("run-1", [toolCall("read", 100), modelCall(5000)]);
  await page.post(lines.slice(0, 3));
  const during = await page.find("run-1");
  expect(outline(during)).toEqual(["run run-1", "  tool read", "  model large"]);
  expect(during.outcome).toBe("running");
  expect(during.durationMs).toBeGreaterThanOrEqual(60_000);

  await page.post(lines.slice(3));
  page.runtime.telemetry.flush();
  const after = await page.find("run-1");
  expect(outline(after)).toEqual(["run main", "  tool read", "  model large"]);
  expect(after).toMatchObject({ outcome: "completed", durationMs: 5100, modelCalls: 1, toolCalls: 1 });
});

test("a run whose end never came stops counting as in progress", async () => {
  const page = livePage();
  await page.post(runLines("run-1", [toolCall("read", 100)], { outcome: "running", at: Date.now() - 3_600_000 }));
  expect(await page.find("run-1")).toMatchObject({ outcome: "incomplete", durationMs: 100 });
});

test("a proxied call that has no run is listed from its start", async () => {
  const { runtime, find } = livePage();
  const call = { callId: "c1", provider: "acme", model: "large", via: "proxy" };
  let trace;
  await runtime.dispatch("model_call_started", call, {}, (ids) => {
    trace = ids;
  });
  expect(await find()).toMatchObject({ kind: "model", title: "large", outcome: "running" });
  await runtime.dispatch(
    "model_call_ended",
    { ...call, durationMs: 20, outcome: "completed", costUsd: 0.5 },
    { trace },
  );
  expect(await find()).toMatchObject({
    kind: "model",
    title: "large",
    outcome: "completed",
    modelCalls: 1,
    costUsd: 0.5,
  });
});

test("a subagent nests in its parent, which is in progress until its own end", async () => {
  const { runtime, find, overview } = livePage();
  const parent = { runId: "parent", agentId: "main", sessionKey: "p" };
  const child = { runId: "child", agentId: "helper", sessionKey: "c", requesterSessionKey: "p" };
  for (const ctx of [parent, child]) await runtime.dispatch("before_model_resolve", { prompt: "" }, ctx);
  runtime.signal("run_end", {}, child);
  expect((await find("child")).outcome).toBe("running");
  runtime.signal("run_end", {}, parent);
  const runs = (await find("child")).rows.filter(({ kind }) => kind === "run");
  expect(runs).toMatchObject([
    { label: "main", depth: 0 },
    { label: "helper", depth: 1 },
  ]);
  expect((await overview()).traces).toMatchObject([{ title: "main", outcome: "completed" }]);
});

test("a very long run keeps its late failure and its end, and says how much is left out", async () => {
  const trace = await waterfallOf([
    ...Array(2000).fill(toolCall("read", 5)),
    hook("before_tool_call", [["guard", 1, "blocked"]], exec),
  ]);
  expect(trace.outcome).toBe("completed");
  expect(sentences(trace)).toEqual(["blocked: guard blocked exec in before_tool_call"]);
  expect(trace.rows.length).toBeLessThanOrEqual(2000);
  expect(trace.rows.length + trace.omittedSpans).toBe(2000 * 3 + 3 + 1);
});

test("whatever ids and order a gateway sends, every span is one row and the shares add up", async () => {
  const spanId = fc.constantFrom("1", "2", "3").map((digit) => digit.repeat(16));
  const line = fc.record({
    hook: fc.constantFrom("model_call_started", "model_call_ended", "before_tool_call", "after_tool_call", "agent_end"),
    at: fc.integer({ min: 10_000, max: 20_000 }),
    root: fc.boolean(),
    handlers: fc.array(
      fc.record({
        plugin: fc.constant("p"),
        outcome: fc.constantFrom("ok", "blocked", "error"),
        durationMs: fc.nat(900),
      }),
      { maxLength: 2 },
    ),
    event: fc.record({
      callId: fc.constantFrom("a", "b"),
      toolCallId: fc.constantFrom("a", "b"),
      durationMs: fc.nat(900),
    }),
    ctx: fc.record({
      runId: fc.constantFrom("r1", "r2", undefined),
      trace: fc.record({ traceId: fc.constant("a".repeat(32)), spanId, parentSpanId: spanId }),
    }),
  });
  const property = fc.asyncProperty(fc.array(line, { minLength: 1, maxLength: 20 }), async (lines) => {
    const page = livePage();
    const spans = [];
    page.runtime.telemetry.onSpan((span) => spans.push(span));
    await page.post(lines);
    page.runtime.telemetry.flush();
    const { traceId, rows, sharesMs, durationMs } = await page.find();
    const arrived = rows.filter((row) => !row.spanId.includes("-")).map((row) => row.spanId);
    expect(arrived.sort()).toEqual(spans.flatMap((span) => (span.traceId === traceId ? span.spanId : [])).sort());
    expect(Object.values(sharesMs).reduce((sum, ms) => sum + ms)).toBeCloseTo(durationMs);
  });
  await fc.assert(property, { seed: 6, numRuns: 150 });
});
