import { expect, it, onTestFinished, vi } from "vitest";
import { createApprovalQueue, hostFieldsOf } from "../../src/host/index.js";
import { host, never, on } from "../support/host.js";

const CALL = { toolName: "exec", params: { command: "deploy" }, toolCallId: "c1" };

function asking(approval, options) {
  const onResolution = vi.fn();
  const requireApproval = { title: "Deploy?", description: "to staging", onResolution, ...approval };
  const hosted = host({ gate: on("before_tool_call", () => ({ requireApproval })) }, options);
  return { ...hosted, onResolution, call: (ctx) => hosted.dispatch("before_tool_call", CALL, ctx) };
}

it.each([
  ["allow-once", "allow-once", { approve: () => "allow-once" }],
  ["allow-always", "allow-always", { approve: async () => "allow-always" }],
  ["deny", "deny", { approve: async () => "deny" }],
  ["silence", "timeout", { approve: never }, { timeoutMs: 5 }],
  ["silence under timeoutBehavior allow", "timeout", { approve: never }, { timeoutMs: 5, timeoutBehavior: "allow" }],
  ["a decision not on offer", "timeout", { approve: () => "allow-always" }, { allowedDecisions: ["allow-once"] }],
  ["an answer that is no decision", "timeout", { approve: () => true }],
  ["deny, though not listed,", "deny", { approve: () => "deny" }, { allowedDecisions: ["allow-once"] }],
  ["a host without approve", "cancelled", {}],
  ["a failing approve", "cancelled", { approve: () => Promise.reject(new Error("offline")) }],
])("resolves %s as %s", async (_, resolution, options, approval) => {
  const { call, onResolution, count } = asking(approval, options);
  const result = await call();
  const granted = resolution.startsWith("allow");
  expect(result.block).toBe(granted ? undefined : true);
  expect(hostFieldsOf(result)).toEqual({ approval: resolution });
  expect(onResolution.mock.calls).toEqual([[resolution]]);
  expect(await count("hookscope_approvals_total", { plugin: "gate", resolution })).toBe(1);
  expect(await count("hookscope_dispatches_total", { outcome: granted ? "approval" : "blocked" })).toBe(1);
});

it("shows the person the params that would run, and who asks", async () => {
  const approve = vi.fn(({ params }) => {
    params.cwd = "/changed";
    return "allow-once";
  });
  const requireApproval = { title: "t", description: "d", pluginId: "someone-else", scope: { kind: "repo" } };
  const { dispatch } = host(
    {
      early: on("before_tool_call", () => ({ params: { cwd: "/srv" } })),
      gate: on("before_tool_call", () => ({ requireApproval })),
      late: on("before_tool_call", () => ({ params: { command: "other" } })),
    },
    { approve },
  );
  const result = await dispatch("before_tool_call", CALL, { runId: "r1", sessionKey: "s" });
  expect(result.params).toEqual({ command: "deploy", cwd: "/srv" });
  expect(approve.mock.calls[0][0]).toMatchObject({
    ...{ pluginId: "gate", title: "t", description: "d", severity: "warning", scope: { kind: "repo" } },
    ...{ toolName: "exec", params: { command: "deploy" }, runId: "r1", sessionKey: "s", toolCallId: "c1" },
    allowedDecisions: ["allow-once", "allow-always", "deny"],
  });
});

it("offers the plugin's decisions and deny, at the plugin's severity", async () => {
  const approve = vi.fn(() => "allow-always");
  const { call } = asking({ severity: "critical", allowedDecisions: ["allow-always"] }, { approve });
  expect((await call()).block).toBeUndefined();
  expect(approve.mock.calls[0][0]).toMatchObject({ severity: "critical", allowedDecisions: ["allow-always", "deny"] });
});

it("asks nobody when a later handler blocks", async () => {
  const approve = vi.fn();
  const gate = on("before_tool_call", () => ({ requireApproval: { title: "t", description: "d" } }));
  const { dispatch } = host({ gate, veto: on("before_tool_call", () => ({ block: true })) }, { approve });
  expect((await dispatch("before_tool_call", CALL)).block).toBe(true);
  expect(approve).not.toHaveBeenCalled();
});

it.each([
  [undefined, 120_000],
  [Number.NaN, 120_000],
  [1e9, 600_000],
])("with timeoutMs %s waits %i ms, then gives the plugin's timeoutReason", async (timeoutMs, waitedMs) => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => vi.useRealTimers());
  const { call, onResolution } = asking({ timeoutMs, timeoutReason: "Nobody is on call" }, { approve: never });
  const result = call();
  await vi.advanceTimersByTimeAsync(waitedMs - 1);
  expect(onResolution).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1);
  expect(await result).toMatchObject({ block: true, blockReason: "Nobody is on call" });
});

it.each([
  ["the run is aborted", ({ run }) => run.abort()],
  ["the gateway stops", ({ runtime }) => runtime.dispatch("gateway_stop", {})],
  ["the runtime closes", ({ runtime }) => runtime.close()],
])("cancels a pending request, and takes it down, when %s", async (_, end) => {
  const queue = createApprovalQueue();
  const run = new AbortController();
  const { call, runtime } = asking({}, { approve: queue.approve });
  const result = call({ abortSignal: run.signal });
  const [{ id }] = queue.list();
  await end({ run, runtime });
  expect([(await result).block, (await result).approval]).toEqual([true, "cancelled"]);
  expect(queue.list()).toEqual([]);
  expect(queue.answer(id, "allow-once")).toBe(false);
});

it("asks nobody for a run that is already aborted, or once approvals are cancelled", async () => {
  const approve = vi.fn();
  const { call, runtime } = asking({}, { approve });
  expect((await call({ abortSignal: AbortSignal.abort() })).approval).toBe("cancelled");
  runtime.cancelApprovals();
  expect((await call()).approval).toBe("cancelled");
  expect(approve).not.toHaveBeenCalled();
});

it("does not wait for onResolution, and logs its failure without the text", async () => {
  const approve = () => "allow-once";
  expect((await asking({ onResolution: never }, { approve }).call()).approval).toBe("allow-once");
  const { call, logs } = asking({ onResolution: () => Promise.reject(new Error("secret")) }, { approve });
  expect((await call()).block).toBeUndefined();
  await vi.waitFor(() => expect(logs.join()).toContain("onResolution of gate failed"));
  expect(logs.join()).not.toContain("secret");
});

it("blocks and counts the request that would be the 1001st pending", async () => {
  const queue = createApprovalQueue();
  const { call, count } = asking({}, { approve: queue.approve });
  const results = Array.from({ length: 1001 }, () => call());
  expect((await results[1000]).approval).toBe("cancelled");
  expect(queue.list()).toHaveLength(1000);
  expect(await count("hookscope_dropped_total", { kind: "approval" })).toBe(1);
  queue.answer(queue.list()[0].id, "allow-once");
  expect((await results[0]).approval).toBe("allow-once");
});
