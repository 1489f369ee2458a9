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

it("takes no toolsAllow from before_agent_start", async () => {
  const result = await merged("before_agent_start", [{ toolsAllow: ["read"], systemPrompt: "s" }]);
  expect(result).toEqual({ systemPrompt: "s" });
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
