import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gatewayReport } from "../../src/cli/doctor/gateway.js";
import { sessionKey, TROUBLEMAKERS, until } from "../support/openclaw/gateway.js";
import * as scene from "../support/openclaw/scene.js";
import { rootsOf, startCollector } from "../support/otlp.js";
import { scratchFolder } from "../support/scratch.js";
import { startSidecar, TOKEN } from "../support/sidecar.js";

const install = (gateway, source) =>
  gateway.cli(["plugins", "install", source, "--force", "--accept-capabilities"], process.env);

test("installed from the tarball with no setting, and with the proxy on too, it counts each call once", async () => {
  // First, since some versions of npm rebuild dist/ here.
  const folder = scratchFolder();
  const pack = ["pack", "--ignore-scripts", "--silent", "--pack-destination", folder];
  const tarball = join(folder, execFileSync("npm", pack, { encoding: "utf8" }).trim().split("\n").at(-1));
  const [provider, collector] = [await scene.provider(), await startCollector()];
  // This fails if anything else has the default port, before a gateway could report to it.
  const sidecar = await startSidecar(["--port", "9470", "--upstream", `wire=${provider.url}`], { env: collector.env });
  const gateway = await scene.configuredGateway({ providerUrl: `${sidecar.url}/proxy/wire`, plugins: {} });
  await install(gateway, tarball);
  await gateway.start();
  expect(await scene.attached(sidecar)).toMatchObject({ handlersVisible: true, missing: [] });

  const turns = ["plain", "tool", "retry", "failover", "fatal"];
  for (const name of turns) await gateway.chat(name);
  const aborted = gateway.chat("abort");
  await until(
    "the call's first chunk",
    () => provider.calls.at(-1).streaming && provider.calls.at(-1).play === "abort",
  );
  await gateway.rpc("chat.abort", { sessionKey: sessionKey("abort"), runId: "run-abort" });
  await aborted;
  await scene.runsEnded(sidecar, turns.length + 1);
  await gateway.stop();

  const metrics = await sidecar.metrics();
  scene.expectCounted(metrics, provider.calls);
  expect((await scene.statusOf(sidecar)).join).toEqual({ byTraceparent: provider.calls.length, byTime: 0 });
  expect(metrics.sum("hookscope_tool_calls_total", { tool: "read", outcome: "completed" })).toBe(1);
  // With no other plugin, no hook names the agent or the trigger.
  expect(metrics.sum("hookscope_runs_total", { agent: "main", trigger: "user" })).toBe(turns.length + 1);
  expect(metrics.select("hookscope_model_cost_usd_total").map(({ labels }) => labels.agent)).toEqual(["main", "main"]);
  await sidecar.stop();

  const hashOf = ({ requestId }) => `sha256:${createHash("sha256").update(requestId).digest("hex").slice(0, 12)}`;
  const chats = collector.spans.filter(({ name }) => name.startsWith("chat "));
  expect(chats.map(({ attributes }) => attributes.upstreamRequestIdHash).sort()).toEqual(
    provider.calls.map(hashOf).sort(),
  );
  for (const { traceId } of chats) {
    const roots = rootsOf(collector.spans.filter((span) => span.traceId === traceId));
    expect(roots.map(({ name, parentSpanId }) => [name, parentSpanId])).toEqual([["invoke_agent main", undefined]]);
  }
});

test("from public hooks alone, with diagnostics off, it still counts calls and outcomes, and says what it lacks", async () => {
  const provider = await scene.provider();
  const sidecar = await startSidecar();
  const options = { providerUrl: provider.url, plugins: TROUBLEMAKERS, diagnostics: { enabled: false } };
  const gateway = await scene.configuredGateway(options);
  await install(gateway, scene.PLUGIN);
  const settings = { url: sidecar.url, token: TOKEN, wrapHandlers: false };
  await gateway.cli(["config", "set", "plugins.entries.hookscope.config", JSON.stringify(settings)]);
  await gateway.start();
  await scene.attached(sidecar);

  const turns = ["tool", "crash", "fatal"];
  for (const name of turns) await gateway.chat(name);
  await scene.runsEnded(sidecar, turns.length);
  const report = gatewayReport(await scene.statusOf(sidecar), Date.now());
  await gateway.stop();

  const metrics = await sidecar.metrics();
  expect(metrics.sum("hookscope_model_calls_total")).toBe(provider.calls.length);
  expect(metrics.sum("hookscope_model_calls_without_usage_total")).toBe(4);
  expect(metrics.sum("hookscope_runs_total", { outcome: "completed" })).toBe(2);
  expect(metrics.sum("hookscope_runs_total", { outcome: "error" })).toBe(1);
  expect(metrics.sum("hookscope_tool_calls_total", { tool: "read" })).toBe(2);
  expect(metrics.sum("hookscope_handler_duration_seconds_count")).toBe(0);
  expect(metrics.select("hookscope_source_handlers_visible")).toMatchObject([{ value: 0 }]);
  expect(report.lines.join("\n")).toMatch(/wrapHandlers is false.*diagnostics\.enabled is false/s);
});
