import { beforeEach, expect, test } from "vitest";
import { createSidecar } from "../../src/sidecar/index.js";
import { observed, pluginOn } from "../support/observed.js";
import { rootsOf } from "../support/otlp.js";

let app, seen, spans, metrics, runtime;

beforeEach(() => {
  seen = [];
  ({ spans, metrics, runtime } = observed([pluginOn("local", "message_sent", (event) => seen.push(event))]));
  app = createSidecar({ runtime });
});

async function post(body, headers) {
  const text = Array.isArray(body) ? body.map((line) => JSON.stringify(line)).join("\n") : body;
  const response = await app.request("/v1/events", { method: "POST", body: text, headers });
  return { status: response.status, ...(await response.json()) };
}

const GOOD = '{"hook":"message_sent","event":{},"ctx":{}}';
const dispatches = async () => (await metrics()).sum("hookscope_dispatches_total");

test("a posted event is recorded, and not dispatched again", async () => {
  expect(await post(GOOD)).toEqual({ status: 200, accepted: 1, rejected: [] });
  expect([await dispatches(), spans("hook").length, seen]).toEqual([1, 1, []]);
  expect((await metrics()).select("hookscope_dispatch_duration_seconds_count")).toEqual([]);
});

test("a BOM, CRLF and blank lines are fine, and count as lines", async () => {
  const answer = await post(`\ufeff${GOOD}\r\n\r\n  \r\n\ufeff${GOOD}\r\n[]\r\n`);
  expect(answer).toMatchObject({ accepted: 2, rejected: [{ line: 5 }] });
});

test.each([
  ['{"hook":"message_sent","event":{"content":"secret', "ends before the object does"],
  ['{"hook": secret}', "not valid JSON"],
  ['["secret"]', "not a JSON object but an array"],
  [GOOD + GOOD, "--data-binary"],
  ['{"signal":"run_end","outcome":"error"}', "belongs in event"],
  ['{"event":{}}', "either hook or signal"],
  ['{"hook":"my secret words"}', "hook: expected a name"],
  ['{"hook":"message_sent","event":"secret"}', "event: expected an object"],
  ['{"hook":"message_sent","at":"secret"}', "at: expected milliseconds"],
  ['{"hook":"message_sent","at":1798909228.895}', "not seconds"],
  ['{"hook":"message_sent","durationMs":-1}', "durationMs"],
  ['{"hook":"message_sent","v":2}', "format version 1"],
  ['{"hook":"message_sent","seq":1}', "seq needs a source"],
  ['{"hook":"message_sent","handlers":[{"plugin":"p","outcome":"secret","durationMs":1}]}', "handlers.0.outcome"],
  [`{"hook":"message_sent","event":{"a":${"[".repeat(300)}${"]".repeat(300)}}}`, "nested more than 256 levels"],
])("bad line %# is reported with its number and cause, and its neighbours are kept", async (bad, cause) => {
  const answer = await post([GOOD, bad, GOOD].join("\n"));
  expect(answer).toEqual({ status: 200, accepted: 2, rejected: [{ line: 2, error: expect.stringContaining(cause) }] });
  expect([await dispatches(), answer.rejected[0].error.includes("secret")]).toEqual([2, false]);
});

test("fields that are of no use are named and counted, and an unknown outcome is no success", async () => {
  const event = { outcome: "failed", durationMs: "9", usage: { prompt_tokens: 5 } };
  const answer = await post([
    { hook: "model_call_ended", event, duration_ms: 7 },
    { signal: "run_end", event, ctx: { runId: "r" } },
  ]);
  expect(answer).toMatchObject({ accepted: 2, ignored: ["event.durationMs", "event.usage", "duration_ms"] });
  const { sum } = await metrics();
  expect(sum("hookscope_dropped_total", { kind: "field" })).toBe(3);
  for (const what of ["model_calls", "runs"]) expect(sum(`hookscope_${what}_total`, { outcome: "error" })).toBe(1);
});

test("brackets inside strings are not nesting", async () => {
  expect(await post([{ hook: "message_sent", event: { a: "\\", b: `"${"[".repeat(2000)}` } }])).toMatchObject({
    accepted: 1,
  });
});

test("text in another encoding is named as such", async () => {
  for (const encoding of ["utf16le", "latin1"]) {
    const { rejected } = await post(Buffer.from('{"hook":"message_sent","ctx":{"agentId":"é"}}', encoding));
    expect(rejected[0].error).toContain("not UTF-8");
  }
});

