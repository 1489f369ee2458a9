import { existsSync } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { Ajv } from "ajv";
import JSON5 from "json5";
import { z } from "zod";
import type { Json } from "../hooks/context.js";
import { deepCopy } from "../hooks/copy.js";
import { textOf } from "../runtime/failure.js";

const MANIFEST = "openclaw.plugin.json";
const INDEX_FILES = ["ts", "js", "mts", "mjs", "cts", "cjs"].map((extension) => `index.${extension}`);

const text = z.string().optional();
const files = z.array(z.string()).min(1).optional();

const manifestSchema = z.object({
  id: z.string().min(1),
  name: text,
  description: text,
  version: text,
  configSchema: z.record(z.string(), z.unknown()).optional(),
  contracts: z.object({ trustedToolPolicies: z.array(z.string()).optional() }).optional(),
});

const packageSchema = z.object({
  version: text,
  openclaw: z.object({ extensions: files, runtimeExtensions: files }).optional(),
});

export type Manifest = z.infer<typeof manifestSchema>;

export interface PluginPackage {
  rootDir: string;
  entryFiles: string[];
  manifest: Manifest | undefined;
}

/** OpenClaw reads manifests as JSON5, so published ones may have comments and trailing commas. */
async function readJson<T>(file: string, schema: z.ZodType<T>): Promise<T | undefined> {
  if (!existsSync(file)) return undefined;
  try {
    return schema.parse(JSON5.parse(await readFile(file, "utf8")));
  } catch (error) {
    const [issue] = error instanceof z.ZodError ? error.issues : [];
    throw new Error(`${file}: ${issue ? `${issue.path.join(".")}: ${issue.message}` : textOf(error)}`);
  }
}

/** Finds the entry files and the manifest of a plugin given as a file or as a package's folder. Runs none of it. */
export async function readPackage(path: string): Promise<PluginPackage> {
  const isFolder = (await stat(path)).isDirectory();
  const rootDir = isFolder ? path : dirname(path);
  const manifest = await readJson(join(rootDir, MANIFEST), manifestSchema);
  if (!isFolder) return { rootDir, entryFiles: [path], manifest };

  if (!manifest) throw new Error(`the folder has no ${MANIFEST}: add one, or name the entry file itself`);
  const { version, openclaw } = (await readJson(join(rootDir, "package.json"), packageSchema)) ?? {};
  const index = INDEX_FILES.find((file) => existsSync(join(rootDir, file)));
  const entries = openclaw?.runtimeExtensions ?? openclaw?.extensions ?? (index && [index]);
  if (!entries) throw new Error("the folder has no index file, and no package.json with openclaw.extensions");
  return {
    rootDir,
    entryFiles: entries.map((file) => resolve(rootDir, file)),
    manifest: { ...manifest, version: version ?? manifest.version },
  };
}

export function resolveConfig({ id, configSchema }: Manifest, config: Json): Json {
  if (!configSchema) return config;
  // Manifests name various drafts, and carry keywords and formats of their own for user interfaces.
  const ajv = new Ajv({ useDefaults: true, strict: false, validateSchema: false, validateFormats: false });
  const resolved = deepCopy(config);
  if (ajv.validate(configSchema, resolved)) return resolved;
  const problems = (ajv.errors ?? []).map(({ instancePath, message, params }) => {
    const detail = params.additionalProperty ?? params.allowedValues?.join(", ");
    return `plugins.entries.${id}.config${instancePath.replaceAll("/", ".")} ${message}${detail ? `: ${detail}` : ""}`;
  });
  throw new TypeError(problems.join("; "));
}
