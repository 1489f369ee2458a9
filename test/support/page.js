import { createRuntime } from "../../src/create-runtime.js";
import { createSidecar } from "../../src/sidecar/index.js";

/** A sidecar in this process, seen through the live page's data. */
export function livePage(runtimeOptions = {}) {
  const runtime = createRuntime({ logger: {}, ...runtimeOptions });
  const app = createSidecar({ runtime });
  const json = async (path) => (await app.request(path)).json();
  const overview = (query = {}) => json(`/page/overview?${new URLSearchParams(query)}`);
  return {
    app,
    runtime,
    overview,
    async post(lines) {
      const body = lines.map((line) => JSON.stringify(line)).join("\n");
      const { rejected } = await (await app.request("/v1/events", { method: "POST", body })).json();
      if (rejected.length > 0) throw new Error(JSON.stringify(rejected[0]));
    },
    /** The waterfall of the first trace that a search finds. */
    async find(q = "") {
      const [trace] = (await overview({ q })).traces;
      return trace && json(`/page/traces/${trace.traceId}`);
    },
  };
}

/** The event lines of one run, from a minute ago. Each step starts when the one before it ends. */
export function runLines(runId, steps, { outcome = "completed", at = Date.now() - 60_000 } = {}) {
  const ctx = { runId, agentId: "main" };
  const lines = steps.flatMap((step) => {
    const { takesMs, lines } = step(at);
    at += takesMs;
    return lines;
  });
  const end = outcome === "running" ? [] : [{ signal: "run_end", event: { outcome }, at }];
  return [...lines, ...end].map((line) => ({ ctx, ...line }));
}

/** Each handler is `[plugin, durationMs, outcome, syncMs]`. */
export const hook =
  (name, handlers = [], event = {}) =>
  (at) => {
    const durationMs = handlers.reduce((sum, [, ms]) => sum + ms, 0);
    const calls = handlers.map(([plugin, ms, outcome = "ok", syncMs]) => ({ plugin, durationMs: ms, outcome, syncMs }));
    return { takesMs: durationMs, lines: [{ hook: name, event, at, durationMs, handlers: calls }] };
  };

export const modelCall =
  (durationMs, fields = {}) =>
  (at) => {
    const event = { callId: `call-${at}`, provider: "acme", model: "large", ...fields };
    const ended = {
      hook: "model_call_ended",
      event: { outcome: "completed", durationMs, ...event },
      at: at + durationMs,
    };
    return { takesMs: durationMs, lines: [{ hook: "model_call_started", event, at }, ended] };
  };

export const toolCall = (toolName, durationMs) => (at) => {
  const event = { toolName, toolCallId: `tool-${at}` };
  const ended = { hook: "after_tool_call", event: { ...event, durationMs }, at: at + durationMs };
  return { takesMs: durationMs, lines: [{ hook: "before_tool_call", event, at }, ended] };
};
