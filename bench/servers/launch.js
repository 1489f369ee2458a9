import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { Agent, createServer, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { finished } from "node:stream/promises";
import { setTimeout } from "node:timers/promises";

export const MAIN = new URL("../../dist/cli/main.js", import.meta.url);
const EXPORT_DELAY_MS = 100;

const home = mkdtempSync(join(tmpdir(), "hookscope-bench-"));
process.on("exit", () => rmSync(home, { recursive: true, force: true }));

/** Serves `listener` on loopback in this process, and yields the port. */
export async function serve(listener) {
  const server = createServer({ keepAliveTimeout: 0 }, listener).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  return server.address().port;
}

/** Accepts spans and counts their bytes. Give a sidecar its `env`. */
export async function startCollector() {
  const collector = { bytes: 0 };
  const port = await serve((incoming, response) => {
    incoming.on("data", (chunk) => (collector.bytes += chunk.length)).on("end", () => response.end());
  });
  collector.env = { OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${port}`, OTEL_BSP_SCHEDULE_DELAY: EXPORT_DELAY_MS };
  return collector;
}

/** Starts a server to be measured. It gets none of our environment, so no credentials, and exits when we do. */
export async function launch(script, args, env) {
  const child = fork(script, args, {
    cwd: home,
    env: { HOME: home, NODE_ENV: "production", ...env },
    execArgv: [...process.execArgv, "--import", import.meta.resolve("./preload.js")],
    stdio: ["ignore", "ignore", "inherit", "ipc"],
  });
  const [{ port }] = await once(child, "message");
  const usage = async () => (await Promise.all([once(child, "message"), child.send("usage")]))[0][0];
  const scrape = async () => (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  return { port, usage, scrape, calls: 0, stop: () => child.disconnect() };
}

/** The CPU time that the server's process spends on one request. `body` may be a function, for a new one each time. */
export async function cpuMicrosPerRequest(server, { body, calls, clients = 8, method = "POST", ...options }) {
  const agent = new Agent({ keepAlive: true });
  const before = await server.usage();
  let left = calls;
  const client = async () => {
    while (left-- > 0) {
      const outgoing = request({ host: "127.0.0.1", port: server.port, method, agent, ...options });
      const [response] = await once(outgoing.end(typeof body === "function" ? body() : body), "response");
      if (response.statusCode !== 200) throw new Error(`${options.path} answered ${response.statusCode}`);
      await finished(response.resume());
    }
  };
  await Promise.all(Array.from({ length: clients }, client));
  // Long enough for the last spans to be exported, and so paid for.
  await setTimeout(1.5 * EXPORT_DELAY_MS);
  const after = await server.usage();
  agent.destroy();
  server.calls += calls;
  return (after.cpuMicros - before.cpuMicros) / calls;
}
