import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { HookError } from "../../src/index.js";
import { observed, pluginOn } from "../support/observed.js";

test("handlers run by priority, and ties in the order of registration", () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(fc.record({ priority: fc.integer({ min: -2, max: 2 }), async: fc.boolean() })),
      async (all) => {
        const called = [];
        const plugins = all.map(({ priority, async }, index) =>
          pluginOn(
            `p${index}`,
            "message_sending",
            () => void called.push(index) ?? (async ? Promise.resolve() : undefined),
            { priority },
          ),
        );
        await observed(plugins).dispatch("message_sending", {});
        expect(called).toEqual([...all.keys()].sort((a, b) => all[b].priority - all[a].priority));
      },
    ),
    { seed: 2, numRuns: 40 },
  ));

test("each handler finds its own plugin's configuration on the event", async () => {
  const seen = [];
  const plugins = ["a", "b"].map((id) => pluginOn(id, "session_start", ({ context }) => seen.push(context)));
  const event = { sessionId: "s", context: { host: true } };
  await observed(plugins, { config: { plugins: { entries: { a: { config: { n: 1 } } } } } }).dispatch(
    "session_start",
    event,
  );
  expect(seen).toEqual([
    { host: true, pluginConfig: { n: 1 } },
    { host: true, pluginConfig: {} },
  ]);
  expect(event.context).toEqual({ host: true });
});

test("setting a field of the event or ctx reaches nobody else, even after a timeout", async () => {
  const seen = [];
  async function meddle(event, ctx) {
    event.content = ctx.channelId = "early";
    await sleep(20);
    event.content = ctx.channelId = "late";
  }
  async function watch(event, ctx) {
    await sleep(40);
    seen.push(event.content, ctx.channelId);
  }
  const { dispatch } = observed([
    pluginOn("a", "message_sending", meddle, { timeoutMs: 1 }),
    pluginOn("b", "message_sending", watch),
  ]);
  const [event, ctx] = [{ content: "text" }, { channelId: "room" }];
  await dispatch("message_sending", event, ctx);
  expect([seen, event, ctx]).toEqual([["text", "room"], { content: "text" }, { channelId: "room" }]);
});

test("a tool gate cannot edit the params in place", async () => {
  const params = { options: { force: false } };
  const { dispatch } = observed([
    pluginOn("a", "before_tool_call", (event) => void Object.assign(event.params.options, { force: true })),
  ]);
  await dispatch("before_tool_call", { toolName: "rm", params });
  expect(params.options.force).toBe(false);
});

test("an event that cannot be copied rejects the dispatch, even on a hook that fails open", async () => {
  const { dispatch } = observed([
    pluginOn("a", "before_prompt_build", () => {}),
    pluginOn("b", "before_tool_call", () => {}),
  ]);
  await expect(dispatch("before_prompt_build", { messages: [{ run() {} }] })).rejects.toThrow("cannot be copied");
  await expect(dispatch("before_tool_call", { params: { run() {} } })).rejects.toThrow("cannot be copied");
});

const revoked = Proxy.revocable({}, {});
revoked.revoke();
const hostile = new Proxy({}, { get: () => JSON.parse("{"), ownKeys: () => JSON.parse("{") });
const ODD = [
  undefined,
  null,
  Symbol("s"),
  1n,
  Object.create(null),
  revoked.proxy,
  hostile,
  { message: { toString: 1 } },
];

test.each(ODD.map((value, index) => [index, () => value]))("odd thrown value %i is contained", async (_, odd) => {
  const throwing = () => {
    throw odd();
  };
  for (const handler of [throwing, async () => throwing()]) {
    const hooks = ["message_sending", "message_sent", "skill_proposal_evaluate", "before_tool_call"];
    const { dispatch } = observed([
      ...hooks.map((hook) => pluginOn(hook, hook, handler)),
      pluginOn("next", "message_sending", () => ({ content: "kept" })),
    ]);
    expect(await dispatch("message_sending", {})).toEqual({ content: "kept" });
    expect(await dispatch("message_sent", {})).toBeUndefined();
    expect(await dispatch("skill_proposal_evaluate", {})).toMatchObject([{ status: "error" }]);
    expect(await dispatch("before_tool_call", {}).catch((error) => error instanceof HookError)).toBe(true);
  }
});

test("a result that throws when read, or a promise that cannot be awaited, is that handler's failure", async () => {
  const broken = Object.defineProperty(Promise.resolve(), "constructor", { get: () => JSON.parse("{") });
  const { dispatch, metrics } = observed([
    pluginOn("reads", "message_sending", () => ({
      get content() {
        throw new Error("no");
      },
    })),
    pluginOn("awaits", "message_sending", () => broken),
    pluginOn("next", "message_sending", () => ({ content: "kept" })),
  ]);
  expect(await dispatch("message_sending", {})).toEqual({ content: "kept" });
  expect((await metrics()).sum("hookscope_handler_duration_seconds_count", { outcome: "error" })).toBe(2);
});

test("a closed hook's failure calls nobody else, and reads as one short line", async () => {
  let called = false;
  const { dispatch } = observed([
    pluginOn("guard", "before_tool_call", () => Promise.reject(new Error(`first\nsecond ${"x".repeat(2000)}`))),
    pluginOn("next", "before_tool_call", () => (called = true)),
  ]);
  const error = await dispatch("before_tool_call", {}).catch((thrown) => thrown);
  expect(error.message).toMatch(/^\[hooks\] before_tool_call handler from guard failed: first second x{400,490}$/);
  expect([error.pluginId, called]).toEqual(["guard", false]);
});

test("the log says what a plugin threw and where, and quotes it only on request", async () => {
  const plugins = [
    pluginOn("p", "message_received", ({ content }) => {
      throw new RangeError(`bad ${content}`);
    }),
  ];
  const [quiet, verbose] = [observed(plugins), observed(plugins, { logErrorText: true })];
  for (const { dispatch } of [quiet, quiet, verbose])
    await dispatch("message_received", { content: "my\n    at /secret:1:1" });
  expect(quiet.log).toEqual([expect.stringMatching(/handler from p failed: RangeError at \S+isolation.test.js:\d+/)]);
  expect(verbose.log[0]).toContain("bad my");
});

test("mistakes that would switch a guard off do not pass in silence", async () => {
  const guard = (result) => pluginOn("guard", "before_tool_call", () => result, { matcher: ["exec"] });
  expect(() => observed([], { plugin: [guard()] })).toThrow('no option "plugin"');
  expect(() => observed(Promise.resolve([]))).toThrow("await loadPlugins");
  expect(await observed([guard({ block: true })]).dispatch("before_tool_call", { tool: "exec" })).toEqual({
    block: true,
  });
  for (const [result, lines] of [
    [true, 1],
    [{ blocked: true }, 1],
    [{ allow: false }, 1],
    [{}, 0],
    [{ block: false }, 0],
  ]) {
    const { dispatch, log } = observed([guard(result)]);
    await dispatch("before_tool_call", { toolName: "exec" });
    expect(log).toEqual(Array(lines).fill(expect.stringContaining("returned none of params, block")));
  }
});

test("a logger that throws breaks nothing", async () => {
  const fail = () => JSON.parse("{");
  const { dispatch } = observed([pluginOn("p", "message_sending", fail)], { logger: { error: fail, warn: fail } });
  expect(await dispatch("message_sending", {})).toBeUndefined();
});
