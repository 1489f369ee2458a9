import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished, vi } from "vitest";
import { createReplyDispatcher } from "../../src/host/index.js";
import { host, never, on } from "../support/host.js";

function channel(plugins, options) {
  const hosted = host(plugins);
  const deliver = vi.fn(async () => ({ messageId: "m1" }));
  const dispatcher = createReplyDispatcher({ runtime: hosted.runtime, deliver, to: "u1", ...options });
  return { ...hosted, dispatcher, delivered: () => deliver.mock.calls.map(([payload]) => payload) };
}

it("runs the host's stages, both sending hooks, the delivery, then message_sent", async () => {
  const sent = vi.fn(() => Promise.reject(new Error("changes nothing")));
  const shaped = vi.fn(({ payload }) => ({ payload: { text: `${payload.text} payload`, presentation: "card" } }));
  const { dispatcher, delivered } = channel(
    {
      text: on("message_sending", ({ content }) => ({ content: `${content} text` })),
      payload: on("reply_payload_sending", shaped),
      audit: on("message_sent", sent),
    },
    { beforeDeliver: ({ text }) => ({ text: `${text} first` }), usageState: { model: "m" }, ctx: { runId: "r1" } },
  );
  dispatcher.appendBeforeDeliver(async ({ text }, { kind }) => ({ text: `${text} ${kind}` }));
  const payload = { text: "hi first final payload text", presentation: "card" };
  expect(await dispatcher.send({ text: "hi" })).toEqual({ status: "sent", payload, messageId: "m1" });
  expect(delivered()).toEqual([payload]);
  expect(shaped.mock.calls[0][0]).toMatchObject({ kind: "final", runId: "r1", usageState: { model: "m" } });
  expect(sent.mock.calls[0][0]).toMatchObject({ to: "u1", content: payload.text, success: true, messageId: "m1" });
});

it.each([
  [
    on("message_sending", () => ({ cancel: true, cancelReason: "quiet hours", metadata: { until: 8 } })),
    {
      reason: "cancelled_by_message_sending_hook",
      hookEffect: { cancelReason: "quiet hours", metadata: { until: 8 } },
    },
  ],
  [on("reply_payload_sending", () => ({ cancel: true })), { reason: "cancelled_by_reply_payload_sending_hook" }],
  [on("message_sending", () => ({ content: "" })), { reason: "empty_payload" }],
  [() => {}, { reason: "cancelled_before_deliver" }, { beforeDeliver: () => null }],
])("reports a suppressed delivery (%#)", async (plugin, expected, options) => {
  const sent = vi.fn();
  const { dispatcher, delivered } = channel({ plugin, audit: on("message_sent", sent) }, options);
  expect(await dispatcher.send({ text: "hi" })).toEqual({ status: "suppressed", ...expected });
  expect(delivered()).toEqual([]);
  expect(sent).not.toHaveBeenCalled();
});

it("goes on with the latest value when a sending hook times out", async () => {
  const { dispatcher } = channel({
    redact: on("message_sending", () => ({ content: "redacted" })),
    hung: (api) => ["message_sending", "reply_payload_sending"].map((hook) => api.on(hook, never, { timeoutMs: 5 })),
  });
  expect((await dispatcher.send({ text: "secret" })).payload).toEqual({ text: "redacted" });
});

it("keeps a payload's rewrite past a handler that times out, and does not wait for message_sent", async () => {
  const audited = vi.fn();
  const payload = { text: "new", mediaUrl: "b.png", delivery: { pin: true } };
  const { dispatcher } = channel({
    shape: on("reply_payload_sending", () => ({ payload })),
    hung: on("reply_payload_sending", never, { timeoutMs: 5 }),
    audit: on("message_sent", () => sleep(200).then(audited)),
  });
  expect(await dispatcher.send({ text: "old", mediaUrl: "a.png" })).toMatchObject({ status: "sent", payload });
  expect(audited).not.toHaveBeenCalled();
});

