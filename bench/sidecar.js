// The sidecar's routes, start-up and memory. Times are the CPU of its process, with spans exported over OTLP.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { recordedEvents } from "./dispatch/workloads.js";
import { medians, reportGrowth, time } from "./measure.js";
import { cpuMicrosPerRequest, launch, MAIN, startCollector } from "./servers/launch.js";

const collector = await startCollector();
const guard = fileURLToPath(new URL("../examples/guard", import.meta.url));
const megabytes = async (server) => `${Math.round((await server.usage()).rssBytes / 1e6)} MB`;

async function growth(work, server, usual, tenfold) {
  const of = (options) => () => cpuMicrosPerRequest(server, options);
  const times = await medians({ usual: of(usual), tenfold: of(tenfold) }, 5);
  reportGrowth(work, times.usual, times.tenfold);
}

for (const [name, env] of Object.entries({ "without export": {}, "exporting spans": collector.env })) {
  let idle;
  async function startUp() {
    const startedMs = performance.now();
    const server = await launch(MAIN, ["serve"], env);
    const micros = (performance.now() - startedMs) * 1000;
    await server.scrape();
    idle = await megabytes(server);
    server.stop();
    return micros;
  }
  console.log(`start-up, ${name}: ${time((await medians({ startUp }, 5)).startUp)} of wall time, then ${idle}`);
}

const IMPORT = 'const from = performance.now(); await import("hookscope"); console.log(performance.now() - from)';
const importing = () => 1000 * Number(execFileSync(process.execPath, ["--input-type=module", "--eval", IMPORT]));
console.log(`importing the library: ${time((await medians({ importing }, 5)).importing)} of wall time`);

const sidecar = await launch(MAIN, ["serve", "--plugin", guard], { ...collector.env, HOOKSCOPE_TOKEN: "token" });

const recording = recordedEvents().map(JSON.stringify).join("\n");
let copies = 0;
/** The recording again, as new runs in new traces. */
const anotherCopy = () =>
  recording.replaceAll('"run-', `"run${++copies}-`).replace(/(?<="traceId":")\w{8}/g, String(copies).padStart(8, "0"));
const batch = (count, calls) => ({
  path: "/v1/events",
  clients: 2,
  calls,
  body: () => Array.from({ length: count }, anotherCopy).join("\n"),
});
await growth("ingest of the 662 recorded events", sidecar, batch(1, 30), batch(10, 4));

const toolCall = (records, calls) => ({
  path: "/v1/hooks/before_tool_call",
  headers: { authorization: "Bearer token" },
  calls,
  body: JSON.stringify({
    event: {
      toolName: "exec",
      params: { command: "ls", env: Array(records).fill({ name: "A", value: "x".repeat(75) }) },
    },
  }),
});
await growth("HTTP dispatch to a guard, 10 kB of params", sidecar, toolCall(100, 1000), toolCall(1000, 200));
console.log(`memory after that load: ${await megabytes(sidecar)}`);
assert.doesNotMatch(await sidecar.scrape(), /^hookscope_dropped_total\{kind="span"/m);
sidecar.stop();

/** A sidecar that has seen this many models and plugins, each often enough to earn a label if there is room. */
async function scrapeWith(names) {
  const server = await launch(MAIN, ["serve"]);
  const lines = Array.from({ length: names * 20 }, (_, index) => {
    const name = `name-${Math.floor(index / 20)}`;
    const event = {
      provider: "p",
      model: name,
      durationMs: index,
      timeToFirstByteMs: 1,
      contextTokenBudget: 9,
      usage: { input: 1, output: 1 },
    };
    const handlers = ["ok", "error", "timeout"].map((outcome) => ({ plugin: name, outcome, durationMs: index }));
    return JSON.stringify({ hook: "model_call_ended", event, handlers });
  });
  await cpuMicrosPerRequest(server, { path: "/v1/events", body: lines.join("\n"), calls: 1 });
  const options = {
    method: "GET",
    path: "/metrics",
    headers: { accept: "application/openmetrics-text" },
    calls: 10,
    clients: 1,
  };
  const { micros } = await medians({ micros: () => cpuMicrosPerRequest(server, options) }, 3);
  const bytes = (await server.scrape()).length;
  server.stop();
  return `${time(micros)} for ${Math.round(bytes / 1000)} kB`;
}
console.log(`a scrape: ${await scrapeWith(6)}; at the series cap ${await scrapeWith(600)}`);
