import { name } from "../hooks/fields.js";
import type { HostServices } from "../runtime/host-api.js";
import type { Runner } from "../runtime/runner.js";
import { checkConfig, disabledBy, type HostConfig } from "./config.js";
import type { PluginEntry } from "./entry.js";
import { PluginLoadError } from "./load-error.js";
import { Plugin } from "./plugin.js";

// The check that telemetry applies, so that every id that is accepted can be a label.
const pluginId = name();

/** A runtime's plugins. Constructing it registers them all, or throws and leaves none registered. */
export class Plugins {
  readonly active = new Map<string, Plugin>();
  /** What switched each of the others off. */
  readonly disabled = new Map<string, string>();
  /** Ids under `plugins.entries` that no plugin has: settings that do nothing. */
  readonly unknownEntries: string[];

  constructor(
    readonly entries: readonly PluginEntry[],
    config: HostConfig,
    runner: Runner,
    host: HostServices,
  ) {
    checkConfig(config);
    if (config.plugins?.load?.paths?.length && !entries.some((entry) => entry.installation)) {
      throw new TypeError("plugins.load.paths is set but not loaded: pass `plugins: await loadPlugins({ config })`");
    }
    for (const [index, entry] of entries.entries()) {
      try {
        this.#check(entry);
        const setting = disabledBy(config, entry.id);
        if (setting) {
          this.disabled.set(entry.id, setting);
          runner.log.info(`[plugins] ${entry.id}: disabled by ${setting}`);
          continue;
        }
        const plugin = new Plugin(entry, config, runner, host);
        this.active.set(entry.id, plugin);
        plugin.register();
      } catch (error) {
        for (const plugin of this.active.values()) plugin.unregister();
        throw new PluginLoadError(String(entry?.id || `number ${index + 1}`), error);
      }
    }
    this.unknownEntries = Object.keys(config.plugins?.entries ?? {}).filter((id) => !this.#has(id));
    for (const id of this.unknownEntries) runner.log.warn(`[plugins] plugins.entries.${id} matches no loaded plugin`);
  }

  disable(id: string): void {
    if (!this.#has(id)) throw new TypeError(`no plugin has the id "${id}"`);
    this.active.get(id)?.unregister();
    if (this.active.delete(id)) this.disabled.set(id, "the host");
  }

  #has(id: string): boolean {
    return this.active.has(id) || this.disabled.has(id);
  }

  #check(entry: PluginEntry): void {
    if (!pluginId(entry?.id)) {
      throw new TypeError("its id must be one line of 1 to 128 characters");
    }
    if (typeof entry.register !== "function") throw new TypeError("it has no register function");
    if (this.#has(entry.id)) throw new TypeError("another plugin has the same id");
  }
}
