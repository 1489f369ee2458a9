import { AsyncLocalStorage } from "node:async_hooks";
import { setTimeout as sleep, setImmediate as yieldToEventLoop } from "node:timers/promises";
import { afterEach, expect, test, vi } from "vitest";
import { never, observed, pluginOn } from "../support/observed.js";

afterEach(() => vi.useRealTimers());

test.each([true, false])("a nested dispatch is one deeper and a child, across await (telemetry %s)", async (on) => {
  const seen = [];
  async function outer(_, ctx) {
    seen.push(ctx);
    await sleep(1);
    await dispatch("message_sent", {});
  }
  const plugins = [pluginOn("a", "message_sending", outer), pluginOn("b", "message_sent", (_, ctx) => seen.push(ctx))];
  const { dispatch } = observed(plugins, on ? {} : { telemetry: false });
  await dispatch("message_sending", {});
  await dispatch("message_sent", {});
  expect(seen.map(({ callDepth }) => callDepth)).toEqual([0, 1, 0]);
  expect(seen[1]).toMatchObject({ traceId: seen[0].traceId, parentSpanId: seen[0].spanId });
  expect(seen[2].traceId).not.toBe(seen[0].traceId);
});

test("concurrent dispatches do not count as nested", async () => {
  const depths = [];
  const { dispatch } = observed([
    pluginOn("a", "message_sending", (_, ctx) => sleep(1).then(() => void depths.push(ctx.callDepth))),
  ]);
  await Promise.all(Array.from({ length: 50 }, () => dispatch("message_sending", {})));
  expect(depths).toEqual(Array(50).fill(0));
});

test("the handler after one that timed out runs in its own dispatch's async context", async () => {
  const [hosts, seen] = [new AsyncLocalStorage(), []];
  const { dispatch } = observed([
    pluginOn("hung", "message_sending", never, { timeoutMs: 5, priority: 1 }),
    pluginOn("next", "message_sending", ({ to }) => void seen.push([to, hosts.getStore()])),
  ]);
  await Promise.all(["a", "b"].map((to) => hosts.run(to, () => dispatch("message_sending", { to }))));
  expect(seen.sort()).toEqual([
    ["a", "a"],
    ["b", "b"],
  ]);
});

const WAYS = {
  awaited: (again) => again(),
  "not awaited": (again) => void again(),
  "in a microtask": (again) => queueMicrotask(again),
};

for (const hook of ["message_received", "before_tool_call", "before_message_write"]) {
  test.each(Object.keys(WAYS))(`a ${hook} handler that dispatches itself, %s, stops at depth 32`, async (way) => {
    const depths = [];
    const handler = (_, { callDepth }) => depths.push(callDepth) && WAYS[way](() => dispatch(hook, {}));
    const { dispatch, metrics, log } = observed([pluginOn("loop", hook, handler)]);
    await Promise.allSettled([dispatch(hook, {})]);
    await yieldToEventLoop();
    expect(depths).toEqual([...Array(33).keys()]);
    expect((await metrics()).sum("hookscope_dispatches_total", { outcome: "refused" })).toBe(1);
    expect(log.filter((line) => line.includes("refused at callDepth 33"))).toHaveLength(1);
  });
}

test("a gate that is refused for its depth fails closed", async () => {
  await expect(observed().dispatch("before_tool_call", {}, { callDepth: 32 })).rejects.toThrow(
    "refused at callDepth 33",
  );
});

test("handlers that each dispatch again are stopped long before 2^32 calls", async () => {
  let calls = 0;
  async function again() {
    calls++;
    await null;
    await dispatch("message_sent", {});
  }
  const { dispatch } = observed([pluginOn("a", "message_sent", again), pluginOn("b", "message_sent", again)], {
    telemetry: false,
  });
  await dispatch("message_sent", {});
  expect(calls).toBeLessThan(25_000);
});

test("work that a plugin started long ago is not nested", async () => {
  vi.useFakeTimers({ toFake: ["performance"] });
  let later;
  const depths = [];
  const { dispatch } = observed([
    pluginOn("service", "gateway_start", () => {
      later = sleep(5).then(() => dispatch("message_sent", {}));
    }),
    pluginOn("watcher", "message_sent", (_, ctx) => depths.push(ctx.callDepth)),
  ]);
  await dispatch("gateway_start", {});
  vi.advanceTimersByTime(2000);
  await later;
  expect(depths).toEqual([0]);
});

test("a prompt build inside another calls nobody", async () => {
  const nested = [];
  async function handler() {
    nested.push(await dispatch("before_prompt_build", {}));
    return { prependContext: "once" };
  }
  const { dispatch } = observed([pluginOn("p", "before_prompt_build", handler)]);
  expect(await dispatch("before_prompt_build", {})).toEqual({ prependContext: "once" });
  expect(nested).toEqual([undefined]);
});

test("a handler that dispatches its own hook twenty times over is stopped within the chain's budget", async () => {
  const { dispatch, metrics } = observed(
    [
      pluginOn("fan", "message_sending", () =>
        Promise.all(Array.from({ length: 20 }, () => dispatch("message_sending"))),
      ),
    ],
    { sdk: {} },
  );
  await dispatch("message_sending");
  expect((await metrics()).sum("hookscope_dispatches_total")).toBeLessThan(15_000);
});
