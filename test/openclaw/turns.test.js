import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { fakeGateway, names, TRACE_ID, traceAt } from "../support/openclaw/fake-gateway.js";

const SESSION = { sessionKey: "agent:main:one" };
const ends = (lines) => lines.filter(({ signal }) => signal === "run_end");
const lifecycle = (gateway, data) => gateway.inTrace(() => gateway.agentEvent("lifecycle", data, SESSION));

test.each([
  ["an answer", [{ phase: "end", stopReason: "stop" }], "completed"],
  ["a failed attempt and then an answer", [{ phase: "error" }, { phase: "start" }, { phase: "end" }], "completed"],
  ["every model failing", [{ phase: "error", executionSettled: true }], "error"],
  ["an end with no answer", [{ phase: "end", livenessState: "abandoned" }], "error"],
  ["a timeout", [{ phase: "end", aborted: true, stopReason: "timeout" }], "error"],
  [
    "an abort and its error",
    [
      { phase: "end", aborted: true },
      { phase: "error", executionSettled: true },
    ],
    "aborted",
  ],
])("after %s a run ends once", async (_, events, outcome) => {
  const gateway = await fakeGateway();
  for (const data of [{ phase: "start" }, ...events]) {
    lifecycle(gateway, data);
    await gateway.tick(data.aborted ? 0 : 5000);
  }
  lifecycle(gateway, events.at(-1));
  expect(await gateway.sent()).toMatchObject([
    { signal: "run_end", event: { outcome }, ctx: { runId: "run-1", trace: { traceId: TRACE_ID } } },
  ]);
});

test("a run that a plugin refused ends as blocked", async () => {
  const gateway = await fakeGateway();
  gateway.on("bouncer", "before_agent_run", () => ({ outcome: "block", reason: "no" }));
  await gateway.runner.runBeforeAgentRun({}, { runId: "run-1" });
  lifecycle(gateway, { phase: "error", executionSettled: true });
  expect(ends(await gateway.sent())).toMatchObject([{ event: { outcome: "blocked" } }]);
});

test("a compaction, whose end the gateway does not announce, ends after its last model call", async () => {
  const gateway = await fakeGateway();
  for (const span of [2, 3]) {
    const call = [{ runId: "s1:compaction:cmp-1" }, { trace: traceAt(span) }];
    await gateway.runner.runModelCallStarted(...call);
    await gateway.tick(5000);
    await gateway.runner.runModelCallEnded(...call);
  }
  const lines = await gateway.sent();
  expect(ends(lines)).toEqual([lines.at(-1)]);
  expect(lines.at(-1).ctx).toMatchObject({ runId: "s1:compaction:cmp-1", trigger: "compaction" });
});

test("a run's end waits for a slow delivery hook, and includes its time", async () => {
  const gateway = await fakeGateway();
  let finish;
  gateway.on("sloth", "message_sending", () => new Promise((resolve) => (finish = resolve)));
  lifecycle(gateway, { phase: "end" });
  const sending = gateway.inTrace(() => gateway.runner.runMessageSending({}, {}));
  await gateway.tick(10_000);
  await sleep(20);
  finish();
  await sending;
  await gateway.until((lines) => ends(lines).length > 0);
  const [delivery, end] = await gateway.sent();
  expect(names([delivery, end])).toEqual(["message_sending", "run_end"]);
  expect(end.at).toBeGreaterThanOrEqual(delivery.at + 15);
});

test("a message that no run answers ends its turn, and one that a run answers does not", async () => {
  const gateway = await fakeGateway();
  const receive = () => gateway.inTrace(() => gateway.runner.runMessageReceived({}, SESSION));
  const processed = () =>
    gateway.emit({ type: "message.processed", trace: traceAt(1), ...SESSION }, { internal: true });
  await receive();
  processed();
  await gateway.tick(2000);
  await receive();
  lifecycle(gateway, { phase: "start" });
  processed();
  const found = ends(await gateway.sent());
  expect(found).toMatchObject([{ event: { outcome: "claimed" }, ctx: { trace: { traceId: TRACE_ID } } }]);
  expect(found[0].ctx.sessionKey).toBeUndefined();
});

test.each([
  ["before any hook names its run", undefined, TRACE_ID],
  ["after a hook has named its run", "run-1", "run-1"],
])("a message that fails %s ends as a run with an id, so that it is counted", async (_, runId, expected) => {
  const gateway = await fakeGateway();
  await gateway.inTrace(() => gateway.runner.runMessageReceived({}, SESSION));
  await gateway.inTrace(() => gateway.runner.runBeforeAgentReply({}, { runId }));
  gateway.emit({ type: "message.processed", outcome: "error", trace: traceAt(1) }, { internal: true });
  expect(ends(await gateway.sent())).toMatchObject([{ event: { outcome: "error" }, ctx: { runId: expected } }]);
});

