import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test, vi } from "vitest";
import { freePort } from "../support/free-port.js";
import { atEnd, scratchFolder } from "../support/scratch.js";
import { startSidecar } from "../support/sidecar.js";

const OTEL_TUI = fileURLToPath(new URL("../../.tools/conda/bin/otel-tui", import.meta.url));
const PATIENCE = { timeout: 30_000, interval: 250 };

/** otel-tui embeds the Collector's own OTLP receiver. It runs in a tmux server of its own. */
async function startViewer() {
  const folder = scratchFolder();
  const tmux = (...args) =>
    execFileSync("tmux", ["-u", "-S", join(folder, "tmux"), ...args], { encoding: "utf8", cwd: folder });
  const ports = { http: await freePort(), grpc: await freePort() };
  const flags = ["--host=127.0.0.1", "--disable-internal-metrics", `--http=${ports.http}`, `--grpc=${ports.grpc}`];
  tmux("new-session", "-d", "-x", "220", "-y", "70", OTEL_TUI, ...flags);
  atEnd(() => tmux("kill-server"));
  await vi.waitFor(() => fetch(`http://127.0.0.1:${ports.http}`), PATIENCE);
  return { ports, screen: () => tmux("capture-pane", "-p"), press: (key) => tmux("send-keys", key) };
}

function turnAt(at) {
  const ctx = { runId: "run-1", agentId: "main" };
  const call = { callId: "call-1", provider: "acme", model: "large" };
  const tool = { toolName: "exec", toolCallId: "tool-1" };
  const handlers = [{ plugin: "memory", outcome: "modified", durationMs: 400 }];
  return [
    { hook: "before_prompt_build", at, durationMs: 400, handlers, ctx },
    { hook: "model_call_ended", at: at + 1400, event: { ...call, durationMs: 900, outcome: "completed" }, ctx },
    { hook: "after_tool_call", at: at + 1800, event: { ...tool, durationMs: 300 }, ctx },
    { signal: "run_end", at: at + 2000, ctx },
  ];
}

test.each([
  ["http/protobuf", "http"],
  ["http/json", "http"],
  ["grpc", "grpc"],
])("otel-tui accepts a turn over %s and shows its tree", async (protocol, port) => {
  const viewer = await startViewer();
  const sidecar = await startSidecar([], {
    env: {
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${viewer.ports[port]}`,
      OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
    },
  });
  await sidecar.postEvents(turnAt(Date.now() - 5000));
  await sidecar.stop();
  expect(sidecar.stderr).not.toContain("dropped");

  // The list of traces holds the sidecar's start, the turn, and the sidecar's stop.
  await vi.waitFor(() => expect(viewer.screen()).toMatch(/gateway_start.*invoke_agent main.*gateway_stop/s), PATIENCE);
  viewer.press("Down");
  viewer.press("Enter");
  // A row of the timeline is indented by one column for each level below the root.
  const tree = () =>
    [...viewer.screen().matchAll(/^││( *└)?[ ▼](\w+ \w+) \d/gm)].map(([, branch = "", name]) => [branch.length, name]);
  await vi.waitFor(
    () =>
      expect(tree()).toEqual([
        [0, "invoke_agent main"],
        [1, "hook before_prompt_build"],
        [2, "handler memory"],
        [1, "chat large"],
        [1, "hook model_call_ended"],
        [1, "execute_tool exec"],
        [1, "hook after_tool_call"],
      ]),
    PATIENCE,
  );
});
