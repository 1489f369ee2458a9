import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

const root = fileURLToPath(new URL("..", import.meta.url));
const src = join(root, "src");

const LIBRARY = ["hooks", "runtime", "plugins", "host", "telemetry", "capture", "providers", "traffic"];
/** What each part of `src` may import. The files at its top are `.`. */
const MAY_IMPORT = {
  hooks: [],
  capture: [],
  providers: [],
  runtime: ["hooks"],
  telemetry: ["hooks"],
  openclaw: ["hooks"],
  plugins: ["hooks", "runtime"],
  host: ["hooks", "runtime"],
  traffic: ["hooks", "runtime", "providers", "capture"],
  ".": LIBRARY,
  sidecar: [...LIBRARY, "."],
  cli: [...LIBRARY, ".", "sidecar", "openclaw"],
};

const partOf = (path) => dirname(path).split(sep)[0];

test("imports point one way", () => {
  const files = readdirSync(src, { recursive: true }).filter((file) => file.endsWith(".ts"));
  const imports = files.flatMap((file) =>
    [...readFileSync(join(src, file), "utf8").matchAll(/(?:from |import\()"(\.[^"]+)"/g)].map(([, target]) => [
      file,
      partOf(relative(src, join(src, dirname(file), target))),
    ]),
  );
  expect(imports.length).toBeGreaterThan(files.length);
  expect(imports.filter(([file, part]) => part !== partOf(file) && !MAY_IMPORT[partOf(file)].includes(part))).toEqual(
    [],
  );
});

test("importing the library loads no server, SDK, transpiler or price list", () => {
  // The inspector is told of every script that has been compiled, whichever module system loaded it.
  const script = `
    const session = new (await import("node:inspector")).Session();
    (await import("hookscope")).createRuntime();
    session.connect();
    session.on("Debugger.scriptParsed", ({ params }) => console.log(params.url));
    session.post("Debugger.enable");`;
  const loaded = execFileSync(process.execPath, ["--input-type=module", "--eval", script], {
    cwd: root,
    encoding: "utf8",
  });
  // The bundler marks where each module of a chunk came from.
  const bundled = loaded
    .match(/^file:.*\/dist\/chunks\/.*/gm)
    .flatMap((url) => readFileSync(new URL(url), "utf8").match(/^\/\/ \S+$/gm) ?? []);
  const origins = [loaded, ...bundled].join("\n");
  const packages = new Set([...origins.matchAll(/.*node_modules\/((?:@[^/]+\/)?[^/]+)/g)].map(([, name]) => name));
  expect([...packages].sort()).toEqual([
    "@opentelemetry/api",
    "bintrees",
    "eventsource-parser",
    "lru-cache",
    "prom-client",
    "tdigest",
  ]);
});
