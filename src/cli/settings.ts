import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { resolveUserPath } from "../plugins/paths.js";
import { describeIssues } from "../sidecar/issues.js";
import { type Layer, layerSchema, readConfigFile } from "./config-file.js";
import type { Flags } from "./flags.js";

const DEFAULT_PORT = 9470;

function upstreamsOf(pairs: string[]): Record<string, string> {
  return Object.fromEntries(
    pairs.map((pair) => {
      const [, name, url = ""] = /^([^=:/]+)=(.*)$/s.exec(pair) ?? [];
      if (name === undefined) throw new Error("expected NAME=URL");
      return [name.trim(), url];
    }),
  );
}

const list = (value: string | string[]) =>
  (Array.isArray(value) ? value : value.split(",")).filter((item) => item.trim());

/** Each flag, which is also a `HOOKSCOPE_` variable, as a piece of the config file. */
const AS_CONFIG: Record<Exclude<keyof Flags, "config">, (value: never) => object> = {
  host: (host) => ({ host }),
  port: (port) => ({ port }),
  stateDir: (stateDir) => ({ stateDir }),
  allowedHost: (hosts) => ({ allowedHosts: list(hosts) }),
  plugin: (paths) => ({ plugins: { load: { paths: list(paths) } } }),
  upstream: (pairs) => ({ upstreams: upstreamsOf(list(pairs)) }),
  rawStream: (enabled) => ({ rawStream: { enabled } }),
  rawStreamPath: (path) => ({ rawStream: { path } }),
  rawStreamMaxBytes: (maxBytes) => ({ rawStream: { maxBytes } }),
  handlerSpans: (handlerSpans) => ({ handlerSpans }),
  logLevel: (logLevel) => ({ logLevel }),
  logErrorText: (logErrorText) => ({ logErrorText }),
};

const flagName = (key: string) => `--${key.replace(/[A-Z]/g, "-$&").toLowerCase()}`;
const variableName = (key: string) => `HOOKSCOPE_${key.replace(/[A-Z]/g, "_$&").toUpperCase()}`;

/** The values of one source, each checked under the name that the user gave it. */
function layerOf(nameOf: (key: string) => string, read: (key: string) => unknown): Layer {
  const layer: Layer = {};
  for (const [key, asConfig] of Object.entries(AS_CONFIG)) {
    const value = read(key);
    if (value === undefined) continue;
    try {
      const parsed = layerSchema.safeParse(asConfig(value as never));
      if (!parsed.success) throw new Error(describeIssues(parsed.error).replace(/^(?:port|host|stateDir): /, ""));
      Object.assign(layer, parsed.data, { rawStream: { ...layer.rawStream, ...parsed.data.rawStream } });
    } catch (error) {
      throw new Error(`${nameOf(key)}: ${(error as Error).message}`);
    }
  }
  return layer;
}

/** Flags, then `HOOKSCOPE_*` variables, then the file. Paths in the file are relative to the file. */
export function loadSettings(flags: Flags, env: NodeJS.ProcessEnv = process.env) {
  const configPath = flags.config ?? (env.HOOKSCOPE_CONFIG || undefined);
  const file = configPath === undefined ? {} : readConfigFile(resolveUserPath(configPath));
  const layers = [
    { folder: ".", layer: layerOf(flagName, (key) => flags[key as keyof Flags]) },
    { folder: ".", layer: layerOf(variableName, (key) => env[variableName(key)] || undefined) },
    { folder: dirname(resolveUserPath(configPath ?? ".")), layer: file },
  ];
  const all = <T>(read: (layer: Layer, folder: string) => T | undefined) =>
    layers.map(({ layer, folder }) => read(layer, folder)).filter((value) => value !== undefined);
  const first = <T>(read: (layer: Layer) => T | undefined): T | undefined => all(read)[0];
  const firstPath = (read: (layer: Layer) => string | undefined): string | undefined =>
    all((layer, folder) => read(layer) && resolveUserPath(read(layer) as string, folder))[0];

  const stateDir = firstPath((layer) => layer.stateDir) ?? join(homedir(), ".hookscope");
  // Lists add up, so that a `--plugin` flag cannot drop a guard that the file names.
  const pluginPaths = all((layer, folder) => layer.plugins?.load?.paths?.map((path) => resolveUserPath(path, folder)));
  return {
    host: first((layer) => layer.host) ?? "127.0.0.1",
    port: first((layer) => layer.port) ?? DEFAULT_PORT,
    stateDir,
    token: env.HOOKSCOPE_TOKEN?.trim() || undefined,
    scrapeToken: env.HOOKSCOPE_SCRAPE_TOKEN?.trim() || undefined,
    allowedHosts: all((layer) => layer.allowedHosts).flat(),
    rawStream: {
      // Naming a path switches capture on, unless the same or a stronger source switches it off.
      enabled: first(({ rawStream }) => rawStream?.enabled ?? (rawStream?.path ? true : undefined)) ?? false,
      path: firstPath((layer) => layer.rawStream?.path) ?? join(stateDir, "raw-stream.jsonl"),
      maxBytes: first((layer) => layer.rawStream?.maxBytes),
    },
    handlerSpans: first((layer) => layer.handlerSpans),
    logLevel: first((layer) => layer.logLevel) ?? "info",
    logErrorText: first((layer) => layer.logErrorText) ?? false,
    upstreams: Object.fromEntries(
      all((layer) => layer.upstreams)
        .reverse()
        .flatMap((upstreams) => Object.entries(upstreams)),
    ),
    prices: file.prices,
    plugins: { ...file.plugins, load: { paths: pluginPaths.reverse().flat() } },
  };
}

export type Settings = ReturnType<typeof loadSettings>;
