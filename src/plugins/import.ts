import { createRequire } from "node:module";
import { basename, extname } from "node:path";
import { createJiti } from "jiti";
import { isRecord } from "../hooks/context.js";
import { textOf } from "../runtime/failure.js";
import { disabledBy, type HostConfig } from "./config.js";
import { definePluginEntry, type PluginEntry } from "./entry.js";
import { readPackage, resolveConfig } from "./package.js";

const sdk = {
  definePluginEntry,
  emptyPluginConfigSchema: () => ({ jsonSchema: { type: "object", additionalProperties: false, properties: {} } }),
};

const SDK_MODULES = { "openclaw/plugin-sdk/plugin-entry": sdk, "openclaw/plugin-sdk/core": sdk };

const jiti = createJiti(import.meta.url, {
  virtualModules: SDK_MODULES,
  // A plugin may lie anywhere, with no node_modules of its own.
  alias: { hookscope: createRequire(import.meta.url).resolve("hookscope") },
  // The default cache is in the shared temporary folder, where another user could plant code.
  fsCache: false,
});

type Exported = Partial<PluginEntry> & Pick<PluginEntry, "register">;

function explain(error: unknown): never {
  const missing = /Cannot find (?:module|package) '(openclaw(?:\/[^']*)?)'/.exec(textOf(error))?.[1];
  if (!missing) throw error;
  const provided = Object.keys(SDK_MODULES).join(" and ");
  throw new Error(`it imports ${missing}, but without OpenClaw only ${provided} are provided`, { cause: error });
}

async function importEntry(file: string): Promise<Exported> {
  const imported = await jiti.import(file, { default: true }).catch(explain);
  // Compiled to CommonJS, `export default` becomes `exports.default`, which an import wraps a second time.
  const exported = (isRecord(imported) && !imported.register && imported.default) || imported;
  if (typeof exported === "function") return { register: exported as PluginEntry["register"] };
  const register = isRecord(exported) ? (exported.register ?? exported.activate) : undefined;
  if (typeof register !== "function") {
    throw new TypeError(`${basename(file)} must export a function, or an object with a register function`);
  }
  const { id, name, description, version } = exported as Exported;
  return { id, name, description, version, register: register.bind(exported) };
}

export async function importPlugin(path: string, config: HostConfig): Promise<PluginEntry> {
  const found = await readPackage(path);
  const { rootDir, entryFiles } = found;
  const isFolder = rootDir === path;
  // Disabling a broken package must be enough to start without it, so its code is not run.
  const skipped = isFolder && found.manifest && disabledBy(config, found.manifest.id);
  const parts: Exported[] = [];
  for (const file of skipped ? [] : entryFiles) parts.push(await importEntry(file));

  const [first] = parts;
  // A manifest beside a single file may be a neighbour's.
  const manifest = isFolder || !first?.id || first.id === found.manifest?.id ? found.manifest : undefined;
  const stem = basename(path, extname(path));
  return {
    id: manifest?.id ?? first?.id ?? (stem === "index" ? basename(rootDir) : stem),
    name: first?.name ?? manifest?.name,
    description: first?.description ?? manifest?.description,
    version: manifest?.version ?? first?.version,
    // A promise from any part is passed on, to be refused as an asynchronous register.
    register: (api) => parts.map((part): unknown => part.register(api)).find((result) => result instanceof Promise),
    installation: {
      path,
      source: entryFiles[0] ?? path,
      rootDir,
      trustedToolPolicies: manifest?.contracts?.trustedToolPolicies ?? [],
      resolveConfig: (own) => (manifest ? resolveConfig(manifest, own) : own),
    },
  };
}