it("shows hooks the transcript of a voice reply, and makes no caption of a rewrite", async () => {
  const { dispatcher } = channel({
    loud: on("message_sending", ({ content }) => ({ content: content.toUpperCase() })),
  });
  const { payload } = await dispatcher.send({ mediaUrl: "voice.ogg", spokenText: "hello" });
  expect(payload).toEqual({ mediaUrl: "voice.ogg", spokenText: "HELLO" });
});

it("delivers in order, however long each reply takes", async () => {
  const beforeDeliver = (payload) => sleep(payload.text === "tool" ? 20 : 0, payload);
  const { dispatcher, delivered } = channel({}, { beforeDeliver });
  const { sendToolResult, sendBlockReply, sendFinalReply } = dispatcher;
  const queued = [
    sendToolResult({ text: "tool" }),
    sendBlockReply({ text: "block" }),
    sendFinalReply({ text: "final" }),
  ];
  await dispatcher.waitForIdle();
  expect(queued).toEqual([true, true, true]);
  expect(delivered().map(({ text }) => text)).toEqual(["tool", "block", "final"]);
  expect(dispatcher.getQueuedCounts()).toEqual({ tool: 1, block: 1, final: 1 });
});

const hangOnFirst = (payload) => (payload.text === "first" ? never() : payload);

it.each([
  [15_000, { beforeDeliver: hangOnFirst }],
  [40_000, { beforeDeliver: hangOnFirst, beforeDeliverOptions: { timeoutMs: 40_000 } }],
  [50, {}, { timeoutMs: 50 }],
])("fails a reply whose stage hangs for %i ms, and delivers the next", async (budgetMs, options, appended) => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => vi.useRealTimers());
  const onError = vi.fn();
  const { dispatcher, delivered } = channel({}, { ...options, onError });
  if (appended) dispatcher.appendBeforeDeliver(hangOnFirst, appended);
  const results = Promise.all(["first", "second"].map((text) => dispatcher.send({ text })));
  await vi.advanceTimersByTimeAsync(budgetMs - 1);
  expect(delivered()).toEqual([]);
  await vi.advanceTimersByTimeAsync(1);
  expect((await results).map(({ status }) => status)).toEqual(["failed", "sent"]);
  expect(onError.mock.calls[0][0].message).toBe(`beforeDeliver timed out after ${budgetMs}ms`);
});

it.each([0, -1, Number.NaN, Number.POSITIVE_INFINITY])("refuses a stage budget of %d", (timeoutMs) => {
  expect(() => channel({}).dispatcher.appendBeforeDeliver(hangOnFirst, { timeoutMs })).toThrow("positive");
});

it("tells the host and plugins of a failed delivery", async () => {
  const sent = vi.fn();
  const error = new Error("channel down");
  const { dispatcher, acted } = channel({ audit: on("message_sent", sent) }, { deliver: () => Promise.reject(error) });
  expect(await dispatcher.send({ text: "hi" })).toEqual({ status: "failed", error });
  expect(sent.mock.calls[0][0]).toMatchObject({ success: false, error: "channel down" });
  expect(await acted("delivery", "failed")).toBe(1);
});

it("refuses the 1001st reply behind a stuck channel", () => {
  const { sendBlockReply } = createReplyDispatcher({ deliver: never });
  expect(Array.from({ length: 1001 }, () => sendBlockReply({ text: "x" })).indexOf(false)).toBe(1000);
});

it.each([
  ["message_sending", { content: Promise.resolve("not awaited") }],
  ["message_sending", { content: 42 }],
  ["reply_payload_sending", { payload: "text" }],
  ["reply_payload_sending", { payload: [] }],
])("keeps redactions on both sides of a %s handler that returns %o", async (hook, result) => {
  const redacts = (word) => on("message_sending", ({ content }) => ({ content: content.replace(word, "*") }));
  const { dispatcher, delivered } = channel({
    before: redacts("one"),
    faulty: on(hook, () => result),
    after: redacts("two"),
  });
  await dispatcher.send({ text: "one two" });
  expect(delivered()).toEqual([{ text: "* *" }]);
});