test("input past a limit is refused, with nothing recorded", async () => {
  expect(await post(`${GOOD}\n`.padEnd(32 * 1024 * 1024 + 1))).toEqual({
    status: 413,
    error: expect.stringContaining("32 MiB"),
  });
  expect(await post(GOOD + "\n".repeat(500_001))).toEqual({
    status: 413,
    error: expect.stringContaining("500000 lines"),
  });
  expect(await post(GOOD, { "content-encoding": "gzip" })).toMatchObject({ status: 415 });
  expect((await post(`{"hook":"a","event":{"a":[${"[],".repeat(1e6)}[]]}}`)).rejected[0].error).toContain(
    "2000000 values",
  );
  expect(await dispatches()).toBe(0);
});

test("of very many bad lines, the first thousand are listed and the rest counted", async () => {
  const { accepted, rejected, unlisted } = await post(`${"x\n".repeat(2500)}${GOOD}`);
  expect([accepted, rejected.length, unlisted]).toEqual([1, 1000, 1500]);
});

test("a hook from a newer gateway is recorded without its fields", async () => {
  await post([
    { hook: "before_teleport", event: { model: "hidden", sessionId: "hidden" }, ctx: { agentId: "hidden" } },
  ]);
  expect((await metrics()).sum("hookscope_dispatches_total", { hook: "before_teleport" })).toBe(1);
  expect(spans()).toMatchObject([{ name: "hook before_teleport" }]);
  expect(JSON.stringify(spans())).not.toContain("hidden");
});

test("a resent line counts once, in whatever order batches arrive", async () => {
  const batch = (source, ...seqs) => post(seqs.map((seq) => ({ hook: "message_sent", source, seq })));
  await batch("a", 4, 5);
  await batch("a", 1, 2, 4);
  await batch("b", 1);
  expect(await batch("a", 1, 2, 3, 4, 5, 6)).toMatchObject({ accepted: 6 });
  expect([await dispatches(), (await metrics()).sum("hookscope_event_lines_total", { result: "duplicate" })]).toEqual([
    7, 5,
  ]);
});

test("a line's handlers become spans and metrics at their own times", async () => {
  const at = 1_800_000_000_000;
  const handlers = [
    { plugin: "slow", outcome: "ok", durationMs: 700 },
    { plugin: "crasher", outcome: "error", durationMs: 2, errorType: "TypeError" },
  ];
  await post([
    { hook: "before_tool_call", event: { toolName: "read" }, ctx: { callDepth: 2 }, at, durationMs: 703, handlers },
  ]);
  expect(spans("handler").map(({ name, startAt }) => [name, startAt - at])).toEqual([
    ["handler slow", 0],
    ["handler crasher", 700],
  ]);
  expect(spans("hook")).toMatchObject([
    { failed: true, durationMs: 703, attributes: { callDepth: 2, "hookscope.plugin": "crasher" } },
  ]);
  expect((await metrics()).sum("hookscope_handler_duration_seconds_sum", { plugin: "slow" })).toBe(0.7);
});

test("a gateway that exports no spans gets one real root per turn, from the inbound message on", async () => {
  const trace = { traceId: "c".repeat(32), spanId: "d".repeat(16) };
  const line = (more) => ({ root: true, ctx: { trace }, ...more });
  await post([
    line({ hook: "message_received" }),
    line({ hook: "model_call_ended", event: { runId: "r", model: "m", outcome: "error" } }),
    line({ signal: "model_failover", event: { provider: "p", model: "m", reason: "rate_limit" } }),
    line({ signal: "run_end", event: { outcome: "error" } }),
  ]);
  const counted = await metrics();
  expect(rootsOf(spans())).toMatchObject([
    { name: "invoke_agent", traceId: trace.traceId, parentSpanId: undefined, failed: true },
  ]);
  expect(spans("chat")).toMatchObject([{ spanId: trace.spanId }]);
  expect([
    counted.sum("hookscope_runs_total", { outcome: "error" }),
    counted.sum("hookscope_model_failovers_total"),
  ]).toEqual([1, 1]);
});

test("a run id or a trace that is of no use is named in the answer", async () => {
  const answer = await post([{ hook: "llm_input", event: { runId: 12 }, ctx: { trace: { traceId: "ABC" } } }]);
  expect(answer).toMatchObject({ accepted: 1, ignored: ["event.runId", "ctx.trace"] });
});
