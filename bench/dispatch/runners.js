import { mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Histogram, Registry } from "prom-client";

// Each takes the hooks, one handler per plugin and a tracer provider, and returns `dispatch` and `endRun`.

export async function hookscope(hooks, handlers, tracerProvider) {
  const { createRuntime, createTelemetry } = await import("../../dist/index.js");
  const plugins = handlers.map((handler, index) => ({
    id: `plugin-${index}`,
    register(api) {
      for (const hook of hooks) api.on(hook, handler(hook));
    },
  }));
  const runtime = createRuntime({ plugins, telemetry: createTelemetry({ tracerProvider }) });
  return { dispatch: runtime.dispatch, endRun: (runId) => runtime.signal("run_end", {}, { runId }) };
}

export async function openclawBare(hooks, handlers) {
  const home = mkdtempSync(join(tmpdir(), "hookscope-bench-"));
  process.on("exit", () => rmSync(home, { recursive: true, force: true }));
  Object.assign(process.env, { OPENCLAW_HOME: home, OPENCLAW_STATE_DIR: home });
  const { resolve } = createRequire(new URL("../../.tools/openclaw/", import.meta.url));
  const load = (name) => import(pathToFileURL(resolve(`openclaw/plugin-sdk/${name}`)));
  (await load("hook-runtime")).initializeGlobalHookRunner({
    hooks: [],
    trustedToolPolicies: [],
    plugins: handlers.map((_, index) => ({ id: `plugin-${index}`, status: "loaded" })),
    typedHooks: hooks.flatMap((hookName) =>
      handlers.map((handler, index) => ({
        pluginId: `plugin-${index}`,
        hookName,
        handler: handler(hookName),
        priority: 0,
      })),
    ),
  });
  const runner = (await load("plugin-runtime")).getGlobalHookRunner();
  const methodOf = (hook) => runner[`run${hook.replace(/(?:^|_)(.)/g, (_, letter) => letter.toUpperCase())}`];
  const methods = new Map(hooks.map((hook) => [hook, methodOf(hook)]));
  return { dispatch: (hook, event, ctx) => methods.get(hook)(event, ctx), endRun() {} };
}

/** OpenClaw's runner with what one would add by hand: a span per dispatch, a histogram per dispatch and handler. */
export async function openclawInstrumented(hooks, handlers, tracerProvider) {
  const registers = [new Registry()];
  const histogram = (name, labelNames) => new Histogram({ name, help: name, labelNames, registers });
  const dispatchSeconds = histogram("dispatch_seconds", ["hook"]);
  const handlerSeconds = histogram("handler_seconds", ["hook", "plugin", "outcome"]);
  const tracer = tracerProvider.getTracer("peer");

  function after(result, done) {
    if (result?.then) return result.then((value) => after(value, done));
    done();
    return result;
  }
  const timed = handlers.map((handler, index) => (hook) => {
    const run = handler(hook);
    const labels = { hook, plugin: `plugin-${index}`, outcome: "ok" };
    return (event, ctx) => {
      const startedMs = performance.now();
      return after(run(event, ctx), () => handlerSeconds.observe(labels, (performance.now() - startedMs) / 1000));
    };
  });
  const bare = await openclawBare(hooks, timed);
  const dispatch = (hook, event, ctx) =>
    tracer.startActiveSpan(`hook ${hook}`, (span) => {
      const startedMs = performance.now();
      const { traceId, spanId } = span.spanContext();
      span.setAttributes({ traceId, spanId, callDepth: 0 });
      return after(bare.dispatch(hook, event, ctx), () => {
        dispatchSeconds.observe({ hook }, (performance.now() - startedMs) / 1000);
        span.end();
      });
    });
  return { ...bare, dispatch };
}
