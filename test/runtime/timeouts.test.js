import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, expect, test, vi } from "vitest";
import { never, observed, pluginOn } from "../support/observed.js";

afterEach(() => vi.useRealTimers());

/** How long a dispatch waits for a handler that never answers. */
async function budgetMs(hook, options, hooks) {
  vi.useFakeTimers();
  const { dispatch } = observed([pluginOn("p", hook, never, options)], {
    telemetry: false,
    config: { plugins: { entries: { p: { hooks } } } },
  });
  const startedMs = performance.now();
  const ended = () => performance.now() - startedMs;
  const waited = dispatch(hook, {}).then(ended, ended);
  await vi.runAllTimersAsync();
  return waited;
}

test.each([
  ["message_received", 30_000],
  ["gateway_stop", 5000],
  ["before_tool_call", 15_000],
  ["before_model_resolve", 600_000],
  ["before_dispatch", 600_000],
  ["skill_proposal_evaluate", 120_000],
])("%s waits %i ms by default", async (hook, expected) => expect(await budgetMs(hook)).toBe(expected));

test("the operator's timeout for a hook beats the one for the plugin, which beats the plugin's own", async () => {
  const own = { timeoutMs: 300.9 };
  expect(await budgetMs("message_sending", own)).toBe(300);
  expect(await budgetMs("message_sending", own, { timeoutMs: 200, timeouts: { agent_end: 1 } })).toBe(200);
  expect(await budgetMs("message_sending", own, { timeoutMs: 200, timeouts: { message_sending: 900 } })).toBe(900);
});

test.each([0, -1, Number.NaN, Number.POSITIVE_INFINITY, "5"])(
  "a plugin's timeoutMs of %s is ignored",
  async (timeoutMs) => expect(await budgetMs("message_sending", { timeoutMs })).toBe(15_000),
);

test("a timeout beyond the timer range does not fire at once", async () =>
  expect(await budgetMs("message_sending", { timeoutMs: 2 ** 40 })).toBe(2 ** 31 - 1));

test("the budget starts when the handler's synchronous part returns", async () => {
  vi.useFakeTimers();
  function slowStart() {
    vi.advanceTimersByTime(80);
    return new Promise((resolve) => setTimeout(resolve, 80, { content: "in time" }));
  }
  const result = observed([pluginOn("p", "message_sending", slowStart, { timeoutMs: 100 })]).dispatch(
    "message_sending",
    {},
  );
  await vi.advanceTimersByTimeAsync(100);
  expect(await result).toEqual({ content: "in time" });
});

test("a late rejection is discarded, and the timeout is counted against its plugin", async () => {
  const late = () => sleep(30).then(() => Promise.reject(new Error("late")));
  const { dispatch, metrics } = observed([pluginOn("slow", "before_tool_call", late, { timeoutMs: 5 })]);
  await expect(dispatch("before_tool_call", {})).rejects.toThrow("handler from slow failed: timed out after 5ms");
  await sleep(50);
  const counted = await metrics();
  expect(counted.select("hookscope_handler_duration_seconds_count")).toMatchObject([
    { labels: { plugin: "slow", outcome: "timeout" }, value: 1 },
  ]);
  expect(counted.sum("hookscope_dispatches_total", { outcome: "timeout" })).toBe(1);
});

test("a prompt handler can tell that nobody waits for it any more", async () => {
  let invocation;
  function handler(_, { hookInvocation }) {
    invocation = hookInvocation;
    invocation.assertActive();
    return never();
  }
  const { dispatch, log } = observed([pluginOn("p", "before_prompt_build", handler, { timeoutMs: 1 })]);
  await dispatch("before_prompt_build", {});
  expect(log).toEqual([expect.stringContaining("timed out")]);
  expect(() => invocation.assertActive()).toThrow("no longer active");
});

test("close settles a dispatch whose handlers all hang, and leaves no timer", async () => {
  vi.useFakeTimers();
  const plugins = ["a", "b", "c"].map((id) => pluginOn(id, "before_model_resolve", never));
  const { dispatch, runtime } = observed(plugins, { telemetry: false });
  const settled = Promise.all([dispatch("before_model_resolve", {}), runtime.close()]);
  await vi.advanceTimersByTimeAsync(2100);
  expect(vi.getTimerCount()).toBe(0);
  await settled;
});
