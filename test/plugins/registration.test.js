import { homedir } from "node:os";
import { describe, expect, it, vi } from "vitest";
import { pluginReport } from "../../src/cli/doctor/plugins.js";
import { pluginsSchema } from "../../src/cli/plugin-settings.js";
import { createRuntime } from "../../src/create-runtime.js";
import { HOOK_NAMES } from "../../src/hooks/catalog.js";
import { host, installed, on } from "../support/host.js";

const idle = () => {};
const withHooks = (hooks) => ({ entries: { p: { hooks } } });
const refusalsOf = ({ runtime }) => runtime.inspect().plugins[0].refused;

describe("permissions", () => {
  const everything = (api) => HOOK_NAMES.map((hook) => api.on(hook, idle));
  const CONVERSATION = `before_model_resolve agent_turn_prepare before_prompt_build before_agent_run before_agent_reply
    before_agent_finalize agent_end llm_input llm_output`.split(/\s+/);
  const PROMPT = ["agent_turn_prepare", "heartbeat_prompt_contribution", "before_prompt_build"];

  it.each([
    ["an installed plugin by default", installed(everything), {}, CONVERSATION],
    ["an installed plugin with access", installed(everything), { allowConversationAccess: true }, []],
    ["a bundled plugin by default", everything, {}, []],
    ["a bundled plugin denied access", everything, { allowConversationAccess: false }, CONVERSATION],
    ["a plugin that may not inject", everything, { allowPromptInjection: false }, PROMPT],
  ])("withhold the right hooks from %s", (_, p, hooks, withheld) => {
    const registered = host({ p }, withHooks(hooks)).runtime.inspect().hooks;
    expect(HOOK_NAMES.filter((hook) => hook !== "deactivate" && !registered[hook])).toEqual(withheld);
  });

  it("show a refusal in the log, a metric and doctor, with every line that fixes it", async () => {
    const handler = vi.fn();
    const hosted = host(
      { p: installed(on("before_prompt_build", handler)) },
      withHooks({ allowPromptInjection: false }),
    );
    await hosted.dispatch("before_prompt_build", { prompt: "", messages: [] });
    expect(handler).not.toHaveBeenCalled();
    const report = pluginReport(hosted.runtime.inspect());
    for (const key of ["allowConversationAccess", "allowPromptInjection"]) {
      expect(hosted.logs.join()).toContain(`plugins.entries.p.hooks.${key}: true`);
      expect(report.lines).toContain(`      fix: plugins.entries.p.hooks.${key}: true`);
    }
    expect(report.problems).toBe(2);
    const labels = { plugin: "p", hook: "before_prompt_build", reason: "conversation_access" };
    expect(await hosted.count("hookscope_registrations_refused_total", labels)).toBe(1);
  });

  it.each([
    ["synchronous", (result) => () => result],
    ["asynchronous", (result) => async () => result],
  ])("leave a %s before_agent_start its model choice only", async (_, returning) => {
    const p = on("before_agent_start", returning({ modelOverride: "m", systemPrompt: "s", prependContext: "c" }));
    const { dispatch } = host({ p }, withHooks({ allowPromptInjection: false }));
    expect(await dispatch("before_agent_start", { prompt: "" })).toEqual({ modelOverride: "m" });
  });

  it("refuse injections too, and log that once", async () => {
    const { apis, logs } = host(
      { p: idle },
      { ...withHooks({ allowPromptInjection: false }), sessionExists: () => true },
    );
    for (const text of ["a", "b"]) {
      expect((await apis.p.enqueueNextTurnInjection({ sessionKey: "k", text })).reason).toBe("not_allowed");
    }
    expect(logs).toEqual([expect.stringContaining("allowPromptInjection: true")]);
  });
});

