import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { HOOK_NAMES, specOf } from "../../src/hooks/catalog.js";
import plugin from "../../src/openclaw/index.js";
import { fakeGateway, names } from "../support/openclaw/fake-gateway.js";

const statuses = ({ receiver }) =>
  receiver.lines.flatMap((line) => (line.signal === "source_status" ? line.event : []));

test("it registers for no hook that needs conversation access or makes the gateway act differently", async () => {
  const hooks = (await fakeGateway()).registry.typedHooks.map(({ hookName }) => hookName);
  expect(hooks).toEqual(expect.arrayContaining(["message_received", "model_call_ended", "subagent_spawned"]));
  expect(hooks.filter((hook) => specOf(hook).kind !== "observe" || specOf(hook).gates)).toEqual([]);
  for (const hook of ["after_tool_call", "before_reset", "skill_changed", "deactivate"])
    expect(hooks).not.toContain(hook);
});

test.each([
  ["a tested version", {}, []],
  ["another version", { version: "2031.1.1" }, ["handlers.untested_version"]],
  ["another version, forced on", { version: "2031.1.1", settings: { wrapHandlers: true } }, []],
  ["a tested version, forced off", { settings: { wrapHandlers: false } }, ["handlers.turned_off"]],
  ["a gateway with no runner to wrap", { sdk: { getGlobalHookRunner: undefined } }, ["handlers.unknown_layout"]],
  [
    "a frozen runner, forced on",
    { settings: { wrapHandlers: true }, before: ({ runner }) => Object.freeze(runner) },
    ["handlers.unknown_layout"],
  ],
])("on %s it reports dispatches once, and says whether it sees handlers", async (_, options, missing) => {
  const gateway = await fakeGateway(options);
  gateway.on("other", "session_start", () => {});
  await gateway.runner.runSessionStart({ sessionId: "s1" }, {});
  const lines = await gateway.sent();
  const handlersVisible = missing.length === 0;
  expect(lines).toMatchObject([{ hook: "session_start", ctx: { sessionId: "s1" } }]);
  expect([lines[0].handlers !== undefined, lines[0].durationMs !== undefined]).toEqual([
    handlersVisible,
    handlersVisible,
  ]);
  expect(statuses(gateway)[0]).toMatchObject({ kind: "openclaw", handlersVisible, missing });
});

test("it reports itself at start, every 15 s and on stopping, and notices when diagnostics are turned off", async () => {
  const gateway = await fakeGateway();
  gateway.diagnostics = false;
  await gateway.tick(30_000);
  await gateway.stop();
  expect(statuses(gateway).map(({ missing, stopping }) => [missing.join(), stopping])).toEqual([
    ["", false],
    ["usage.diagnostics_off", false],
    ["usage.diagnostics_off", false],
    ["usage.diagnostics_off", true],
  ]);
});

test("hooks that go to a later copy of the plugin are reported, whose service never starts", async () => {
  const gateway = await fakeGateway({ settings: { wrapHandlers: false } });
  await gateway.register().stop();
  await gateway.runner.runSessionStart({}, {});
  expect(names(await gateway.sent())).toEqual(["session_start"]);
});

test("a service that starts before the old one has stopped takes over from it", async () => {
  const gateway = await fakeGateway();
  await gateway.start();
  gateway.on("other", "session_start", () => {});
  await gateway.runner.runSessionStart({}, {});
  expect(await gateway.sent()).toMatchObject([{ handlers: [{ plugin: "other" }] }]);
  expect(gateway.listeners.size).toBe(0);
});

test("nothing that a hook carries but its allowlisted fields crosses the wire", async () => {
  const gateway = await fakeGateway();
  const secret = "canary secret";
  const sessionKey = "agent:main:telegram:direct:canary";
  const laden = { content: secret, prompt: secret, error: secret, reason: secret, params: { secret }, sessionKey };
  for (const hook of HOOK_NAMES) gateway.on("other", hook, () => ({ ...laden, block: true, blockReason: secret }));
  for (const [method, run] of Object.entries(gateway.runner)) {
    if (method.startsWith("run")) await run({ ...laden, runId: `announce:${sessionKey}` }, { ...laden, config: laden });
  }
  gateway.emit({ type: "model.failover", ...laden });
  gateway.agentEvent("lifecycle", { phase: "error", executionSettled: true, ...laden }, laden);

  const lines = await gateway.sent();
  expect(new Set(names(lines)).size).toBe(HOOK_NAMES.length + 2);
  expect(JSON.stringify(lines)).not.toContain("canary");
  expect(new Set(lines.flatMap(({ ctx }) => ctx.sessionKey ?? [])).size).toBe(1);
});

test.each(["127.0.0.1:9470", "localhost:9470", "ftp://127.0.0.1"])("the url %s is refused by name", async (url) => {
  const gateway = await fakeGateway({ settings: { url } });
  await gateway.runner.runSessionStart({}, {});
  expect(gateway.log).toEqual([expect.stringContaining("`url` is not an http or https address")]);
});

test("the manifest has the plugin's id, and makes the gateway load it at start", () => {
  const manifest = JSON.parse(readFileSync(new URL("../../openclaw.plugin.json", import.meta.url)));
  expect(manifest).toMatchObject({ id: plugin.id, activation: { onStartup: true } });
});
