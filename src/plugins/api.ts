import type { Log } from "../runtime/log.js";
import type { PluginApi } from "./entry.js";
import { resolveUserPath } from "./paths.js";
import type { Plugin } from "./plugin.js";
import { unsupportedApi } from "./unsupported.js";

/** The object that a plugin's `register` receives. No member needs `this`, since plugins copy and destructure it. */
export function createApi(plugin: Plugin): PluginApi {
  const { entry, host, runner } = plugin;
  const { id, installation } = entry;
  const unsupported = unsupportedApi((member) => plugin.reportUnsupported(member));
  const at = (level: keyof Log) => (message: string) => runner.log[level](`[${id}] ${message}`);

  const state: PluginApi["session"]["state"] = {
    registerSessionExtension: (extension) =>
      plugin.accept("registerSessionExtension", [], () => host.addExtension(id, extension)),
  };
  const workflow: PluginApi["session"]["workflow"] = {
    enqueueNextTurnInjection: (injection) => plugin.enqueue(injection),
  };
  const lifecycle: PluginApi["lifecycle"] = {
    registerRuntimeLifecycle: (registration) =>
      plugin.accept("registerRuntimeLifecycle", [], () => host.addLifecycle(id, registration)),
  };

  return {
    ...unsupported,
    id,
    name: entry.name ?? id,
    version: entry.version,
    description: entry.description,
    source: installation?.source,
    rootDir: installation?.rootDir,
    registrationMode: "full",
    config: plugin.config,
    pluginConfig: plugin.owner.pluginConfig,
    logger: { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") },
    resolvePath: (path) => resolveUserPath(path, installation?.rootDir),
    on: (hook, handler, options) => plugin.on(hook, handler, options ?? {}),
    registerTrustedToolPolicy: (policy) => plugin.addPolicy(policy),
    session: { ...unsupported.session, state, workflow: { ...unsupported.session.workflow, ...workflow } },
    lifecycle,
    ...state,
    ...workflow,
    ...lifecycle,
  };
}
