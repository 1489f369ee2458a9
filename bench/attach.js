// What the plugin adds to a turn of a real OpenClaw gateway, which has three other plugins and a mock provider.
// Turn times wander by far more than 1% from one gateway to the next, so the verdict comes from CPU profiles of two
// gateways: the time in the plugin, and in the gateway's code that works for it, less that time without the plugin.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { parseMetrics } from "../test/support/exposition.js";
import { freePort } from "../test/support/free-port.js";
import { Gateway, TROUBLEMAKERS } from "../test/support/openclaw/gateway.js";
import { startProvider } from "../test/support/openclaw/provider.js";
import { median, time } from "./measure.js";

const [WARM_UP, TURNS, LIMIT] = [10, 40, 0.01];
const inDist = (path) => fileURLToPath(new URL(`../dist/${path}`, import.meta.url));
const nowMicros = () => Number(process.hrtime.bigint() / 1000n);

// The plugin, its HTTP client, and the gateway's hook runner.
const FILES = /\/plugin\/index\.js|^node:_http_(?:client|agent)|\/dist\/hooks-[\w-]+\.mjs$/;
// What builds and delivers the events that the plugin asks for.
const FUNCTIONS =
  /^(?:dispatch(?:PluginAgentEventSubscriptions|DiagnosticEvent|ModelCall\w+Hook)|emitMessageReceivedHooks)$/;

function attributedMicros({ nodes, samples, timeDeltas, startTime }, fromMicros, toMicros) {
  const attributed = new Set();
  // A profile lists each node before its children.
  for (const { id, callFrame, children = [] } of nodes) {
    if (FILES.test(callFrame.url) || FUNCTIONS.test(callFrame.functionName)) attributed.add(id);
    if (attributed.has(id)) for (const child of children) attributed.add(child);
  }
  let [atMicros, sum] = [startTime, 0];
  for (const [index, id] of samples.entries()) {
    atMicros += timeDeltas[index];
    if (atMicros >= fromMicros && atMicros <= toMicros && attributed.has(id)) sum += timeDeltas[index];
  }
  return sum;
}

async function measure(plugins) {
  const folder = mkdtempSync(join(tmpdir(), "hookscope-bench-"));
  const provider = await startProvider();
  const gateway = await Gateway.configure({ providerUrl: provider.url, plugins });
  try {
    await gateway.start(["--cpu-prof", `--cpu-prof-dir=${folder}`]);
    const turn = (index) => gateway.chat(`${index % 2 ? "tool" : "plain"}-${index}`);
    for (let index = 0; index < WARM_UP; index++) await turn(index);
    const fromMicros = nowMicros();
    const pairsMicros = [];
    for (let index = WARM_UP; index < WARM_UP + TURNS; index += 2) {
      const before = nowMicros();
      await turn(index);
      await turn(index + 1);
      pairsMicros.push(nowMicros() - before);
    }
    // The last turn's lines are still to be sent.
    await sleep(1500);
    const toMicros = nowMicros();
    await gateway.stop();
    const mainThread = readdirSync(folder).find((name) => name.includes(`.${gateway.pid}.0.`));
    const profile = JSON.parse(readFileSync(join(folder, mainThread), "utf8"));
    return { turnMicros: median(pairsMicros) / 2, micros: attributedMicros(profile, fromMicros, toMicros) / TURNS };
  } finally {
    await gateway.stop();
    provider.close();
    rmSync(folder, { recursive: true });
  }
}

const url = `http://127.0.0.1:${await freePort()}`;
const sidecar = spawn(process.execPath, [inDist("cli/main.js"), "serve", "--port", new URL(url).port], {
  env: { HOOKSCOPE_TOKEN: "benchmark-token", HOME: tmpdir() },
});
try {
  await once(sidecar.stdout, "data");
  const without = await measure(TROUBLEMAKERS);
  const attached = await measure({ ...TROUBLEMAKERS, hookscope: { path: inDist("plugin"), config: { url } } });
  const runs = parseMetrics(await (await fetch(`${url}/metrics`)).text()).sum("hookscope_runs_total");
  if (runs !== WARM_UP + TURNS) throw new Error(`The sidecar saw ${runs} of ${WARM_UP + TURNS} turns`);

  // Each as a share of its own gateway's turn, since a busy machine stretches both alike.
  const share = attached.micros / attached.turnMicros - without.micros / without.turnMicros;
  const addedMicros = share * attached.turnMicros;
  console.log(
    `OpenClaw turn, median: ${time(without.turnMicros)} without the plugin, ${time(attached.turnMicros)} with it`,
  );
  console.log(
    `Time on the gateway's thread that the plugin adds to a turn: ${time(addedMicros)}, ${(share * 100).toFixed(2)}%`,
  );
  if (share >= LIMIT) {
    console.log(`MISSED: the limit is ${LIMIT * 100}%`);
    process.exitCode = 1;
  }
} finally {
  sidecar.kill();
}
