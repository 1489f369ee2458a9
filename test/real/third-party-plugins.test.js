import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { beforeAll, expect, it } from "vitest";
import { atEnd, scratchFolder } from "../support/scratch.js";
import { hookscope, startSidecar } from "../support/sidecar.js";

const PACKAGES = ["@happycastle/oh-my-openclaw", "clawvault", "jasper-context-compactor", "@robertogongora/graphiti"];
const HOOKS = {
  "oh-my-openclaw": "agent_end before_prompt_build before_tool_call session_end session_start subagent_ended",
  clawvault:
    "agent_end before_compaction before_prompt_build before_reset gateway_start message_sending session_end session_start",
  "context-compactor": "before_agent_start",
  graphiti: "after_tool_call before_agent_start before_compaction before_reset session_start",
};
const paths = PACKAGES.map((name) =>
  fileURLToPath(new URL(`../../.tools/plugins/node_modules/${name}`, import.meta.url)),
);

let mockUrl;
beforeAll(async () => {
  const graphiti = createServer((request, response) => {
    request.resume();
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ status: "healthy", success: true, facts: [{ name: "LIKES", fact: "green tea" }] }));
  });
  await once(graphiti.listen(0, "127.0.0.1"), "listening");
  atEnd(() => graphiti.close());
  mockUrl = `http://127.0.0.1:${graphiti.address().port}`;
});

/** Both plugins that have an address are given the mock's, and no plugin finds a program on PATH. */
function setUp(hooks) {
  const home = scratchFolder();
  const entries = {
    "oh-my-openclaw": { hooks, config: { gateway_url: mockUrl } },
    clawvault: { hooks },
    "context-compactor": { config: { maxTokens: 50, keepRecentTokens: 20 } },
    graphiti: { config: { url: mockUrl, autoRecall: true } },
  };
  writeFileSync(join(home, "config.json"), JSON.stringify({ plugins: { load: { paths }, entries } }));
  const nodeArgs = ["--import", new URL("../support/only-origin.js", import.meta.url).href];
  return [["--config", "config.json"], { home, nodeArgs, env: { PATH: home, ONLY_ORIGIN: mockUrl } }];
}

it("runs four published OpenClaw plugins unmodified, each under its own id in /metrics", async () => {
  const sidecar = await startSidecar(...setUp({ allowConversationAccess: true }));
  const ctx = {
    agentId: "main",
    sessionKey: "agent:main:main",
    sessionId: "s1",
    runId: "r1",
    workspaceDir: sidecar.home,
  };
  const prompt = "What does the user like to drink?";
  const messages = Array.from({ length: 8 }, (_, index) => ({
    role: index % 2 ? "assistant" : "user",
    content: `Message ${index} of a conversation about the kinds of tea that there are.`,
  }));
  const events = {
    session_start: { sessionId: "s1" },
    before_agent_start: { prompt, messages, context: { messages } },
    before_prompt_build: { prompt, messages },
    before_tool_call: { toolName: "sessions_spawn", params: {} },
    after_tool_call: { toolName: "read", params: { path: "notes.txt" } },
    message_sending: { to: "u1", content: "Green tea." },
    agent_end: { messages, success: true },
    subagent_ended: { targetSessionKey: "child", targetKind: "subagent", reason: "done", runId: "r2" },
    before_compaction: { messageCount: 8, messages },
    before_reset: { messages },
    session_end: { sessionId: "s1", messageCount: 8 },
  };
  const results = {};
  for (const [hook, event] of Object.entries(events)) {
    const { status, body } = await sidecar.post(`/v1/hooks/${hook}`, { event, ctx });
    expect([hook, status]).toEqual([hook, 200]);
    results[hook] = body.result;
  }
  expect(results.before_agent_start.prependContext).toMatch(/compacted.*green tea/is);
  expect(results.before_prompt_build.prependSystemContext).toContain("ClawVault");

  const metrics = await sidecar.metrics();
  for (const [plugin, hooks] of Object.entries(HOOKS)) {
    const series = metrics
      .select("hookscope_handler_duration_seconds_count", { plugin })
      .filter(({ value }) => value > 0);
    expect([...new Set(series.map(({ labels }) => labels.hook))].sort().join(" ")).toBe(hooks);
    expect(series.filter(({ labels }) => ["error", "timeout"].includes(labels.outcome))).toEqual([]);
  }
  expect(metrics.sum("hookscope_registrations_refused_total")).toBe(0);
  expect(await sidecar.stop()).toBe(0);
  expect(sidecar.stderr).not.toContain("refused a fetch");
});

it("tells in doctor why their prompt hooks never fire by default", async () => {
  const [args, options] = setUp({});
  const { url } = await startSidecar(args, options);
  const { stdout } = await hookscope(["doctor", "--url", url], { home: options.home });
  expect(stdout).toContain("fix: plugins.entries.clawvault.hooks.allowConversationAccess: true");
  expect(stdout).toContain("fix: plugins.entries.oh-my-openclaw.hooks.allowConversationAccess: true");
  expect(stdout).toMatch(/unsupported, ignored: .*registerTool/);
});
