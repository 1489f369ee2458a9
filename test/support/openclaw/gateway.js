import { execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { freePort } from "../free-port.js";

const fromHere = (path) => fileURLToPath(new URL(path, import.meta.url));
const NODE_24 = fromHere("../../../.tools/conda/bin/node");
const OPENCLAW = fromHere("../../../.tools/openclaw/node_modules/openclaw/openclaw.mjs");

const GATEWAY_TOKEN = "canary-gateway-token";
/** Also in the gateway's environment, under this name. */
export const SIDECAR_TOKEN = "token-from-the-environment";
/** The client denies every request for approval, after this long. */
export const DENIAL_MS = 500;
export const PRICES_PER_MILLION = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };
export const TROUBLEMAKERS = Object.fromEntries(
  ["sloth", "bouncer", "crasher"].map((id) => [id, { path: fromHere(`plugins/${id}`), conversation: true }]),
);

export async function until(what, check, withinMs = 90_000) {
  for (const deadline = Date.now() + withinMs; Date.now() < deadline; await sleep(50)) {
    const found = await check();
    if (found) return found;
  }
  throw new Error(`Gave up waiting for ${what}`);
}

/** A real OpenClaw gateway with a home of its own, on loopback, with all that would reach the network turned off. */
export class Gateway {
  output = "";
  #home = mkdtempSync(join(tmpdir(), "hookscope-openclaw-"));
  #state = join(this.#home, ".openclaw");
  #env = {
    PATH: `${dirname(NODE_24)}:${process.env.PATH}`,
    HOME: this.#home,
    TMPDIR: this.#home,
    SIDECAR_TOKEN,
    NO_COLOR: "1",
    DO_NOT_TRACK: "1",
    OPENCLAW_NO_AUTO_UPDATE: "1",
    OPENCLAW_DISABLE_BONJOUR: "1",
    OPENCLAW_SKIP_CHANNELS: "1",
    OPENCLAW_NO_RESPAWN: "1",
  };
  #port;
  #child;
  #exited;
  #client;

  /** `plugins` maps an id to `{ path, config, conversation }`. */
  static async configure({ providerUrl, plugins, diagnostics = {} }) {
    const gateway = new Gateway();
    const port = await freePort();
    gateway.#port = port;
    const workspace = join(gateway.#state, "workspace");
    const model = (id) => ({ id, name: id, contextWindow: 128_000, cost: PRICES_PER_MILLION });
    const entry = ({ config, conversation }) => ({
      enabled: true,
      config,
      hooks: conversation && { allowConversationAccess: true },
    });
    gateway.#write("workspace/note.txt", "canary-file-text");
    const settings = { retry: { provider: { maxRetries: 1 } }, compaction: { keepRecentTokens: 1 } };
    gateway.#write("agents/main/agent/settings.json", JSON.stringify(settings));
    const config = {
      gateway: {
        ...{ mode: "local", bind: "loopback", port, controlUi: { enabled: false } },
        auth: { mode: "token", token: GATEWAY_TOKEN },
      },
      update: { checkOnStart: false },
      telemetry: { enabled: false },
      discovery: { mdns: { mode: "off" } },
      browser: { enabled: false },
      logging: { file: join(gateway.#home, "openclaw.log") },
      diagnostics,
      models: {
        mode: "replace",
        catalogRefresh: { enabled: false },
        providers: {
          mock: {
            ...{ baseUrl: `${providerUrl}/v1`, apiKey: "canary-provider-key", api: "openai-completions" },
            models: [model("primary"), model("backup")],
          },
        },
      },
      agents: {
        defaults: {
          ...{ workspace, skipBootstrap: true, heartbeat: { every: "0m" } },
          model: { primary: "mock/primary", fallbacks: ["mock/backup"] },
        },
      },
      tools: { allow: ["read", "sessions_spawn"] },
      plugins: {
        allow: Object.keys(plugins),
        slots: { memory: "none" },
        load: { paths: Object.values(plugins).map(({ path }) => path) },
        entries: Object.fromEntries(Object.entries(plugins).map(([id, plugin]) => [id, entry(plugin)])),
      },
    };
    gateway.#write("openclaw.json", JSON.stringify(config));
    return gateway;
  }

  /** Runs the `openclaw` command in this gateway's home. */
  cli(args, env = {}) {
    return promisify(execFile)(NODE_24, [OPENCLAW, ...args], { env: { ...env, ...this.#env }, cwd: this.#home });
  }

  async start(nodeArgs = []) {
    this.#child = spawn(NODE_24, [...nodeArgs, OPENCLAW, "gateway"], { env: this.#env, cwd: this.#home });
    this.#exited = once(this.#child, "exit");
    for (const stream of [this.#child.stdout, this.#child.stderr]) stream.on("data", (text) => (this.output += text));
    await until("the gateway to be ready", async () => {
      if (this.#child.exitCode !== null) throw new Error(`The gateway exited:\n${this.output}`);
      const response = await fetch(`http://127.0.0.1:${this.#port}/readyz`).catch(() => undefined);
      return response?.ok;
    });
    this.#client = await Client.connect(this.#port);
    return this;
  }

  get pid() {
    return this.#child.pid;
  }

  rpc(method, params, frame) {
    return this.#client.request(method, params, frame);
  }

  /** The gateway refuses a reload until the last run has let go of its plugins. */
  reload(pluginId) {
    return until("a reload", () => this.rpc("plugins.reload", { plugins: [{ pluginId }] }).catch(() => false));
  }

  /** Sends `play:<name>` in a session of its own, as run `run-<name>`, and resolves to how the chat ended. */
  async chat(name, { frame } = {}) {
    const runId = `run-${name}`;
    const ended = this.#client.next(
      ({ event, payload }) =>
        event === "chat" && payload.runId === runId && ["final", "error", "aborted"].includes(payload.state),
    );
    const message = `play:${name} canary-chat-text`;
    await this.rpc("chat.send", { sessionKey: sessionKey(name), message, idempotencyKey: runId }, frame);
    const { state, message: reply } = (await ended).payload;
    return { state, text: reply?.content?.map(({ text }) => text).join("") };
  }

  /** Stops it as an operator would, and resolves to its exit code. */
  async stop() {
    this.#client?.close();
    this.#child?.kill("SIGTERM");
    const overdue = setTimeout(() => this.#child?.kill("SIGKILL"), 30_000);
    const [code] = (await this.#exited) ?? [];
    clearTimeout(overdue);
    rmSync(this.#home, { recursive: true, force: true, maxRetries: 3 });
    return code;
  }

  #write(path, text) {
    mkdirSync(dirname(join(this.#state, path)), { recursive: true });
    writeFileSync(join(this.#state, path), text);
  }
}

export const sessionKey = (name) => `agent:main:canary-person-${name}`;

/** The gateway's WebSocket protocol. Node 20 has no WebSocket of its own, so this takes the one that OpenClaw uses. */
class Client {
  #waiting = new Set();

  static async connect(port) {
    const { default: WebSocket } = await import(fromHere("../../../.tools/openclaw/node_modules/ws/wrapper.mjs"));
    const client = new Client(new WebSocket(`ws://127.0.0.1:${port}`));
    await client.next(({ event }) => event === "connect.challenge");
    await client.request("connect", {
      ...{ minProtocol: 4, maxProtocol: 4, role: "operator", scopes: ["operator.admin"], caps: ["approvals"] },
      client: { id: "gateway-client", version: "1", platform: "linux", mode: "backend" },
      auth: { token: GATEWAY_TOKEN },
    });
    return client;
  }

  constructor(socket) {
    this.socket = socket;
    socket.on("message", (data) => {
      const frame = JSON.parse(data);
      if (frame.event === "plugin.approval.requested") {
        setTimeout(
          () => this.request("plugin.approval.resolve", { id: frame.payload.id, decision: "deny" }),
          DENIAL_MS,
        );
      }
      for (const waiter of this.#waiting)
        if (waiter.matches(frame) && this.#waiting.delete(waiter)) waiter.resolve(frame);
    });
    socket.on("close", () => {
      for (const waiter of this.#waiting) waiter.reject(new Error("The gateway closed the connection"));
    });
  }

  next(matches) {
    return new Promise((resolve, reject) => this.#waiting.add({ matches, resolve, reject }));
  }

  async request(method, params, frame) {
    const id = randomUUID();
    this.socket.send(JSON.stringify({ type: "req", id, method, params, ...frame }));
    const { ok, payload, error } = await this.next((answer) => answer.type === "res" && answer.id === id);
    if (!ok) throw new Error(`${method}: ${JSON.stringify(error)}`);
    return payload;
  }

  close() {
    this.#waiting.clear();
    this.socket.close();
  }
}
