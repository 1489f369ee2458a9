import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { createRuntime } from "../../src/create-runtime.js";
import { loadPlugins } from "../../src/plugins/index.js";
import { scratchFolder } from "../support/scratch.js";
import { hookscope, startSidecar } from "../support/sidecar.js";

const ON = 'api.on("before_dispatch", () => ({ handled: true, text: JSON.stringify([api.id, api.pluginConfig]) }))';
const FUNCTION = `export default (api) => { ${ON} };`;
const MANIFEST = "openclaw.plugin.json";
const SDK = 'import { definePluginEntry } from "openclaw/plugin-sdk/plugin-entry";';
const compiled = (entry) =>
  `Object.defineProperty(exports, "__esModule", { value: true }); exports.default = ${entry};`;

function folderWith(files) {
  const folder = scratchFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
  }
  return folder;
}

async function load(files, path, entries) {
  const config = { plugins: { load: { paths: [path] }, entries } };
  const plugins = await loadPlugins({ config, baseDir: folderWith(files) });
  return createRuntime({ plugins, config, telemetry: false, logger: {} });
}

const answerOf = async (runtime) => JSON.parse((await runtime.dispatch("before_dispatch", { content: "" })).text);

it.each([
  ["a function", "bare.mjs", { "bare.mjs": FUNCTION }, "bare"],
  ["a function in an index file", "named/index.js", { "named/index.js": FUNCTION }, "named"],
  ["a CommonJS function", "old.cjs", { "old.cjs": `module.exports = (api) => { ${ON} };` }, "old"],
  ["a CommonJS object", "a.js", { "a.js": `module.exports = { id: "p", register(api) { ${ON} } };` }],
  [
    "an object using this",
    "a.mjs",
    { "a.mjs": `export default { id: "p", register(api) { this.go(api) }, go(api) { ${ON} } };` },
  ],
  ["an object compiled to CommonJS", "a.js", { "a.js": compiled(`{ id: "p", register(api) { ${ON} } }`) }],
  ["a function compiled to CommonJS", "p.cjs", { "p.cjs": compiled(`(api) => { ${ON} }`) }],
  ["named exports", "a.mjs", { "a.mjs": `export const id = "p"; export function register(api) { ${ON} }` }],
  [
    "definePluginEntry",
    "a.mjs",
    { "a.mjs": `${SDK} export default definePluginEntry({ id: "p", register(api) { ${ON} } });` },
  ],
  [
    "TypeScript that imports its neighbours and the SDK",
    "a.ts",
    {
      "a.ts": `import { definePluginEntry } from "openclaw/plugin-sdk/core";
        import type { OpenClawPluginApi } from "openclaw/plugin-sdk";
        import { Id } from "./id.js";
        export default definePluginEntry({ id: Id.Own, register(api: OpenClawPluginApi): void { ${ON} } });`,
      "id.ts": 'export enum Id { Own = "p" }',
    },
  ],
  [
    "a package whose inner module imports the SDK",
    ".",
    {
      [MANIFEST]: { id: "p" },
      "package.json": {
        type: "module",
        openclaw: { extensions: ["./missing.ts"], runtimeExtensions: ["./dist/main.js"] },
      },
      "dist/main.js": 'export { default } from "./inner.js";',
      "dist/inner.js": `${SDK} export default definePluginEntry({ id: "other", register(api) { ${ON} } });`,
    },
  ],
  [
    "a folder saved with BOM and CRLF",
    ".",
    { [MANIFEST]: '\ufeff{\r\n"id": "p"}\r\n', "index.ts": `\ufeff${FUNCTION}\r\n` },
  ],
  ["a file beside its manifest", "index.js", { [MANIFEST]: { id: "p" }, "index.js": FUNCTION }],
  [
    "a file beside another's manifest",
    "a.js",
    { [MANIFEST]: { id: "x" }, "a.js": `export default { id: "p", register(api) { ${ON} } };` },
  ],
])("loads %s", async (_, path, files, id = "p") => {
  const runtime = await load(files, path);
  expect(await answerOf(runtime)).toEqual([id, {}]);
  expect(runtime.inspect().plugins).toMatchObject([{ id, origin: "installed" }]);
});

it.each([
  ["no such file or folder", "gone.js", {}],
  [/a\.ts failed to load: .*a\.ts:1/, "a.ts", { "a.ts": "export default {{" }],
  ["failed to load: boom", "a.mjs", { "a.mjs": 'throw new Error("boom")' }],
  ["must export a function, or an object with a register", "a.mjs", { "a.mjs": "export default 3" }],
  ["left-pad", "a.mjs", { "a.mjs": 'import "left-pad"' }],
  [
    "it imports openclaw/plugin-sdk, but",
    "a.mjs",
    { "a.mjs": 'import { jsonResult } from "openclaw/plugin-sdk"; jsonResult()' },
  ],
  [`has no ${MANIFEST}`, ".", { "index.js": FUNCTION }],
  ["has no index file", ".", { [MANIFEST]: { id: "p" } }],
  [`${MANIFEST}: id: `, ".", { [MANIFEST]: {} }],
  [/openclaw\.plugin\.json: .*JSON/, ".", { [MANIFEST]: "{" }],
  ["plugin a failed to load: register must be synchronous", "a.mjs", { "a.mjs": "export default async () => {}" }],
])("says why it cannot load: %s", async (message, path, files) => {
  await expect(load(files, path)).rejects.toThrow(message);
});

