import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { vi } from "vitest";
import { freePort } from "./free-port.js";
import { atEnd, scratchFolder } from "./scratch.js";

/** A real Prometheus on loopback that scrapes `targetUrl` as the job `hookscope`. Resolves after its first scrape. */
export async function startPrometheus(targetUrl, { interval = "1s", ruleFiles = [] } = {}) {
  const folder = scratchFolder();
  const config = {
    global: { scrape_interval: interval, evaluation_interval: interval },
    rule_files: ruleFiles,
    scrape_configs: [{ job_name: "hookscope", static_configs: [{ targets: [new URL(targetUrl).host] }] }],
  };
  writeFileSync(join(folder, "prometheus.yml"), JSON.stringify(config));
  const address = `127.0.0.1:${await freePort()}`;
  const args = [`--web.listen-address=${address}`, "--enable-feature=exemplar-storage", "--storage.tsdb.path=data"];
  const child = spawn("prometheus", ["--config.file=prometheus.yml", ...args], { cwd: folder, stdio: "ignore" });
  await once(child, "spawn");
  atEnd(() => child.kill("SIGKILL") && once(child, "exit"));

  async function api(path, parameters) {
    const answer = await (await fetch(`http://${address}/api/v1/${path}?${new URLSearchParams(parameters)}`)).json();
    if (answer.status !== "success") throw new Error(`${parameters?.query}: ${answer.error}`);
    return answer.data;
  }
  const query = async (expression) => (await api("query", { query: expression })).result;
  const scalar = async (expression) => Number((await query(expression))[0]?.value[1]);
  await vi.waitUntil(async () => (await scalar("up").catch(() => 0)) === 1, { timeout: 60_000, interval: 250 });
  return { api, query, scalar };
}
