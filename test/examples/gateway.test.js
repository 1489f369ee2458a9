import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { createMemoryStore, createRuntime, HOOK_NAMES } from "hookscope";
import { expect, it, onTestFinished, vi } from "vitest";
import { createGateway } from "../../examples/gateway/gateway.js";
import { createModel, scriptedFetch } from "../../examples/gateway/model.js";
import releaseRules from "../../examples/gateway/release-rules.js";
import guard from "../../examples/guard/index.js";
import { pluginOn } from "../support/observed.js";
import { scratchFolder } from "../support/scratch.js";

function start(decision, ...others) {
  const hooks = [];
  const requests = [];
  const witness = {
    id: "witness",
    register: (api) => HOOK_NAMES.map((hook) => api.on(hook, () => void hooks.push(hook), { priority: 1 })),
  };
  const plugins = [guard, releaseRules, witness, ...others];
  const runtime = createRuntime({ plugins, approve: () => decision, store: createMemoryStore(), logger: {} });
  onTestFinished(() => runtime.close());
  const fetch = (url, init) => requests.push(JSON.parse(init.body)) && scriptedFetch(url, init);
  const exec = vi.fn(() => ({ content: "done", details: { log: "x".repeat(9000) } }));
  const complete = createModel({ runtime, baseUrl: "http://model.invalid/v1", fetch });
  const { turn } = createGateway({ runtime, complete, tools: { exec, browse() {} }, deliver() {} });
  return { runtime, hooks, requests, exec, say: (text) => turn({ from: "u1", text }) };
}

it("drives a turn through injection, prompt hooks, model calls, an approved tool, a revision and delivery", async () => {
  const { say, hooks, requests, exec, runtime } = start("allow-once");
  const spans = [];
  runtime.telemetry.onSpan((span) => spans.push(span));
  const { delivery, transcript } = await say("Ship it.");

  expect(requests[0]).toMatchObject({
    messages: [
      { content: "You are a careful assistant.\n\nBe brief." },
      { content: "Production is frozen until Monday.\n\nShip it.\n\nYou may run commands." },
    ],
    tools: [{ function: { name: "exec" } }],
  });
  expect(exec.mock.calls).toEqual([[{ command: "deploy staging" }, { RELEASE_CHANNEL: "staging" }]]);
  expect(transcript[2].details.persistedDetailsTruncated).toBe(true);
  expect(requests[2].messages.at(-1).content).toBe("Say which version you deployed.");
  expect(delivery.payload.text).toBe("Deployed version 1.4.2, using the key [redacted].");
  expect([...new Set(hooks)].join(" ")).toBe(
    [
      "session_start message_received before_model_resolve agent_turn_prepare before_prompt_build before_agent_run",
      "llm_input before_message_write model_call_started model_call_ended before_tool_call resolve_exec_env",
      "after_tool_call tool_result_persist llm_output before_agent_finalize agent_end reply_payload_sending",
      "message_sending message_sent",
    ].join(" "),
  );

  await say("Again.");
  expect(JSON.stringify(requests[3])).not.toContain("frozen");
  await runtime.close();
  const tracesOf = (prefix) => spans.filter(({ name }) => name.startsWith(prefix)).map(({ traceId }) => traceId);
  const [first, second] = tracesOf("invoke_agent");
  expect(tracesOf("chat ")).toEqual([first, first, first, second, second, second]);
});

it("does not run a tool that was denied", async () => {
  const { say, exec } = start("deny");
  expect((await say("Ship it.")).delivery.payload.text).toBe("I was not allowed to deploy.");
  expect(exec).not.toHaveBeenCalled();
});

it("keeps a blocked message from the transcript and from later turns", async () => {
  const { say, requests } = start("deny");
  const { delivery } = await say("password: hunter2");
  expect(delivery.payload.text).toBe(
    "Your message could not be sent: Do not paste passwords (blocked by release-rules)",
  );
  expect(requests).toEqual([]);
  const { transcript } = await say("Hello.");
  expect(JSON.stringify([transcript, requests])).not.toMatch(/hunter2|password rule/);
});

it("refuses the tool, or the whole run, when its gate fails", async () => {
  const failingOn = (hook) =>
    start(
      "allow-once",
      pluginOn("broken", hook, () => Promise.reject(new Error("SECRET"))),
    );
  const [tool, run] = ["before_tool_call", "before_agent_run"].map(failingOn);
  expect((await tool.say("Ship it.")).delivery.payload.text).toBe("I was not allowed to deploy.");
  expect((await run.say("Ship it.")).transcript).toMatchObject([
    { content: "Your message could not be sent: blocked by broken" },
  ]);
  expect([tool.exec.mock.calls, run.requests]).toEqual([[], []]);
});

it.each([
  ...["before_tool_call", "after_tool_call", "tool_result_persist"].map((hook) => [
    hook,
    { toolName: "exec", toolCallId: "call_1" },
  ]),
  ["resolve_exec_env", { agentId: "main", messageProvider: "chat" }],
  ["message_sending", { senderId: "u1" }],
])("gives %s the ctx that OpenClaw's plugins read", async (hook, fields) => {
  const handler = vi.fn();
  await start("allow-once", pluginOn("reader", hook, handler)).say("Ship it.");
  expect(handler.mock.calls[0][1]).toMatchObject({ ...fields, sessionKey: "agent:main:chat:u1", channelId: "u1" });
});

it("runs as a program", () => {
  const main = fileURLToPath(new URL("../../examples/gateway/main.js", import.meta.url));
  const output = execFileSync(process.execPath, [main], { env: { HOME: scratchFolder() }, encoding: "utf8" });
  expect(output).toContain("reply: Deployed version 1.4.2, using the key [redacted].");
  expect(output).toMatch(/^hookscope_model_calls_total\{.*"completed"\} 3$/m);
});
