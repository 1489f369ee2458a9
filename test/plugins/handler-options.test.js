import { setImmediate as settle } from "node:timers/promises";
import { expect, it, vi } from "vitest";
import { host, on } from "../support/host.js";

it.each([
  [20.9, 20],
  [700_000, 700_000],
  ...[0, -1, Number.NaN, Number.POSITIVE_INFINITY, "20"].map((ignored) => [ignored, 15_000]),
])("makes of a plugin's timeoutMs %o a budget of %i ms", (timeoutMs, budgetMs) => {
  const { hooks } = host({ p: on("message_sending", () => {}, { timeoutMs }) }).runtime.inspect();
  expect(hooks.message_sending[0].timeoutMs).toBe(budgetMs);
});

it.each([
  ["before_agent_reply", { eligibleTriggers: ["cron"] }, { trigger: "cron" }, 1],
  ["before_agent_reply", { eligibleTriggers: ["cron"] }, { trigger: "user" }, 0],
  ["before_agent_reply", { eligibleTriggers: ["cron"] }, {}, 0],
  ["before_agent_reply", { eligibleTriggers: [] }, {}, 1],
  ["before_agent_reply", { eligibleTriggers: ["cron", "typo"] }, { trigger: "user" }, 1],
  ["reply_dispatch", { eligibleDispatchKinds: ["acp"] }, { dispatchKind: "agent" }, 0],
  ["reply_dispatch", { eligibleDispatchKinds: ["acp"] }, { dispatchKind: "newer" }, 1],
  ["reply_dispatch", { eligibleDispatchKinds: ["acp"] }, {}, 1],
  ["reply_dispatch", { eligibleDispatchKinds: ["acp"] }, { dispatchKind: "acp" }, 1],
  ["reply_dispatch", { eligibleDispatchKinds: [] }, { dispatchKind: "agent" }, 1],
  ["reply_dispatch", { eligibleDispatchKinds: ["acp", "typo"] }, { dispatchKind: "agent" }, 1],
])("on %s, calls a handler with %j for %j %i times", async (hook, options, ctx, times) => {
  const handler = vi.fn();
  await host({ p: on(hook, handler, options) }).dispatch(hook, {}, ctx);
  expect(handler).toHaveBeenCalledTimes(times);
});

it("matches tool ids trimmed and in any case", async () => {
  const handler = vi.fn();
  const { dispatch } = host({ p: on("after_tool_call", handler, { matcher: [" Read "] }) });
  for (const toolName of ["READ", "exec"]) await dispatch("after_tool_call", { toolName, params: {} });
  expect(handler.mock.calls).toMatchObject([[{ toolName: "READ" }, {}]]);
});

it("warns of a promise from a synchronous hook, and swallows its rejection", async () => {
  const { dispatch, logs } = host({ p: on("before_message_write", () => Promise.reject(new Error("late"))) });
  expect(dispatch("before_message_write", { message: {} })).toBeUndefined();
  await settle();
  expect(logs).toEqual([expect.stringContaining("returned a promise")]);
});

it("gives a pairing code to plugins, not to telemetry, and takes no decision from them", async () => {
  const handler = vi.fn(() => ({ approve: true }));
  const { dispatch, runtime } = host({ p: on("channel_pairing_requested", handler) });
  const spans = [];
  runtime.telemetry.onSpan((span) => spans.push(span));
  expect(
    await dispatch("channel_pairing_requested", { channel: "chat", senderId: "u", code: "LIVECODE" }),
  ).toBeUndefined();
  await runtime.close();
  expect(handler.mock.calls[0][0].code).toBe("LIVECODE");
  expect(spans).not.toEqual([]);
  expect(JSON.stringify([spans, await runtime.telemetry.scrape()])).not.toContain("LIVECODE");
});

it("does not show doctor a matcher on a hook that ignores it", () => {
  const { runtime } = host({ p: on("tool_result_persist", () => {}, { matcher: ["exec"] }) });
  expect(runtime.inspect().hooks.tool_result_persist).toEqual([{ pluginId: "p", priority: 0 }]);
});

it("gives deactivate the budget of gateway_stop", () => {
  const entries = { set: { hooks: { timeouts: { gateway_stop: 9 } } } };
  const [plain, set] = [1, 2].map(() => on("deactivate", () => {}));
  const { hooks } = host({ plain, set }, { entries }).runtime.inspect();
  expect(hooks.gateway_stop.map(({ timeoutMs }) => timeoutMs)).toEqual([5000, 9]);
});