describe("registration", () => {
  it.each([
    [["before_tool_cal", idle], "unknown_hook", "no hook has this name"],
    [["toString", idle], "unknown_hook", "no hook has this name"],
    [["message_sent", idle, { priority: Number.NaN }], "invalid", "priority must be a number"],
    [["message_sent", "handler"], "invalid", "the handler must be a function"],
  ])("refuses %o with its reason, and keeps the plugin's other handlers", (bad, reason, detail) => {
    const hosted = host({ p: (api) => [api.on(...bad), api.on("session_start", idle, null)] });
    expect(refusalsOf(hosted)).toEqual([{ hook: bad[0], reason, detail }]);
    expect(hosted.logs).toEqual([`[plugins] p: ${bad[0]} refused: ${detail}`]);
    expect(Object.keys(hosted.runtime.inspect().hooks)).toEqual(["session_start"]);
  });

  it.each(
    ["exec", [], [" "], [1], ["*"], ["bash"], ["exec_command"], ["apply-patch"], ["agent"], ["Write"], ["Edit"]].map(
      (matcher) => [matcher],
    ),
  )("stops start-up on the matcher %j, with which a guard would never run", (matcher) => {
    expect(() => host({ p: on("before_tool_call", idle, { matcher }) })).toThrow(/plugin p failed to load: matcher/);
  });

  it("refuses what comes after register has returned", () => {
    const hosted = host({ p: idle });
    hosted.apis.p.on("message_sent", idle);
    expect(refusalsOf(hosted)).toMatchObject([{ hook: "message_sent", reason: "late" }]);
    expect(hosted.runtime.inspect().hooks).toEqual({});
  });

  it.each(["deactivate", "before_agent_start", "subagent_spawning"])(
    "runs the removed %s, with a warning",
    async (hook) => {
      const handler = vi.fn();
      const { dispatch, logs } = host({ p: on(hook, handler) });
      await dispatch(hook === "deactivate" ? "gateway_stop" : hook, {});
      expect(handler).toHaveBeenCalledOnce();
      expect(logs).toEqual([expect.stringContaining(`${hook} is deprecated`)]);
    },
  );

  it.each([
    [[{ id: "p", register: () => JSON.parse("{") }], /^plugin p failed to load: .*JSON/],
    [[{ id: "p", register: () => Promise.reject(new Error("late")) }], "register must be synchronous"],
    [[{ id: "p" }], "no register function"],
    [[undefined], "plugin number 1 failed to load: its id"],
    [[1, 2].map(() => ({ id: "p", register: idle })), "same id"],
  ])("stops start-up with the plugin's name and the cause (%#)", (plugins, message) => {
    expect(() => createRuntime({ plugins })).toThrow(message);
  });

  it("leaves a plugin that failed no way to act", async () => {
    let kept;
    const p = (api) => {
      kept = api;
      throw new Error("boom");
    };
    expect(() => host({ p }, { sessionExists: () => true })).toThrow("boom");
    expect((await kept.enqueueNextTurnInjection({ sessionKey: "k", text: "x" })).enqueued).toBe(false);
  });

  it("reports each unsupported part once, on an api that can be copied and probed", async () => {
    const p = (api) => {
      const { registerTool, registerService } = { ...api };
      for (const register of [registerTool, registerTool, registerService]) register({});
    };
    const { apis, logs, runtime } = host({ p });
    for (const _ of [1, 2])
      expect(await apis.p.session.workflow.sendSessionAttachment({})).toMatchObject({ ok: false });
    expect(apis.p.registerContextEngine).toBeUndefined();
    expect(runtime.inspect().plugins[0].unsupported).toEqual([
      "registerTool",
      "registerService",
      "sendSessionAttachment",
    ]);
    expect(logs).toHaveLength(2);
  });

  it("gives a plugin its settings, paths and a logger with its name", () => {
    const entries = { p: { config: { level: 2 } } };
    const { apis, logs } = host({ p: installed(idle), constructor: idle }, { entries });
    const { pluginConfig, config, resolvePath, logger } = apis.p;
    logger.warn("hello");
    expect([pluginConfig, config.plugins.entries, apis.constructor.pluginConfig]).toEqual([{ level: 2 }, entries, {}]);
    expect([resolvePath("a"), resolvePath("~/a")]).toEqual(["/plugins/a", `${homedir()}/a`]);
    expect(logs).toEqual(["[p] hello"]);
  });
});