it("gives up on an import that never finishes, and names the plugin", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => vi.useRealTimers());
  const loading = load({ "a.mjs": "await new Promise(() => {});" }, "a.mjs").catch((error) => error.message);
  await vi.waitUntil(() => vi.getTimerCount() > 0, 10_000);
  vi.advanceTimersByTime(60_000);
  expect(await loading).toMatch(/a\.mjs failed to load: its import did not finish within 60 s/);
});

it("checks settings against the manifest's schema, and fills in its defaults", async () => {
  const properties = { limit: { type: "integer", default: 5 }, mode: { enum: ["a", "b"] } };
  const files = {
    [MANIFEST]: { id: "p", configSchema: { type: "object", additionalProperties: false, properties } },
    "index.js": FUNCTION,
  };
  const configured = (config) => load(files, ".", { p: { config } });
  expect(await answerOf(await configured({ mode: "a" }))).toEqual(["p", { limit: 5, mode: "a" }]);
  await expect(configured({ limit: "5" })).rejects.toThrow("plugins.entries.p.config.limit");
  await expect(configured({ limt: 5 })).rejects.toThrow("limt");
});

it("takes a manifest with comments, and a schema with references and conditions", async () => {
  const manifest = `{ // JSON5
    id: "p",
    configSchema: {
      $schema: "https://json-schema.org/draft/2020-12/schema",
      definitions: { url: { type: "string", format: "own" } },
      properties: { url: { $ref: "#/definitions/url" } },
      if: { required: ["token"] }, then: { required: ["url"] },
    },
  }`;
  const configured = (config) => load({ [MANIFEST]: manifest, "index.js": FUNCTION }, ".", { p: { config } });
  expect(await answerOf(await configured({ url: "x" }))).toEqual(["p", { url: "x" }]);
  await expect(configured({ token: "t" })).rejects.toThrow("must have required property 'url'");
});

it("reads the manifest's trusted policies and the package's version, and registers every extension", async () => {
  const files = {
    [MANIFEST]: { id: "p", contracts: { trustedToolPolicies: ["limits"] } },
    "package.json": { version: "1.2.3", openclaw: { extensions: ["a.js", "b.js"] } },
    "a.js":
      'export default (api) => api.registerTrustedToolPolicy({ id: "limits", evaluate: () => ({ allow: false }) })',
    "b.js": 'export default (api) => api.on("skill_proposal_evaluate", () => {})',
  };
  const { dispatch } = await load(files, ".", { p: { enabled: true } });
  expect((await dispatch("before_tool_call", { toolName: "exec", params: {} })).block).toBe(true);
  expect(await dispatch("skill_proposal_evaluate", {})).toMatchObject([{ pluginVersion: "1.2.3" }]);
});

it("does not run the code of a disabled package", async () => {
  const runtime = await load({ [MANIFEST]: { id: "p" }, "index.js": "throw 1" }, ".", { p: { enabled: false } });
  expect(runtime.inspect().plugins[0].disabledBy).toBe("plugins.entries.p.enabled");
});

it("serves plugins from the flag and from the config file, each once, wherever they lie", async () => {
  const cwd = folderWith({
    "conf/hookscope.yaml": "plugins:\n  load: { paths: [a.ts] }\n",
    "conf/a.ts": `import { definePluginEntry, HOOK_NAMES } from "hookscope";
      export default definePluginEntry({ id: "a" + HOOK_NAMES.length, register(api) { api.on("agent_end", () => {}) } });`,
    "b.mjs": FUNCTION,
  });
  const args = ["--config", "conf/hookscope.yaml", "--plugin", "b.mjs", "--plugin", "conf/a.ts"];
  const sidecar = await startSidecar(args, { cwd });
  expect((await sidecar.post("/v1/hooks/before_dispatch", { event: {} })).body.result.text).toBe('["b",{}]');
  expect((await sidecar.metrics()).sum("hookscope_registrations_refused_total", { plugin: "a45" })).toBe(1);
  const { code, stdout } = await hookscope(["doctor", "--url", sidecar.url, ...args], { cwd });
  expect(stdout).toContain("fix: plugins.entries.a45.hooks.allowConversationAccess: true");
  expect(code).toBe(1);
});

it("does not serve when a plugin fails, and says so in one line", async () => {
  const cwd = folderWith({ "guard.mjs": `export default (api) => { ${ON}; throw new Error("no rules file") }` });
  const { code, stdout, stderr } = await hookscope(["serve", "--port", "0", "--plugin", "guard.mjs"], { cwd });
  expect([code, stdout]).toEqual([1, ""]);
  expect(stderr).toMatch(/^[^\n]*plugin guard failed to load: no rules file\n$/);
});
