import { setTimeout as sleep } from "node:timers/promises";
import { AlwaysOffSampler } from "@opentelemetry/sdk-trace";
import { expect, test } from "vitest";
import { hog, memorySdk, observed, pluginOn } from "../support/observed.js";

const trace = { traceId: "a".repeat(32), spanId: "b".repeat(16) };

test("a dispatch is a span with the ids that its handlers saw", async () => {
  let ctx;
  const { dispatch, spans } = observed([pluginOn("p", "message_sent", (_, given) => (ctx = given))]);
  await dispatch("message_sent", {});
  const { traceId, spanId } = ctx;
  expect(spans("hook")).toMatchObject([
    { name: "hook message_sent", traceId, spanId, attributes: { traceId, spanId, callDepth: 0 } },
  ]);
  expect(ctx.trace).toMatchObject({ traceId, spanId, traceFlags: "01" });
});

test.each([
  ["ctx.trace", { trace }],
  ["a traceparent", { traceparent: `00-${trace.traceId}-${trace.spanId}-01` }],
])("a dispatch continues %s, with or without an SDK", async (_, inbound) => {
  for (const options of [{}, { sdk: {} }, { telemetry: false }]) {
    let ctx;
    await observed([pluginOn("p", "message_sent", (_, given) => (ctx = given))], options).dispatch(
      "message_sent",
      {},
      inbound,
    );
    expect(ctx).toMatchObject({
      ...inbound,
      traceId: trace.traceId,
      parentSpanId: trace.spanId,
      spanId: expect.stringMatching(/^[0-9a-f]{16}$/),
    });
    expect([trace.spanId, "0".repeat(16)]).not.toContain(ctx.spanId);
  }
});

test.each([
  ["ok", "message_sending", {}],
  ["ok", "message_sent", { cancel: true }],
  ["ok", "before_agent_run", { outcome: "pass" }],
  ["modified", "before_model_resolve", { modelOverride: "m" }],
  ["blocked", "message_sending", { cancel: true }],
  ["blocked", "before_agent_run", null],
  ["claimed", "before_dispatch", { handled: true }],
  ["approval", "before_tool_call", { requireApproval: { title: "t", description: "d" } }],
])("the outcome is %s when a %s handler returns %j", async (outcome, hook, result) => {
  const { dispatch, metrics } = observed([pluginOn("p", hook, () => result)], { approve: async () => "allow-once" });
  await dispatch(hook, {});
  const counted = await metrics();
  expect(counted.select("hookscope_handler_duration_seconds_count")).toMatchObject([
    { labels: { hook, plugin: "p", outcome }, value: 1 },
  ]);
  expect(counted.select("hookscope_dispatches_total")).toMatchObject([{ labels: { hook, outcome }, value: 1 }]);
});

test("the slow, the crashing and the blocking plugin each get a span, and the dispatch names the blocker", async () => {
  const hook = "message_sending";
  const { dispatch, spans, telemetry } = observed([
    pluginOn("slow", hook, () => sleep(30)),
    pluginOn("crashing", hook, () => null.field),
    pluginOn("blocking", hook, () => ({ cancel: true })),
  ]);
  await dispatch(hook, {});
  const [parent] = spans("hook");
  expect(parent).toMatchObject({
    failed: false,
    attributes: { "hookscope.outcome": "blocked", "hookscope.plugin": "blocking" },
  });
  const [slow, crashing, blocking] = spans("handler");
  expect(slow).toMatchObject({ name: "handler slow", parentSpanId: parent.spanId });
  expect(slow.durationMs).toBeGreaterThan(25);
  expect(crashing).toMatchObject({ failed: true, attributes: { "error.type": "TypeError" } });
  expect(blocking.startAt - slow.startAt).toBeGreaterThan(25);
  expect((await telemetry.scrape({ openMetrics: true })).body).toMatch(
    new RegExp(`plugin="slow".* # \\{trace_id="${parent.traceId}"`),
  );
});

test("an idle handler gets a span only on request", async () => {
  const handlerSpans = async (setting) => {
    const { dispatch, spans } = observed([pluginOn("idle", "message_sent", () => {})], { handlerSpans: setting });
    for (let index = 0; index < 50; index++) await dispatch("message_sent", {});
    return spans("handler").length;
  };
  expect(await handlerSpans("all")).toBe(50);
  // A busy machine can make an idle handler take a millisecond.
  expect(await handlerSpans()).toBeLessThan(10);
});

test("a trace that is sampled away still counts, and leaves no exemplar", async () => {
  const { dispatch, spans, telemetry } = observed([], { sdk: memorySdk({ sampler: new AlwaysOffSampler() }) });
  await dispatch("model_call_ended", { provider: "p", model: "m", durationMs: 5, outcome: "completed" });
  const { body } = await telemetry.scrape({ openMetrics: true });
  expect(body).toMatch(/^gen_ai_client_operation_duration_seconds_count.* 1$/m);
  expect([spans(), body.includes("trace_id")]).toEqual([[], false]);
});

test("an SDK that throws fails no dispatch, and the loss is counted", async () => {
  const fail = () => JSON.parse("{");
  for (const processor of [{ onStart: fail }, { onStart() {}, onEnd: fail }]) {
    const sdk = memorySdk({ spanProcessors: [processor] });
    const { dispatch, metrics } = observed([pluginOn("p", "message_sending", (_, ctx) => ({ content: ctx.traceId }))], {
      sdk,
    });
    expect((await dispatch("message_sending", {})).content).toMatch(/^[0-9a-f]{32}$/);
    expect((await metrics()).sum("hookscope_dropped_total", { reason: "internal_error" })).toBeGreaterThan(0);
  }
});

test("an async observer is blamed for its own time, not for the one that hogs the thread or for the host", async () => {
  const handlers = { innocent: async () => {}, hog: async () => hog(150), waiter: () => sleep(400) };
  const plugins = Object.entries(handlers).map(([id, handler]) => pluginOn(id, "message_sent", handler));
  const { dispatch, spans } = observed(plugins, { handlerSpans: "all" });
  const dispatched = dispatch("message_sent", {});
  hog(150);
  await dispatched;
  const [innocent, hogging, waiter] = Object.keys(handlers).map((id) => spans(`handler ${id}`)[0]);
  expect(innocent.durationMs).toBeLessThan(150);
  expect(hogging.durationMs).toBeGreaterThan(149);
  expect(waiter.durationMs).toBeGreaterThan(390);
  const blocking = spans("handler ").filter(({ attributes }) => attributes["hookscope.sync_ms"] >= 150);
  expect(blocking).toEqual([hogging]);
});
