import type { DispatchIds, Json } from "./hooks/context.js";
import type { Observer } from "./hooks/observer.js";
import { createHost, type HostOptions, type Sessions } from "./host/host.js";
import type { DispatchFunction } from "./host/results.js";
import type { CloseOptions } from "./host/shutdown.js";
import type { HostConfig } from "./plugins/config.js";
import type { PluginEntry } from "./plugins/entry.js";
import { type Inspection, inspect } from "./plugins/inspection.js";
import { Plugins } from "./plugins/plugins.js";
import { Runner, type RunnerOptions } from "./runtime/runner.js";
import { createTelemetry, type Telemetry } from "./telemetry/index.js";

export interface RuntimeOptions extends Omit<RunnerOptions, "observer">, HostOptions {
  plugins?: readonly PluginEntry[];
  config?: HostConfig;
  telemetry?: Telemetry | false;
}

export interface Runtime {
  readonly telemetry: Telemetry | undefined;
  /** Runs a hook's handlers, and the host rules around them. */
  dispatch: DispatchFunction;
  /** Reports a fact that is not a hook, such as the end of a run. */
  signal: Observer["signal"];
  readonly sessions: Sessions;
  inspect(): Inspection;
  /** Removes a plugin's registrations, runs its cleanup callbacks and erases its state in every session. */
  disablePlugin(pluginId: string): Promise<void>;
  /** Cancels pending approvals and all later ones. For a server that waits for its open requests before `close`. */
  cancelApprovals(): void;
  /** Waits for `agent_end`, then takes at most two seconds to end open sessions and let plugins clean up. */
  close(options?: CloseOptions): Promise<void>;
}

const OPTIONS: Record<keyof RuntimeOptions, true> = {
  ...{ plugins: true, config: true, telemetry: true, logger: true, logErrorText: true, toolGroups: true },
  ...{ approve: true, installPolicy: true, stateDir: true, store: true, sessionExists: true, maxRevisions: true },
};

// A misspelt `plugins` would otherwise give a runtime without its guards.
function checkOptions(options: RuntimeOptions): void {
  const unknown = Object.keys(options).find((key) => !Object.hasOwn(OPTIONS, key));
  if (unknown) throw new TypeError(`createRuntime has no option "${unknown}"`);
  const { plugins = [] } = options;
  if (!Array.isArray(plugins) || plugins.some((plugin) => typeof plugin === "string")) {
    throw new TypeError("plugins must be an array of plugin entries; for paths, pass `await loadPlugins({ paths })`");
  }
}

/** Registers the plugins, and throws if one of them fails or the configuration is wrong. */
export function createRuntime(options: RuntimeOptions = {}): Runtime {
  checkOptions(options);
  const { config = {} } = options;
  const telemetry = options.telemetry === false ? undefined : (options.telemetry ?? createTelemetry());
  const runner = new Runner({ ...options, observer: telemetry });
  const host = createHost(runner, options, { config, disabledPlugins: () => [...plugins.disabled.keys()] });
  const plugins: Plugins = new Plugins(options.plugins ?? [], config, runner, host.services);
  let graceMs: Promise<number> | undefined;

  function dispatch(hook: string, event?: Json, ctx?: Json, onStart?: (ids: DispatchIds) => void): unknown {
    host.tracker.see(event, ctx);
    return runner.dispatch(hook, event, ctx, onStart);
  }

  return {
    telemetry,
    dispatch: dispatch as DispatchFunction,
    signal: (signal, fields, ctx) => runner.observer.signal(signal, fields, ctx),
    sessions: host.sessions,
    inspect: () => inspect(plugins, runner.registry, host.policies.handlers),
    async disablePlugin(pluginId) {
      const notified = host.cleanups.notify({ reason: "disable" }, pluginId);
      plugins.disable(pluginId);
      await Promise.all([notified, host.cleanups.erasePlugins([pluginId])]);
    },
    cancelApprovals: () => host.approvals.close(),
    async close(closeOptions = {}) {
      graceMs ??= host.close(closeOptions);
      await runner.close(await graceMs);
      telemetry?.flush();
    },
  };
}
