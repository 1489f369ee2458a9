import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { MAX_UNFINISHED_CALLS } from "../../src/runtime/backlog.js";
import { heapBytes, never, observed, pluginOn } from "../support/observed.js";

const HOOK = "model_call_started";

function hungBesideHealthy(hung = never, options) {
  const calls = { hung: 0, healthy: 0 };
  const plugins = [
    pluginOn("hung", HOOK, () => ++calls.hung && hung(), options),
    pluginOn("healthy", HOOK, async () => calls.healthy++),
  ];
  const { dispatch, ...rest } = observed(plugins, { sdk: {} });
  let sent = 0;
  const send = () => void dispatch(HOOK, { runId: "run", callId: `call-${sent++}`, provider: "p", model: "m" });
  const dispatching = async () => (await rest.metrics()).sum("hookscope_in_flight", { work: "dispatch" });
  const untilDispatching = (count) => vi.waitUntil(async () => (await dispatching()) === count, { timeout: 20_000 });
  return { calls, send, untilDispatching, ...rest };
}

test("beside a hung plugin, a healthy one gets 50,000 of 50,000 events and memory stays flat", async () => {
  const kept = [];
  const { calls, send, metrics } = hungBesideHealthy(() => new Promise((resolve) => kept.push(resolve)));
  const heap = [];
  for (let index = 1; index <= 50_000; index++) {
    send();
    if (index % 100 === 0) await yieldToEventLoop();
    if (index === 10_000 || index === 50_000) heap.push(heapBytes());
  }
  expect(calls.healthy).toBe(50_000);
  expect(calls.hung).toBeLessThanOrEqual(MAX_UNFINISHED_CALLS + 100);
  expect(heap[1] - heap[0]).toBeLessThan(3e6);
  const counted = await metrics();
  expect(counted.sum("hookscope_handlers_skipped_total", { plugin: "hung" })).toBe(50_000 - calls.hung);
  expect(counted.sum("hookscope_dropped_total", { kind: "observer_call" })).toBe(50_000 - calls.hung);
  for (const resolve of kept) resolve();
});

test("one synchronous burst loses no event of a healthy plugin, and is soon let go of", async () => {
  const { calls, send, untilDispatching, runtime } = hungBesideHealthy();
  for (let index = 0; index < 5000; index++) send();
  await yieldToEventLoop();
  send();
  expect(calls).toEqual({ healthy: 5001, hung: 5000 });
  await untilDispatching(MAX_UNFINISHED_CALLS);
  await runtime.close();
});

test("a plugin that answers again gets its events again", async () => {
  let stuck = true;
  const { calls, send, untilDispatching } = hungBesideHealthy(() => (stuck ? never() : Promise.resolve()), {
    timeoutMs: 1,
  });
  async function callsOutOf(count) {
    const before = calls.hung;
    for (let index = 0; index < count; index++) await send();
    await untilDispatching(0);
    return calls.hung - before;
  }
  await callsOutOf(2 * MAX_UNFINISHED_CALLS);
  expect(await callsOutOf(100)).toBe(1);
  stuck = false;
  await callsOutOf(1);
  expect(await callsOutOf(100)).toBe(100);
});
