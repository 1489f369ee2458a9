import { existsSync, realpathSync } from "node:fs";
import type { HostConfig } from "./config.js";
import type { PluginEntry } from "./entry.js";
import { PluginLoadError } from "./load-error.js";
import { resolveUserPath } from "./paths.js";

export interface LoadOptions {
  /** Files or package folders, relative to the working directory. */
  paths?: readonly string[];
  /** Its `plugins.load.paths` are loaded first. */
  config?: HostConfig;
  /** What `plugins.load.paths` are relative to: usually the config file's folder. */
  baseDir?: string;
}

/** Imports plugins from JavaScript or TypeScript, for `createRuntime`. They count as installed, not as bundled. */
export async function loadPlugins({ paths = [], config = {}, baseDir }: LoadOptions = {}): Promise<PluginEntry[]> {
  const configured = (config.plugins?.load?.paths ?? []).map((path) => resolveUserPath(path, baseDir));
  const plugins = new Map<string, PluginEntry>();
  for (const path of [...configured, ...paths.map((given) => resolveUserPath(given))]) {
    try {
      if (!existsSync(path)) throw new Error("no such file or folder");
      const realPath = realpathSync(path);
      // The transpiler and the validators are loaded only by a host that has a plugin to load.
      const { importPlugin } = await import("./import.js");
      if (!plugins.has(realPath)) plugins.set(realPath, await importPlugin(realPath, config));
    } catch (error) {
      throw new PluginLoadError(path, error);
    }
  }
  return [...plugins.values()];
}
