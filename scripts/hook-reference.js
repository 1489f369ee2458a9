// The text of docs/hooks.md, from the catalog and its built types.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { catalog } from "../src/hooks/catalog.ts";
import { defaultTimeoutMs } from "../src/runtime/registry.ts";

const at = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

const INTRODUCTION = `# Hook reference

<!-- Generated from src/hooks/catalog by npm run docs. -->

A plugin subscribes with \`api.on(name, handler, options)\`; see [Writing a plugin](plugins.md). A gateway emits with
\`runtime.dispatch(name, event, ctx)\`; see [Embedding](embedding.md) for the rules that apply around each hook.

| Kind | How handlers run | The dispatch yields |
|---|---|---|
| observe | All at once | Nothing, once all have ended |
| merge | One at a time, by priority | Their results, folded together |
| claim | One at a time, until one returns \`handled: true\` | That result |
| sync | One at a time; a returned promise is ignored | A plain value, not a promise |
| evaluate | All at once | One outcome per handler |

A handler fails by throwing, rejecting or timing out. **Open**: its result is discarded and the others run.
**Closed**: the dispatch rejects, and the gateway refuses the operation. **Recorded**: the failure is its outcome.`;

const PERMISSIONS = { conversation: "`allowConversationAccess`", prompt: "`allowPromptInjection`" };

const SEES = {
  copy: "Each handler gets a deep copy of the event.",
  snapshot: "Handlers share one deep copy of the event, without the `details` of tool results.",
  rewrite: "Each handler sees the latest rewrite.",
  frozen: "The event is a deeply frozen copy.",
};

const hasResult = ({ kind }) => kind !== "observe";

/** Each hook's event and result types, spelt out by the compiler's declaration output. */
function spellTypes() {
  const spell = (name, type) => `export const ${name} = spell<Exclude<${type}, undefined | void>>();`;
  const source = [
    `import type { HookEvent, HookResult } from ${JSON.stringify(at("dist/hooks/catalog.js"))};`,
    "declare function spell<T>(): T extends object ? { [K in keyof T]: T[K] } : never;",
    ...Object.entries(catalog).flatMap(([hook, spec]) => [
      spell(`${hook}_Event`, `HookEvent<"${hook}">`),
      hasResult(spec) ? spell(`${hook}_Result`, `HookResult<"${hook}">`) : "",
    ]),
  ];
  const folder = mkdtempSync(join(tmpdir(), "hook-reference-"));
  try {
    writeFileSync(join(folder, "types.mts"), source.join("\n"));
    const flags = ["--strict", "--skipLibCheck", "--declaration", "--emitDeclarationOnly", "--module", "nodenext"];
    execFileSync(process.execPath, [at("node_modules/typescript/bin/tsc"), ...flags, "types.mts"], { cwd: folder });
    const declared = readFileSync(join(folder, "types.d.mts"), "utf8")
      .replace(/import\("[^"]*"\)\.| \| undefined|^ *\/\*\*[\s\S]*?\*\/\r?\n/gm, "")
      .replaceAll("    ", "  ");
    const declarations = declared.split("export declare const ").slice(1);
    return Object.fromEntries(declarations.map((text) => /^(\w+): (.*);\s*$/s.exec(text).slice(1)));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function row([hook, spec]) {
  const failure = spec.closed ? "**closed**" : spec.kind === "evaluate" ? "recorded" : "open";
  const timeout = spec.kind === "sync" ? "–" : `${defaultTimeoutMs(spec) / 1000} s`;
  const permissions = spec.gates?.map((gate) => PERMISSIONS[gate]).join(", ") ?? "–";
  return `| [\`${hook}\`](#${hook}) | ${spec.kind} | ${failure} | ${timeout} | ${permissions} |`;
}

function section([hook, spec], types) {
  const notes = [
    spec.summary,
    SEES[spec.sees],
    spec.exclusive && "A dispatch nested in another of this hook yields nothing.",
    spec.deprecated && `**Deprecated**: use ${spec.deprecated.replace(/\w+_\w+/g, "`$&`")}.`,
  ];
  const shapes = ["Event", "Result"].filter((part) => types[`${hook}_${part}`]);
  const exported = Object.keys(spec.fields ?? {}).map((field) => `\`${field}\``);
  return [
    `## ${hook}`,
    notes.filter(Boolean).join(" "),
    `\`\`\`ts\n${shapes.map((part) => `type ${part} = ${types[`${hook}_${part}`]};`).join("\n")}\n\`\`\``,
    ...(exported.length > 0 ? [`Telemetry may carry, besides ids: ${exported.join(", ")}.`] : []),
  ].join("\n\n");
}

export function hookReference() {
  const hooks = Object.entries(catalog);
  const types = spellTypes();
  const table = [
    "| Hook | Kind | On failure | Default timeout | Permissions |",
    "|---|---|---|---|---|",
    ...hooks.map(row),
  ];
  return `${[INTRODUCTION, table.join("\n"), ...hooks.map((hook) => section(hook, types))].join("\n\n")}\n`;
}