test("a turn that is aborted before its run begins ends once, in the trace of its message", async () => {
  const gateway = await fakeGateway();
  await gateway.inTrace(() => gateway.runner.runMessageReceived({}, SESSION));
  gateway.agentEvent("lifecycle", { phase: "end", aborted: true }, SESSION);
  gateway.emit({ type: "message.processed", outcome: "skipped", trace: traceAt(1) }, { internal: true });
  expect(ends(await gateway.sent())).toMatchObject([
    { event: { outcome: "aborted" }, ctx: { runId: "run-1", trace: { traceId: TRACE_ID } } },
  ]);
});

test.each([
  ["message_received", (runner) => runner.runMessageReceived({}, SESSION)],
  ["before_agent_reply", (runner) => runner.runBeforeAgentReply({}, { runId: "run-1" })],
])("what a request does before its turn follows the %s that opens the turn", async (opener, open) => {
  const gateway = await fakeGateway();
  await gateway.inTrace(() => gateway.runner.runSessionStart({}, SESSION));
  gateway.inTrace(() => gateway.runner.runBeforeMessageWrite({}, SESSION));
  await gateway.inTrace(() => gateway.runner.runBeforeCompaction({}, SESSION));
  await gateway.tick(1000);
  await gateway.inTrace(() => open(gateway.runner));
  expect(names(await gateway.sent())).toEqual([opener, "session_start", "before_message_write", "before_compaction"]);
});

test("a session's start that no turn follows is reported all the same", async () => {
  const gateway = await fakeGateway();
  await gateway.inTrace(() => gateway.runner.runSessionStart({}, SESSION));
  await gateway.until((lines) => names(lines).includes("session_start"));
  expect(names(await gateway.sent())).toEqual(["session_start"]);
});

test("a failover before its run begins is not put in the session's previous turn", async () => {
  const gateway = await fakeGateway();
  gateway.emit({ type: "run.started", runId: "run-0", trace: { ...traceAt(2), traceId: "c".repeat(32) }, ...SESSION });
  gateway.emit({ type: "model.failover", reason: "auth", trace: traceAt(1), ...SESSION });
  const [{ ctx }] = await gateway.sent();
  expect([ctx.runId, ctx.trace.traceId]).toEqual([undefined, TRACE_ID]);
});

test("lines get the active trace, none is made up, and only a client's span is named as a parent", async () => {
  const gateway = await fakeGateway();
  await gateway.runner.runCronChanged({}, {});
  await gateway.inTrace(() => gateway.runner.runMessageReceived({}, {}));
  await gateway.runner.runModelCallStarted({}, { trace: { ...traceAt(3), parentSpanId: traceAt(2).spanId } });
  await gateway.tick();
  gateway.emit({ type: "gateway.rpc", trace: { ...traceAt(1), parentSpanId: traceAt(9).spanId } });
  await gateway.inTrace(() => gateway.runner.runMessageReceived({}, {}));
  expect((await gateway.sent()).map(({ ctx }) => ctx.trace)).toEqual([
    undefined,
    { traceId: TRACE_ID, traceFlags: "01" },
    traceAt(3),
    { traceId: TRACE_ID, traceFlags: "01", parentSpanId: traceAt(9).spanId },
  ]);
});

test("a failover finds its run by session, with the agent and trigger that no public hook names", async () => {
  const gateway = await fakeGateway();
  gateway.emit({ type: "run.started", runId: "run-1", trigger: "cron", trace: traceAt(2), ...SESSION });
  gateway.agentEvent("lifecycle", { phase: "start" }, { agentId: "main" });
  const models = { fromProvider: "a", fromModel: "big", toProvider: "b", toModel: "small" };
  gateway.emit({ type: "model.failover", ...models, reason: "rate_limit", ...SESSION });
  expect(await gateway.sent()).toMatchObject([
    {
      event: { provider: "a", model: "big", toProvider: "b", toModel: "small", reason: "rate_limit" },
      ctx: { runId: "run-1", agentId: "main", trigger: "cron" },
    },
  ]);
});

test.each([
  ["no plugin has after_tool_call", false, undefined],
  ["a plugin has it", true, undefined],
  ["a plugin has it, but handlers are not wrapped", true, false],
])("a tool call is reported once when %s", async (_, registered, wrapHandlers) => {
  const gateway = await fakeGateway({ settings: { wrapHandlers } });
  if (registered) gateway.on("audit", "after_tool_call", () => {});
  gateway.agentEvent("tool", { phase: "start", name: "read", toolCallId: "c1" });
  gateway.agentEvent("tool", { phase: "result", name: "read", toolCallId: "c1", isError: true });
  const event = { runId: "run-1", toolName: "read", toolCallId: "c1", error: "no such file", durationMs: 1 };
  if (registered) await gateway.runner.runAfterToolCall(event, {});
  expect(await gateway.sent()).toMatchObject([
    { hook: "after_tool_call", event: { toolName: "read", failed: true, durationMs: expect.any(Number) } },
  ]);
});
