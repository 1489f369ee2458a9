// What one gateway costs its backends: bytes per span, spans per run, and series, usually and at the limits.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { HOOK_NAMES } from "../dist/index.js";
import { parseMetrics } from "../test/support/exposition.js";
import { fromSource } from "./source.js";

const { HANDLER_OUTCOMES } = await fromSource("hooks/outcome");
const MAIN = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const DEMO_MS = 45_000;
const NAMES = 200;
/** A label value gets the last of the room only by coming back this often. */
const REPEATS = 20;

const whole = (value) => Math.round(value).toLocaleString("en");

async function withSidecar(command, env, use) {
  const stateDir = mkdtempSync(join(tmpdir(), "hookscope-sizing-"));
  const args = [MAIN, command, "--port", "0", "--state-dir", stateDir];
  const child = spawn(process.execPath, args, { env, stdio: ["ignore", "pipe", "ignore"] });
  const exited = once(child, "exit");
  try {
    for await (const text of child.stdout.iterator({ destroyOnReturn: false })) {
      const url = /listening on (\S+)/.exec(text)?.[1];
      if (url) return await use(url);
    }
    throw new Error(`hookscope ${command} did not start`);
  } finally {
    child.kill();
    await exited;
    rmSync(stateDir, { recursive: true });
  }
}

async function reportScrape(what, url) {
  const response = await fetch(`${url}/metrics`, { headers: { accept: "application/openmetrics-text" } });
  const metrics = parseMetrics(await response.text());
  const scrapeKb = Buffer.byteLength(metrics.text) / 1000;
  const residentMib = metrics.sum("process_resident_memory_bytes") / 2 ** 20;
  console.log(
    `${what}: ${whole(metrics.samples.length)} series, ${whole(scrapeKb)} kB a scrape, ${whole(residentMib)} MiB resident`,
  );
  return metrics;
}

const sent = { bytes: 0, gzipBytes: 0 };
const collector = createServer(async (request, response) => {
  const body = await buffer(request);
  sent.bytes += body.length;
  sent.gzipBytes += gzipSync(body).length;
  response.writeHead(200, { "content-type": "application/x-protobuf" }).end();
});
await once(collector.listen(0, "127.0.0.1"), "listening");

await withSidecar(
  "demo",
  { OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${collector.address().port}` },
  async (url) => {
    await sleep(DEMO_MS);
    const metrics = await reportScrape("the demo", url);
    const [spans, runs] = [metrics.sum("hookscope_spans_exported_total"), metrics.sum("hookscope_runs_total")];
    console.log(
      `a span in OTLP protobuf: ${whole(sent.bytes / spans)} bytes, ${whole(sent.gzipBytes / spans)} with gzip`,
    );
    console.log(
      `a run: ${whole(spans / runs)} spans, ${whole(sent.bytes / runs)} bytes (${whole(spans)} spans, ${runs} runs)`,
    );
  },
);
collector.close();

/** One turn in which the plugin, model, tool and agent all have a name of their own. */
function turnOf(index, runId) {
  const ctx = { runId, agentId: `agent-${index}`, trigger: "user" };
  const handlers = HANDLER_OUTCOMES.map((outcome) => ({ plugin: `plugin-${index}`, outcome, durationMs: 3 }));
  const usage = { input: 900, output: 90, cacheRead: 9 };
  const call = { callId: "1", provider: "acme", model: `model-${index}`, durationMs: 800, usage, costUsd: 0.01 };
  return [
    { hook: HOOK_NAMES[index % HOOK_NAMES.length], durationMs: 21, handlers },
    { hook: "model_call_ended", event: { ...call, timeToFirstByteMs: 200, contextTokenBudget: 8000 }, ctx },
    { hook: "after_tool_call", event: { toolName: `tool-${index}`, durationMs: 40 }, ctx },
    { signal: "run_end", ctx },
  ];
}

await withSidecar("serve", {}, async (url) => {
  for (let round = 0; round < REPEATS; round++) {
    const lines = Array.from({ length: NAMES }, (_, index) => turnOf(index, `run-${round}-${index}`)).flat();
    const body = lines.map((line) => JSON.stringify(line)).join("\n");
    const { rejected } = await (await fetch(`${url}/v1/events`, { method: "POST", body })).json();
    if (rejected.length > 0) throw new Error(rejected[0].error);
  }
  await reportScrape(`${NAMES} each of plugins, models, tools and agents`, url);
});
