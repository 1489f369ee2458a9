// What the host rules add to a turn in which none of them acts, and what session state costs when it is used.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { cpuMicros, medians, reportGrowth, time } from "./measure.js";
import { fromSource } from "./source.js";

const { createRuntime } = await fromSource("index");
const { createHandler } = await fromSource("runtime/registry");
const { Runner } = await fromSource("runtime/runner");

const message = { role: "toolResult", content: "ok", details: { exitCode: 0 } };
const prompt = { prompt: "hi", messages: [] };
const RULED = Object.entries({
  inbound_claim: { content: "hi" },
  agent_turn_prepare: prompt,
  before_prompt_build: prompt,
  before_agent_run: prompt,
  before_tool_call: { toolName: "exec", params: { command: "ls" } },
  resolve_exec_env: { toolName: "exec", host: "gateway" },
  tool_result_persist: { message },
  before_message_write: { message },
  before_agent_finalize: { sessionId: "s" },
  agent_end: { messages: [], success: true },
  reply_payload_sending: { payload: { text: "hi" }, kind: "final" },
  message_sending: { to: "u", content: "hi" },
});

const stateDir = mkdtempSync(join(tmpdir(), "hookscope-bench-"));
const idle = () => {};
let api;
function register(given) {
  api = given;
  for (const [hook] of RULED) api.on(hook, idle);
}
const runtime = createRuntime({
  plugins: [{ id: "p", register }],
  stateDir,
  sessionExists: () => true,
  telemetry: false,
});
const bare = new Runner();
for (const [hook] of RULED) bare.registry.add(createHandler({ pluginId: "p", pluginConfig: {} }, hook, idle));

const turnsOn = (target) => () =>
  cpuMicros(5000, async () => {
    for (const [hook, event] of RULED) await target.dispatch(hook, event, { runId: "r", sessionKey: "k" });
  });
const { ruled, plain } = await medians({ ruled: turnsOn(runtime), plain: turnsOn(bare) });
console.log(`${RULED.length} dispatches with idle rules: ${time(ruled)}, without rules ${time(plain)}`);

const injecting = (count) => () =>
  cpuMicros(10, async () => {
    for (let index = 0; index < count; index++) await api.enqueueNextTurnInjection({ sessionKey: "k", text: "note" });
    await runtime.dispatch("agent_turn_prepare", prompt, { sessionKey: "k" });
  });
const { usual, tenfold } = await medians({ usual: injecting(3), tenfold: injecting(30) }, 3);
reportGrowth("storing and delivering 3 injections", usual, tenfold);

await runtime.close();
rmSync(stateDir, { recursive: true });
