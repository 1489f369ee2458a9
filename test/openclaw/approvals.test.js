import { expect, test } from "vitest";
import { fakeGateway, names } from "../support/openclaw/fake-gateway.js";

const CALL = { runId: "run-1", toolName: "exec", toolCallId: "c1" };
const WAIT_MS = 30_000;
const ask = () => ({ requireApproval: { title: "Run it?" } });

async function asking() {
  const gateway = await fakeGateway();
  gateway.on("warden", "before_tool_call", ask);
  await gateway.runner.runBeforeToolCall(CALL, {});
  await gateway.tick(5000);
  return gateway;
}

const answer = (gateway, phase, details) =>
  gateway.emit({ type: `tool.execution.${phase}`, ...CALL, ...details, ts: Date.now() + WAIT_MS });
const toolEnds = (gateway) => gateway.agentEvent("tool", { phase: "result", name: "exec", toolCallId: "c1" });

test.each([
  ["allow", "approval", "started", {}],
  ["allow", "approval", "error", { errorCategory: "tool_preparation", terminalReason: "failed" }],
  ["deny", "blocked", "blocked", { deniedReason: "plugin-approval" }],
  ["timeout", "blocked", "error", { errorCategory: "plugin_approval", terminalReason: "timed_out" }],
  ["cancelled", "blocked", "error", { errorCategory: "plugin_approval", terminalReason: "failed" }],
])("an approval that ends as %s names its plugin, and its gate is %s", async (resolution, outcome, phase, details) => {
  const gateway = await asking();
  answer(gateway, phase, details);
  toolEnds(gateway);
  const lines = await gateway.sent();
  expect(lines).toMatchObject([
    { signal: "approval", event: { plugin: "warden", toolName: "exec", resolution }, ctx: { runId: "run-1" } },
    { hook: "before_tool_call", outcome, handlers: [{ plugin: "warden", outcome: "approval" }] },
    { hook: "after_tool_call" },
  ]);
  expect(lines[0].event.durationMs).toBeGreaterThan(WAIT_MS - 100);
  expect(lines[1].durationMs).toBeGreaterThan(WAIT_MS - 100);
  expect(lines[1].handlers[0].durationMs).toBeLessThan(1000);
});

test("a denial arrives before the tool's end, although the bus tells of it later", async () => {
  const gateway = await asking();
  toolEnds(gateway);
  await gateway.tick();
  answer(gateway, "blocked", { deniedReason: "plugin-approval" });
  expect((await gateway.sent()).filter(({ hook }) => hook)).toMatchObject([
    { hook: "before_tool_call", outcome: "blocked" },
    { hook: "after_tool_call" },
  ]);
});

test("a request of whose answer the bus says nothing is reported without one", async () => {
  const gateway = await asking();
  toolEnds(gateway);
  await gateway.until((lines) => names(lines).includes("after_tool_call"));
  expect(await gateway.sent()).toMatchObject([
    { hook: "before_tool_call", outcome: "approval" },
    { hook: "after_tool_call" },
  ]);
});

test("a trusted policy's request that is refused at once blocks the call", async () => {
  const policy = { evaluate: ask };
  const gateway = await fakeGateway({
    before: ({ registry }) => registry.trustedToolPolicies.push({ pluginId: "warden", policy }),
  });
  policy.evaluate(CALL, {});
  answer(gateway, "error", { errorCategory: "plugin_approval", terminalReason: "failed" });
  expect(await gateway.sent()).toMatchObject([
    { hook: "before_tool_call", outcome: "blocked" },
    { signal: "approval", event: { plugin: "warden", resolution: "cancelled" } },
  ]);
});
