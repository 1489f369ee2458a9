import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../support/scratch.js";
import { hookscope, startSidecar } from "../support/sidecar.js";

const startDemo = (args, options) => startSidecar(args, { command: "demo", ...options });
const PATIENCE = { timeout: 45_000, interval: 500 };

const INCIDENTS = [
  ...[
    ["shell-guard", "blocked"],
    ["prompt-firewall", "blocked"],
    ["link-preview", "timeout"],
    ["usage-export", "error"],
  ].map(([plugin, outcome]) => ["hookscope_handler_duration_seconds_count", { plugin, outcome }]),
  ["hookscope_dispatches_total", { hook: "before_tool_call", outcome: "error" }],
  ["hookscope_dispatches_total", { hook: "subagent_ended" }],
  ...["allow-once", "deny"].map((resolution) => ["hookscope_approvals_total", { resolution }]),
  ["hookscope_tool_calls_total", { outcome: "error" }],
  ...["429", "500", "529", "context_length", "connection_closed", "aborted"].map((error_type) => [
    "gen_ai_client_operation_duration_seconds_count",
    { error_type },
  ]),
  ...["error", "aborted", "blocked", "claimed"].map((outcome) => ["hookscope_runs_total", { outcome }]),
  ...[
    "failovers",
    "cache_read_tokens",
    "cache_write_tokens",
    "reasoning_tokens",
    "cost_usd",
    "calls_without_price",
  ].map((name) => [`hookscope_model_${name}_total`, {}]),
  ["hookscope_model_rate_limit_remaining_ratio", {}],
  ["hookscope_registrations_refused_total", {}],
];

test("the demo shows every kind of incident, says that it is synthetic, and otherwise keeps quiet", async () => {
  const demo = await startDemo();
  async function missing() {
    const metrics = await demo.metrics();
    return INCIDENTS.filter(([name, labels]) => !(metrics.sum(name, labels) > 0));
  }
  await expect.poll(missing, PATIENCE).toEqual([]);
  const overview = await (await demo.request("/page/overview")).json();
  expect(overview.synthetic).toBe(true);
  expect(overview.plugins[0].plugin).toBe("memory-recall");
  expect(overview.models.some(({ calls }) => calls.some(({ contextRatio }) => contextRatio > 0.9))).toBe(true);
  expect((await demo.metrics()).sum("hookscope_dropped_total")).toBe(0);

  expect(await demo.stop("SIGINT")).toBe(0);
  expect(demo.stdout).toContain("All traffic is synthetic");
  expect(demo.stdout.trim().split("\n")).toHaveLength(3);
  expect(demo.stderr).toBe("");
});

test("the demo leaves a real sidecar's state and capture alone, and removes its own", async () => {
  const [real, temporary] = [scratchFolder(), scratchFolder()];
  const env = {
    TMPDIR: temporary,
    HOOKSCOPE_TOKEN: "",
    HOOKSCOPE_STATE_DIR: real,
    HOOKSCOPE_RAW_STREAM_PATH: join(real, "raw.jsonl"),
  };
  const demo = await startDemo([], { env });
  const [own] = readdirSync(temporary);
  await expect.poll(() => existsSync(join(temporary, own, "raw-stream.jsonl")), PATIENCE).toBe(true);
  expect(await demo.stop()).toBe(0);
  for (const folder of [real, temporary, demo.home]) expect(readdirSync(folder)).toEqual([]);
});

test("a state folder given as a flag is used and kept", async () => {
  const stateDir = scratchFolder();
  const demo = await startDemo(["--state-dir", stateDir, "--raw-stream"]);
  const body = { model: "demo-small", stream: true, messages: [] };
  const reply = await demo.request("/proxy/demo-openai/v1/chat/completions", {
    method: "POST",
    body: JSON.stringify(body),
  });
  expect(await reply.text()).toMatch(/synthetic.*data: \[DONE\]/s);
  await demo.stop();
  expect(readFileSync(join(stateDir, "raw-stream.jsonl"), "utf8")).toContain(reply.headers.get("x-request-id"));
});

test("a port that is in use ends the demo with the reason, and leaves nothing behind", async () => {
  const temporary = scratchFolder();
  const { port } = new URL((await startSidecar()).url);
  const { code, stderr } = await hookscope(["demo", "--port", port], { env: { TMPDIR: temporary } });
  expect([code, stderr]).toEqual([1, `hookscope: port ${port} on 127.0.0.1 is in use: choose another with --port\n`]);
  expect(readdirSync(temporary)).toEqual([]);
});