describe("settings", () => {
  it.each([
    [{ timeoutMs: 0 }, "timeoutMs"],
    [{ timeoutMs: 600_001 }, "timeoutMs"],
    [{ timeoutMs: 1.5 }, "timeoutMs"],
    [{ timeouts: { agent_end: "500" } }, "timeouts.agent_end"],
    [{ timeouts: { agent_edn: 500 } }, "timeouts.agent_edn"],
    [{ timeouts: { deactivate: 500 } }, "timeouts.deactivate"],
    [{ timeouts: 500 }, "timeouts"],
    [{ allowPromptInjection: "false" }, "allowPromptInjection"],
    [{ allowConversationAcess: true }, "allowConversationAcess"],
  ])("refuse %j by its key, in the library and in a config file", (hooks, key) => {
    expect(() => host({}, withHooks(hooks))).toThrow(`plugins.entries.p.hooks.${key} `);
    expect(pluginsSchema.safeParse(withHooks(hooks)).error.issues[0].path.join(".")).toBe(`entries.p.hooks.${key}`);
  });

  it.each([
    [{ entries: { p: { enabled: false } } }, "plugins.entries.p.enabled"],
    [{ enabled: false }, "plugins.enabled"],
    [{ deny: ["p"] }, "plugins.deny"],
    [{ allow: ["other"] }, "plugins.allow"],
  ])("switch a plugin off with %j", (plugins, disabledBy) => {
    const p = vi.fn();
    expect(host({ p }, { config: { plugins } }).runtime.inspect().plugins).toMatchObject([{ disabledBy }]);
    expect(p).not.toHaveBeenCalled();
  });

  it.each([
    [{ plugins: { enabled: "false" } }, "plugins.enabled"],
    [{ plugins: { entries: { p: { enabled: "false" } } } }, "plugins.entries.p.enabled"],
    [{ plugins: { deny: "spam" } }, "plugins.deny"],
    [{ plugins: { allow: "p" } }, "plugins.allow"],
    [{ security: { installPolicy: { enabled: "true" } } }, "security.installPolicy.enabled"],
  ])("refuse the switch %j, which would be misread", (config, key) => {
    expect(() => host({ p() {} }, { config })).toThrow(`${key} must be`);
  });

  it("do not let plugins.load.paths go unloaded", () => {
    expect(() => createRuntime({ config: { plugins: { load: { paths: ["guard.js"] } } } })).toThrow("loadPlugins");
  });
});

it("lists for doctor each hook's handlers in order, with the timeout in force and its source", () => {
  const gate = (options) => on("before_tool_call", idle, options);
  const entries = {
    narrow: { hooks: { timeoutMs: 1, timeouts: { before_tool_call: 600_000 } } },
    wide: { hooks: { timeoutMs: 1 } },
    "typo\u001b[2J": {},
  };
  const plugins = {
    plain: (api) => [gate({ matcher: ["exec"] })(api), api.on("tool_result_persist", idle), api.registerCli()],
    own: gate({ priority: 1, timeoutMs: 70 }),
    wide: gate({ priority: 2, timeoutMs: 70 }),
    narrow: gate({ priority: 3, timeoutMs: 70 }),
    policy: (api) => api.registerTrustedToolPolicy({ id: "budget", description: "d", evaluate: idle }),
  };
  const { lines, problems } = pluginReport(JSON.parse(JSON.stringify(host(plugins, { entries }).runtime.inspect())));
  expect(lines.join("\n")).toBe(`Plugins
  plain (bundled)
    unsupported, ignored: registerCli
  own (bundled)
  wide (bundled)
  narrow (bundled)
  policy (bundled)
  UNUSED plugins.entries.typo [2J: no loaded plugin has this id
Handlers, in calling order
  before_tool_call
    1. policy: trusted policy budget, timeout 15000 ms from the default
    2. narrow: priority 3, timeout 600000 ms from plugins.entries.narrow.hooks.timeouts.before_tool_call
    3. wide: priority 2, timeout 1 ms from plugins.entries.wide.hooks.timeoutMs
    4. own: priority 1, timeout 70 ms from the plugin
    5. plain: priority 0, timeout 15000 ms from the default, only exec
  tool_result_persist
    1. plain: priority 0, synchronous`);
  expect(problems).toBe(1);
});
