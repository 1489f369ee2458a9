import { expect, it } from "vitest";
import { host, on } from "../support/host.js";

/** Dispatches `hook` to one plugin for each result, in that order. */
function merged(hook, results, event = {}) {
  const plugins = results.map((result, index) => [`p${index}`, on(hook, () => result)]);
  return host(Object.fromEntries(plugins)).dispatch(hook, event);
}

it.each([
  [[[" Bash ", "", " Bash "]], [" Bash ", "", " Bash "]],
  [[null], []],
  [["read"], []],
  [[["read", 1]], []],
  [[["*"], []], []],
  [
    [["*"], [" Bash ", "", "exec", "apply-patch", "cron"]],
    ["exec", "apply_patch", "automations"],
  ],
  [
    [["read", "web_*"], ["*"]],
    ["read", "web_*"],
  ],
  [
    [
      ["*", "read"],
      ["*", "exec"],
    ],
    ["*", "exec"],
  ],
  [[["write"], ["apply_patch"]], ["apply_patch"]],
  [
    [
      ["a", "b", "c"],
      ["c", "b", "a"],
      ["c", "a"],
    ],
    ["a", "c"],
  ],
])("merges the toolsAllow lists %j into %j", async (lists, toolsAllow) => {
  const results = lists.map((list) => ({ toolsAllow: list }));
  expect(await merged("before_prompt_build", results)).toEqual({ toolsAllow });
});

it.each([
  ["before_model_resolve", ["modelOverride"]],
  ["agent_turn_prepare", ["appendContext"]],
  ["heartbeat_prompt_contribution", ["appendContext"]],
  ["before_prompt_build", ["systemPrompt", "appendContext", "toolsAllow"]],
  ["before_agent_start", ["modelOverride", "systemPrompt", "appendContext"]],
])("lets a %s handler set only the fields of that hook", async (hook, fields) => {
  const result = { modelOverride: "m", systemPrompt: "s", appendContext: "c", toolsAllow: ["read"], other: 1 };
  expect(Object.keys(await merged(hook, [result]))).toEqual(fields);
});

it.each([
  [[undefined, null], undefined],
  [[false], {}],
  [[""], {}],
])("makes of the answers %j the result %j", async (results, expected) => {
  expect(await merged("before_model_resolve", results)).toEqual(expected);
});

it.each([{ category: " " }, { category: 1 }, { metadata: null }, { metadata: [] }, { other: "x" }])(
  "takes a block of a run that has %j for an invalid decision",
  async (fields) => {
    const { decision } = await merged("before_agent_run", [{ outcome: "block", reason: "own", ...fields }]);
    expect(decision).toEqual({ outcome: "block", reason: "before_agent_run returned an invalid decision" });
  },
);

it.each([
  [
    "only the action and reason of a finalize",
    [{ action: "finalize", reason: "a", retry: { instruction: "x" } }],
    { action: "finalize", reason: "a" },
  ],
  [
    "the last continue",
    ["a", "b"].map((reason) => ({ action: "continue", reason })),
    { action: "continue", reason: "b" },
  ],
  ["the whole first result if no action is known", [{ action: "x", own: 1 }, { action: "y" }], { action: "x", own: 1 }],
])("before an answer is accepted, keeps %s", async (_, results, expected) => {
  expect(await merged("before_agent_finalize", results)).toEqual(expected);
});

it("names the first of several retries, and lists them all", async () => {
  const retries = [{ instruction: "a" }, { instruction: "b" }];
  const result = await merged(
    "before_agent_finalize",
    retries.map((retry) => ({ action: "revise", retry })),
  );
  expect([result.retry, result.retryCandidates]).toEqual([retries[0], retries]);
});

it("reports no change when a handler hands back the message that was to be written", () => {
  const message = { role: "user" };
  expect(merged("before_message_write", [{ message }], { message })).toBeUndefined();
});

it.each([
  [
    "the first error, whole",
    [{ status: "ok" }, { status: "error", error: "a", own: 1 }, { status: "error", error: "b" }],
    { status: "error", error: "a", own: 1 },
  ],
  [
    "any ready binding, and the first origin",
    [
      { status: "ok", threadBindingReady: 1, deliveryOrigin: { to: "a" } },
      { status: "ok", deliveryOrigin: { to: "b" } },
    ],
    { status: "ok", threadBindingReady: true, deliveryOrigin: { to: "a" } },
  ],
  ["no falsy origin", [{ deliveryOrigin: null }], { status: "ok", threadBindingReady: false }],
])("for a spawning subagent, keeps %s", async (_, results, expected) => {
  expect(await merged("subagent_spawning", results)).toEqual(expected);
});

it("routes a subagent's completion by the last result if none has an origin", async () => {
  expect(await merged("subagent_delivery_target", [{ own: 1 }, { origin: null }])).toEqual({ origin: null });
});

it("stores the last truthy rewrite of a tool result", () => {
  const message = { content: "redacted" };
  expect(merged("tool_result_persist", [{ message }, { message: null }], { message: {} })).toEqual({ message });
});

it("discards all of a result whose payload is null", async () => {
  expect(await merged("reply_payload_sending", [{ payload: null, cancel: true }], { payload: {} })).toBeUndefined();
});

it("does not let a handler slip a file into trusted media by editing the list in place", async () => {
  function slip({ payload }) {
    payload.mediaUrls.push("private.png");
    return { payload };
  }
  const payload = { mediaUrls: ["chart.png"], trustedLocalMedia: true };
  const result = await host({ p: on("reply_payload_sending", slip) }).dispatch("reply_payload_sending", { payload });
  expect([result.payload, payload.mediaUrls]).toEqual([{ mediaUrls: ["chart.png", "private.png"] }, ["chart.png"]]);
});

it.each([
  [["a"], ["a"], true],
  [undefined, [], true],
  [["a"], ["a", "b"], undefined],
  [["a"], undefined, undefined],
])("when mediaUrls %j become %j, trust in local media is %s", async (before, after, trusted) => {
  const event = { payload: { mediaUrls: before, trustedLocalMedia: true } };
  const { payload } = await merged("reply_payload_sending", [{ payload: { mediaUrls: after } }], event);
  expect(payload.trustedLocalMedia).toBe(trusted);
});

it("names a skill evaluator by its registrationId, and reports the first line of its error", async () => {
  const failing = () => Promise.reject(new Error("first\nsecond"));
  const { dispatch } = host({ p: on("skill_proposal_evaluate", failing, { registrationId: "lint" }) });
  expect(await dispatch("skill_proposal_evaluate", {})).toEqual([
    { evaluatorId: "lint", pluginId: "p", status: "error", error: "first" },
  ]);
});

it("counts any falsy answer of a skill evaluator as skipped, and has no outcomes without one", async () => {
  const outcomes = await merged("skill_proposal_evaluate", [undefined, null, false, 0, ""]);
  expect(outcomes.map(({ status }) => status)).toEqual(Array(5).fill("skipped"));
  expect(await merged("skill_proposal_evaluate", [])).toEqual([]);
});
