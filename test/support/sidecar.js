import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { parseMetrics } from "./exposition.js";
import { atEnd, scratchFolder } from "./scratch.js";

export const MAIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
export const TOKEN = "test-token";

/** Runs the built command with a home folder of its own and none of the caller's settings. */
export function spawnHookscope(args, { env, cwd, main = MAIN, nodeArgs = [], home = scratchFolder() } = {}) {
  const child = spawn(process.execPath, [...nodeArgs, main, ...args], {
    cwd: cwd ?? home,
    env: { PATH: process.env.PATH, HOME: home, HOOKSCOPE_TOKEN: TOKEN, ...env },
  });
  const run = {
    child,
    home,
    stdout: "",
    stderr: "",
    exited: once(child, "close").then(([code, signal]) => code ?? signal),
  };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      run[stream] += text;
    });
  }
  atEnd(() => child.kill("SIGKILL") && run.exited);
  return run;
}

/** Runs a command to its end. */
export async function hookscope(args, options) {
  const run = spawnHookscope(args, options);
  return { code: await run.exited, stdout: run.stdout, stderr: run.stderr };
}

/** Starts `hookscope serve` on a free port, unless `args` names one. `command: "demo"` starts that instead. */
export async function startSidecar(args = [], { command = "serve", ...options } = {}) {
  const run = spawnHookscope([command, "--port", "0", ...args], options);
  const url = await new Promise((resolve, reject) => {
    run.child.stdout.on("data", () => {
      const found = /listening on (\S+)\n/.exec(run.stdout);
      if (found) resolve(found[1].replace("0.0.0.0", "127.0.0.1"));
    });
    run.exited.then((code) => reject(new Error(`the sidecar exited with ${code}: ${run.stderr}`)));
  });
  const request = (path, init = {}) =>
    fetch(url + path, { ...init, headers: { authorization: `Bearer ${TOKEN}`, ...init.headers } });
  async function post(path, body, headers) {
    const raw = typeof body === "string" || body instanceof Uint8Array;
    const response = await request(path, { method: "POST", headers, body: raw ? body : JSON.stringify(body) });
    return { status: response.status, body: await response.json() };
  }
  return Object.assign(run, {
    url,
    request,
    post,
    postEvents: (lines) => post("/v1/events", lines.map((line) => JSON.stringify(line)).join("\n")),
    metrics: async () => parseMetrics(await (await request("/metrics")).text()),
    /** Resolves to the exit code. A drained stop has exported every span. */
    stop(signal = "SIGTERM") {
      run.child.kill(signal);
      return run.exited;
    },
  });
}
