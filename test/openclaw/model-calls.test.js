import fc from "fast-check";
import { expect, test } from "vitest";
import { fakeGateway, names, traceAt } from "../support/openclaw/fake-gateway.js";

const CALL = { runId: "run-1", callId: "run-1:model:1", provider: "mock", model: "m", durationMs: 80 };
const USAGE = { input: 1000, output: 30, cacheRead: 200, cacheWrite: 50, reasoningTokens: 7, cost: { total: 0.5 } };

const hook = (gateway, span = 2) =>
  gateway.runner.runModelCallEnded({ ...CALL, outcome: "completed" }, { trace: traceAt(span) });
const bus = (gateway, span = 2, fields = {}) =>
  gateway.emit({ type: "model.call.completed", ...CALL, trace: traceAt(span), usage: USAGE, ...fields });

function slowHandler(gateway, hookName) {
  let finish;
  gateway.on("sloth", hookName, () => new Promise((resolve) => (finish = resolve)));
  return () => finish();
}

test("a call has the bus's usage, with cached tokens in its input, and the hook's handlers and span id", async () => {
  const gateway = await fakeGateway();
  gateway.on("meter", "model_call_ended", () => {});
  await hook(gateway);
  bus(gateway);
  expect(await gateway.sent()).toMatchObject([
    {
      hook: "model_call_ended",
      event: { usage: { input: 1250, output: 30, cacheRead: 200, cacheWrite: 50, reasoning: 7 }, costUsd: 0.5 },
      ctx: { runId: "run-1", trace: traceAt(2) },
      handlers: [{ plugin: "meter" }],
      root: true,
    },
  ]);
});

test("calls that share a callId count once each, whichever of their reports come, and in whatever order", async () => {
  const gateway = await fakeGateway();
  const orders = [[hook, bus], [bus, hook], [hook], [bus], [hook, "wait", bus], [bus, "wait", hook]];
  const calls = fc.sample(fc.constantFrom(...orders), { seed: 4, numRuns: 60 });
  for (const [index, steps] of calls.entries()) {
    for (const step of steps) await (step === "wait" ? gateway.tick(2000) : step(gateway, 100 + index));
  }
  const lines = (await gateway.sent()).filter((line) => line.hook);
  expect(lines.map(({ ctx }) => ctx.trace.spanId)).toEqual(calls.map((_, index) => traceAt(100 + index).spanId));
  const inTime = (steps) => steps.slice(0, steps.includes("wait") ? 1 : 2).includes(bus);
  expect(lines.map(({ event }) => event.usage !== undefined)).toEqual(calls.map(inTime));
});

test("a call that only the bus reports ends when it happened, not when the bus delivered it", async () => {
  const gateway = await fakeGateway();
  const ts = Date.now() - 3000;
  bus(gateway, 2, { ts });
  expect(await gateway.sent()).toMatchObject([{ hook: "model_call_ended", at: ts }]);
});

test("OpenClaw's zeros are neither usage nor a price", async () => {
  const gateway = await fakeGateway();
  const zeros = { input: 0, output: 0, cacheRead: 0, cost: { total: 0 } };
  bus(gateway, 2, { type: "model.call.error", failureKind: "aborted", usage: zeros });
  bus(gateway, 3, { usage: { ...zeros, input: 9 } });
  const [failed, unpriced] = (await gateway.sent()).map(({ event }) => event);
  expect(failed).toEqual({ ...CALL, runId: undefined, outcome: "error", failureKind: "aborted" });
  expect([unpriced.usage.input, unpriced.costUsd]).toEqual([9, undefined]);
});

test("a call that another plugin made up on the bus is ignored", async () => {
  const gateway = await fakeGateway();
  gateway.emit({ type: "model.call.completed", ...CALL, usage: USAGE }, { trusted: false });
  expect(await gateway.sent()).toEqual([]);
});

test("with diagnostics off, an attempt's usage is kept and follows its calls", async () => {
  const gateway = await fakeGateway();
  gateway.diagnostics = false;
  await hook(gateway);
  await gateway.runner.runLlmOutput({ runId: "run-1", usage: USAGE }, {});
  expect(await gateway.sent()).toMatchObject([{ hook: "model_call_ended" }, { event: { usage: { input: 1000 } } }]);
});

test("an attempt's usage that overtakes a call with a slow handler is left out", async () => {
  const gateway = await fakeGateway();
  const finish = slowHandler(gateway, "model_call_ended");
  const ended = hook(gateway);
  bus(gateway);
  await gateway.runner.runLlmOutput({ runId: "run-1", usage: USAGE }, {});
  await gateway.tick(10_000);
  finish();
  await ended;
  expect((await gateway.sent()).map((line) => [line.hook, line.event.usage?.input])).toEqual([
    ["llm_output", undefined],
    ["model_call_ended", 1250],
  ]);
});

test("a call's end never overtakes its start, however slow a handler of that is", async () => {
  const gateway = await fakeGateway();
  const finish = slowHandler(gateway, "model_call_started");
  const started = gateway.runner.runModelCallStarted(CALL, { trace: traceAt(2) });
  await hook(gateway);
  bus(gateway);
  await gateway.tick(10_000);
  finish();
  await started;
  expect(names(await gateway.sent())).toEqual(["model_call_started", "model_call_ended"]);
});

test("while OpenClaw's own exporter changes the ids, a call is left open to a join by time", async () => {
  const gateway = await fakeGateway({ config: { diagnostics: { otel: { enabled: true } } } });
  await hook(gateway);
  expect((await gateway.sent())[0].root).toBeUndefined();
});

test("events that the gateway's own queue dropped are counted", async () => {
  const gateway = await fakeGateway();
  gateway.emit({ type: "diagnostic.async_queue.dropped", droppedPriorityEvents: 3 }, { internal: true });
  expect(await gateway.sent()).toMatchObject([
    { signal: "dropped", event: { reason: "gateway_queue_full", count: 3 } },
  ]);
});
