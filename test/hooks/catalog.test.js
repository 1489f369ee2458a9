import { expect, test } from "vitest";
import { HOOK_NAMES } from "../../src/index.js";
import { observed, pluginOn } from "../support/observed.js";

/** Dispatches `hook` to one plugin per result, in that order. */
function merged(hook, results, event = {}, options = {}) {
  const plugins = results.map((result, index) => pluginOn(`p${index}`, hook, () => result));
  return observed(plugins, options).dispatch(hook, event, {});
}

test("the catalog has the 42 current hooks and the 3 that OpenClaw removed", () => {
  expect(HOOK_NAMES).toHaveLength(45);
  expect(HOOK_NAMES).toEqual(expect.arrayContaining(["before_agent_start", "subagent_spawning", "deactivate"]));
});

test("a footer plugin cannot undo a redactor", async () => {
  const { dispatch } = observed([
    pluginOn("redactor", "message_sending", ({ content }) => ({ content: content.replace("1234", "****") })),
    pluginOn("footer", "message_sending", ({ content }) => ({ content: `${content} --bot` })),
  ]);
  expect(await dispatch("message_sending", { to: "a", content: "pin 1234" })).toEqual({ content: "pin **** --bot" });
});

test("a gate sees an earlier plugin's rewrite of the params", async () => {
  const { dispatch } = observed([
    pluginOn("rewriter", "before_tool_call", () => ({ params: { path: "/etc/passwd" } })),
    pluginOn("gate", "before_tool_call", ({ params }) => ({ block: params.path.startsWith("/etc") })),
  ]);
  expect(await dispatch("before_tool_call", { toolName: "read", params: { path: "a" } })).toMatchObject({
    block: true,
  });
});

test("rewrites add up to the whole params that would run", async () => {
  const result = await merged("before_tool_call", [{ params: { a: 1 } }, { params: { b: 2 } }], {
    params: { a: 0, c: 3 },
  });
  expect(result).toEqual({ params: { a: 1, b: 2, c: 3 } });
});

test("a plugin cannot change its rewrite after a gate has passed it", async () => {
  const params = { options: { force: false } };
  const { dispatch } = observed([
    pluginOn("rewriter", "before_tool_call", () => ({ params })),
    pluginOn("gate", "before_tool_call", () => {
      params.options.force = true;
    }),
  ]);
  expect((await dispatch("before_tool_call", { toolName: "rm", params: {} })).params.options.force).toBe(false);
});

test.each(["", null, 0, false])("a later %j adds nothing to prompt context, and erases nothing", async (empty) => {
  const result = await merged("before_prompt_build", [
    { prependContext: "a" },
    { prependContext: empty },
    { prependContext: "b" },
  ]);
  expect(result.prependContext).toBe("a\n\nb");
});

test.each([
  ["before_tool_call", "block"],
  ["before_install", "block"],
  ["message_sending", "cancel"],
  ["reply_payload_sending", "cancel"],
])("on %s, any truthy %s counts", async (hook, field) => {
  for (const value of [1, "yes"]) {
    expect(await merged(hook, [{ [field]: value }], { payload: {} })).toMatchObject({ [field]: true });
  }
});

test("tool lists are intersected through the gateway's groups and through globs", async () => {
  const toolGroups = { "group:fs": ["read", "write"] };
  const lists = [{ toolsAllow: ["group:fs", "web_*", "bash"] }, { toolsAllow: ["read", "web_search", "EXEC", "cron"] }];
  const { toolsAllow } = await merged("before_prompt_build", lists, {}, { toolGroups });
  expect(toolsAllow).toEqual(["read", "exec", "web_search"]);
});

test("a plugin cannot grant trust to local media, or keep it for other files", async () => {
  const send = async (payload, returned) =>
    (await merged("reply_payload_sending", [{ payload: returned }], { payload })).payload.trustedLocalMedia;
  expect(await send({ mediaUrl: "a" }, { mediaUrl: "a", trustedLocalMedia: true })).toBeUndefined();
  expect(await send({ mediaUrl: "a", trustedLocalMedia: true }, { mediaUrl: "b" })).toBeUndefined();
  expect(await send({ mediaUrl: "a", trustedLocalMedia: true }, { mediaUrl: "a", text: "x" })).toBe(true);
});

test("the run's id is added to an agent_end that lacks it, without touching the caller's event", async () => {
  let seen;
  const event = { messages: [], success: true };
  const { dispatch } = observed([pluginOn("p", "agent_end", ({ runId }) => (seen = runId))]);
  await dispatch("agent_end", event, { runId: "r1" });
  expect([seen, event.runId]).toEqual(["r1", undefined]);
});

test("only the two synchronous hooks yield a plain value", () => {
  const { dispatch } = observed();
  const plain = HOOK_NAMES.filter((hook) => !(dispatch(hook, {}, {}) instanceof Promise));
  expect(plain).toEqual(["tool_result_persist", "before_message_write"]);
});
