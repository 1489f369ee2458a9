import { AsyncLocalStorage } from "node:async_hooks";
import { text } from "node:stream/consumers";
import { setImmediate as nextLoopTurn } from "node:timers/promises";
import { onTestFinished, vi } from "vitest";
import { HOOK_NAMES, specOf } from "../../../src/hooks/catalog.js";
import { createPlugin } from "../../../src/openclaw/plugin.js";
import { TESTED_VERSIONS } from "../../../src/openclaw/status.js";
import { TICK_MS } from "../../../src/openclaw/ticks.js";
import { listen } from "../upstream.js";

export const TRACE_ID = "a".repeat(32);
export const traceAt = (span) => ({ traceId: TRACE_ID, spanId: String(span).padStart(16, "b"), traceFlags: "01" });

/** Takes event lines. `answer` may be set to a status, "hang up" or "silence". */
async function startReceiver() {
  const receiver = { requests: [], lines: [], answer: 200 };
  receiver.url = await listen(async (request, response) => {
    const lines = (await text(request).catch(() => "")).split("\n").filter(Boolean).map(JSON.parse);
    const { answer } = receiver;
    receiver.requests.push({ url: request.url, headers: request.headers, lines });
    if (answer === "hang up") response.destroy();
    if (answer === 200) receiver.lines.push(...lines);
    if (typeof answer === "number") response.writeHead(answer).end("{}");
  });
  return receiver;
}

function withTimeout(result, timeoutMs) {
  if (!timeoutMs) return result;
  return Promise.race([result, new Promise((_, reject) => setTimeout(reject, timeoutMs, new Error("timed out")))]);
}

/** Dispatches as OpenClaw's runner does, in the ways that a wrapper can tell apart. */
function createRunner(registry) {
  const entriesOf = (hook) =>
    registry()
      .typedHooks.filter(({ hookName }) => hookName === hook)
      .sort((a, b) => (b.priority ?? 0) - (a.priority ?? 0));
  const call = async (entry, event, ctx) => withTimeout(entry.handler(event, ctx), entry.timeoutMs);
  const kinds = {
    sync: (hook) => (event, ctx) => entriesOf(hook).map((entry) => entry.handler(event, ctx))[0],
    observe: (hook) => async (event, ctx) => {
      await Promise.allSettled(entriesOf(hook).map((entry) => call(entry, event, ctx)));
    },
    inTurn: (hook) => async (event, ctx) => {
      let merged;
      for (const entry of entriesOf(hook)) {
        const failure = specOf(hook).closed ? undefined : () => {};
        merged = (await call(entry, event, ctx).catch(failure)) ?? merged;
        if (merged?.block || merged?.handled) break;
      }
      return merged;
    },
  };
  const runner = { hasHooks: (hook) => entriesOf(hook).length > 0 };
  for (const hook of HOOK_NAMES) {
    const method = `run_${hook}`.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
    runner[method] = (kinds[specOf(hook).kind] ?? kinds.inTurn)(hook);
  }
  runner.runAuthorizedPromptBuild = async () => {};
  runner.runInboundClaimForPlugin = (_pluginId, event, ctx) => kinds.inTurn("inbound_claim")(event, ctx);
  return runner;
}

/** A stand-in for OpenClaw with the plugin loaded. The plugin's timer moves only when `tick` is called. */
export async function fakeGateway({ version = TESTED_VERSIONS[0], settings, config, sdk, before } = {}) {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  const receiver = await startReceiver();
  const traces = new AsyncLocalStorage();
  const listeners = new Set();
  const subscribe = (listener, include) => {
    const entry = { listener, include };
    listeners.add(entry);
    return () => listeners.delete(entry);
  };
  let service;

  const gateway = {
    receiver,
    registry: { typedHooks: [], trustedToolPolicies: [] },
    runner: createRunner(() => gateway.registry),
    /** The gateway makes a runner of its own for gateway_start and gateway_stop. */
    privateRunner: createRunner(() => gateway.registry),
    diagnostics: true,
    listeners,
    log: [],
    on: (pluginId, hookName, handler, options) =>
      gateway.registry.typedHooks.push({ pluginId, hookName, handler, ...options }),
    inTrace: (run) => traces.run(traceAt(1), run),
    emit(event, metadata = { trusted: true }) {
      for (const { listener, include } of listeners) if (include.includes(event.type)) listener(event, metadata);
    },
    agentEvent: (stream, data, run) => gateway.emit({ type: "agent event", stream, runId: "run-1", data, ...run }),
    register() {
      gateway.registry.typedHooks = gateway.registry.typedHooks.filter(({ pluginId }) => pluginId !== "hookscope");
      let registered;
      createPlugin(async () => hostSdk).register({
        id: "hookscope",
        config,
        pluginConfig: { url: receiver.url, ...settings },
        runtime: { version, events: { onAgentEvent: (listener) => subscribe(listener, ["agent event"]) } },
        logger: { info: (line) => gateway.log.push(line), warn: (line) => gateway.log.push(line) },
        on: (...args) => gateway.on("hookscope", ...args),
        registerService: (given) => (registered = given),
      });
      return registered;
    },
    start() {
      service = gateway.register();
      return service.start();
    },
    stop: () => service.stop(),
    async tick(ms = TICK_MS) {
      for (let passedMs = 0; passedMs < ms; passedMs += TICK_MS) {
        await nextLoopTurn();
        vi.advanceTimersByTime(TICK_MS);
      }
    },
    /** Ticks until `check` holds of the lines that have arrived. */
    async until(check) {
      for (const deadline = Date.now() + 30_000; !check(receiver.lines); await gateway.tick()) {
        if (Date.now() > deadline) throw new Error(`Gave up waiting for ${check}`);
      }
    },
    /** Stops the plugin, and gives all that it sent but its status. */
    async sent() {
      await gateway.stop();
      return receiver.lines.filter((line) => line.signal !== "source_status");
    },
  };

  const hostSdk = {
    getGlobalHookRunner: () => gateway.runner,
    getPluginRuntimeGatewayRequestScope: () => ({ pluginRegistry: gateway.registry }),
    areDiagnosticsEnabledForProcess: () => gateway.diagnostics,
    createDiagnosticTraceContextFromActiveScope({ spanId }) {
      const active = traces.getStore();
      return active ? { ...active, spanId, parentSpanId: active.spanId } : { traceId: "f".repeat(32), spanId };
    },
    onInternalDiagnosticEvent: (listener, { include }) => subscribe(listener, include),
    ...sdk,
  };

  onTestFinished(async () => {
    receiver.answer = 200;
    await gateway.stop();
    delete globalThis[Symbol.for("hookscope.openclaw.v1")];
    vi.useRealTimers();
  });
  before?.(gateway);
  await gateway.start();
  return gateway;
}

export const names = (lines) => lines.map((line) => line.hook ?? line.signal);
