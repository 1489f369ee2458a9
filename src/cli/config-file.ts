import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { parseDocument } from "yaml";
import { z } from "zod";
import { isRecord } from "../hooks/context.js";
import { describeIssues } from "../sidecar/issues.js";
import { pluginsSchema } from "./plugin-settings.js";
import { pricesSchema, upstreamsSchema } from "./traffic-settings.js";

const MAX_CONFIG_BYTES = 1024 * 1024;
const PORT_RULE = "expected a port from 0 to 65535";

const text = z.string().trim().min(1);

/** Flags and variables are always text, and YAML users quote numbers and write `yes`. */
const wholeNumber = (number: z.ZodInt) =>
  z.preprocess((value) => (typeof value === "string" && /^\s*\d+\s*$/.test(value) ? Number(value) : value), number);
const toggle = z.preprocess(
  (value) => (typeof value === "boolean" ? String(value) : value),
  z.stringbool("expected true or false"),
);

/** One layer of settings. The config file has this shape, and flags and variables are put into it. */
export const layerSchema = z
  .strictObject({
    host: text,
    port: wholeNumber(z.int(PORT_RULE).min(0, PORT_RULE).max(65_535, PORT_RULE)),
    stateDir: text,
    allowedHosts: z.array(text.regex(/^[^/\s]+$/, "expected a host name, without a scheme or path")),
    rawStream: z.strictObject({ enabled: toggle, path: text, maxBytes: wholeNumber(z.int().min(4096)) }).partial(),
    handlerSpans: z.enum(["notable", "all"]),
    logLevel: z.enum(["debug", "info", "warn", "error", "silent"]),
    logErrorText: toggle,
    upstreams: upstreamsSchema,
    prices: pricesSchema,
    plugins: pluginsSchema,
  })
  .partial();

export type Layer = z.output<typeof layerSchema>;

function readDocument(path: string): unknown {
  const bytes = readFileSync(path);
  if (bytes.length > MAX_CONFIG_BYTES) throw new Error("it is over 1 MiB");
  if (bytes.includes(0) || !isUtf8(bytes)) throw new Error("it is not UTF-8 text");
  const text = new TextDecoder().decode(bytes);
  // JSON is YAML, so one parser reads both. Only the JSON schema keeps it from taking a comment for a key or a value.
  const json = /\.json$/i.test(path);
  const document = parseDocument(text, { schema: json ? "json" : "core", merge: !json, logLevel: "error" });
  const problems = [...document.errors, ...document.warnings];
  // The parser's own message for these quotes the value, which may be a key.
  const unresolved = problems.find(({ code }) => code === "TAG_RESOLVE_FAILED");
  if (unresolved) {
    const rule = json
      ? "JSON has no comments, and its text needs double quotes"
      : "a value that starts with ! needs quotes";
    throw new Error(`line ${unresolved.linePos?.[0].line}: ${rule}`);
  }
  if (problems[0]) throw problems[0];
  return document.toJS() ?? {};
}

/** A section whose lines are all commented out reads as null. A plugin's own `config` is left as it is. */
function withoutEmptySections(section: unknown): unknown {
  if (!isRecord(section)) return section;
  const given = Object.entries(section).filter(([, value]) => value !== null);
  return Object.fromEntries(given.map(([key, value]) => [key, key === "config" ? value : withoutEmptySections(value)]));
}

export function readConfigFile(path: string): Layer {
  try {
    const layer = layerSchema.safeParse(withoutEmptySections(readDocument(path)));
    if (!layer.success) throw new Error(describeIssues(layer.error));
    return layer.data;
  } catch (error) {
    // After its first line, a YAML error quotes the file, which may hold keys.
    throw new Error(`config file ${path}: ${(error as Error).message.replace(/:?\n.*/s, "")}`);
  }
}
