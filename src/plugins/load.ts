import { existsSync, realpathSync } from "node:fs";
import type { HostConfig } from "./config.js";
import type { PluginEntry } from "./entry.js";
import { PluginLoadError } from "./load-error.js";
import { resolveUserPath } from "./paths.js";

const IMPORT_TIMEOUT_MS = 60_000;

export interface LoadOptions {
  /** Files or package folders, relative to the working directory. */
  paths?: readonly string[];
  /** Its `plugins.load.paths` are loaded first. */
  config?: HostConfig;
  /** What `plugins.load.paths` are relative to: usually the config file's folder. */
  baseDir?: string;
}

/** A top-level `await` that never settles would hang start-up, or end the process without a word. */
function inTime(importing: Promise<PluginEntry>): Promise<PluginEntry> {
  return new Promise((resolve, reject) => {
    const late = new Error(`its import did not finish within ${IMPORT_TIMEOUT_MS / 1000} s`);
    const timer = setTimeout(reject, IMPORT_TIMEOUT_MS, late);
    importing.then(resolve, reject).finally(() => clearTimeout(timer));
  });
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
      if (!plugins.has(realPath)) plugins.set(realPath, await inTime(importPlugin(realPath, config)));
    } catch (error) {
      throw new PluginLoadError(path, error);
    }
  }
  return [...plugins.values()];
}
