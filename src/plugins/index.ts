export type { HookSettings, HostConfig, PluginSettings } from "./config.js";
export { definePluginEntry, type PluginApi, type PluginEntry } from "./entry.js";
export type { HandlerInspection, Inspection, PluginInspection } from "./inspection.js";
export { type LoadOptions, loadPlugins } from "./load.js";
export { PluginLoadError } from "./load-error.js";
export type { Refusal } from "./plugin.js";
