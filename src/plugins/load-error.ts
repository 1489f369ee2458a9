import { oneLine, textOf } from "../runtime/failure.js";

/** Stops start-up, since a gateway that runs without its guard looks the same as one that runs with it. */
export class PluginLoadError extends Error {
  override name = "PluginLoadError";

  constructor(plugin: string, cause: unknown) {
    super(`plugin ${oneLine(plugin)} failed to load: ${oneLine(textOf(cause))}`, { cause });
  }
}
