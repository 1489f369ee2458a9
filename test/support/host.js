import { onTestFinished } from "vitest";
import { createRuntime } from "../../src/create-runtime.js";
import { createMemoryStore } from "../../src/host/index.js";
import { metricsOf } from "./exposition.js";

export const never = () => new Promise(() => {});

/** Marks a plugin as the loader would. */
export const installed = (register, trustedToolPolicies = []) => ({
  register,
  installation: { source: "/plugins/index.js", rootDir: "/plugins", trustedToolPolicies, resolveConfig: (own) => own },
});

/** A runtime, closed with the test, for `{ id: register }`. Its state is in memory unless `stateDir` is given. */
export function host(plugins, { entries, ...options } = {}) {
  const apis = {};
  const logs = [];
  const log = (line) => logs.push(line);
  const runtime = createRuntime({
    plugins: Object.entries(plugins).map(([id, plugin]) => {
      const { register, installation } = typeof plugin === "function" ? { register: plugin } : plugin;
      return {
        id,
        installation,
        register(api) {
          apis[id] = api;
          return register(api);
        },
      };
    }),
    config: { plugins: { entries } },
    store: options.stateDir ? undefined : createMemoryStore(),
    logger: { debug: log, info: log, warn: log, error: log },
    ...options,
  });
  onTestFinished(() => runtime.close({ agentEndMs: 0 }));
  const count = async (...query) => (await metricsOf(runtime.telemetry)).sum(...query);
  const acted = (rule, action) => count("hookscope_rule_actions_total", { rule, action });
  return { runtime, dispatch: runtime.dispatch, apis, logs, count, acted };
}

/** A plugin with one handler. */
export const on =
  (...registration) =>
  (api) =>
    api.on(...registration);
