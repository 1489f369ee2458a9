import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test, vi } from "vitest";
import { freePort } from "../support/free-port.js";
import { scratchFolder } from "../support/scratch.js";
import { hookscope, startSidecar } from "../support/sidecar.js";

const GUARD = fileURLToPath(new URL("../../examples/guard", import.meta.url));
const onSent = (body) => `export default (api) => api.on("message_sent", ({ content }) => { ${body} });`;
const EARLY = `Promise.reject(new Error("private words"));
  await new Promise((resolve) => setTimeout(resolve, 20));
  export default () => {};`;

const home = scratchFolder();
const FILES = {
  "a b/promise.mjs": onSent("for (let count = 0; count < 50; count++) Promise.reject(new Error(content));"),
  "package/openclaw.plugin.json": '{ "id": "timer" }',
  "package/index.ts": `import { later } from "./later.js"; ${onSent("later(content);")}`,
  "package/later.ts": "export const later = (text: string) => setTimeout(() => { throw new RangeError(text); });",
  "package/inner/index.mjs": onSent("setTimeout(() => { throw new TypeError(content); });"),
  "stackless.mjs": onSent("setTimeout(() => { throw content; });"),
  "early.mjs": EARLY,
};
for (const [name, content] of Object.entries(FILES)) {
  mkdirSync(dirname(join(home, name)), { recursive: true });
  writeFileSync(join(home, name), content);
}
const loading = (...paths) => paths.flatMap((path) => ["--plugin", path]);

test("stray errors are counted and logged under their plugin, without their text, and guards go on", async () => {
  const plugins = loading(GUARD, "a b/promise.mjs", "package", "package/inner/index.mjs", "stackless.mjs");
  const sidecar = await startSidecar(plugins, { home });
  await sidecar.post("/v1/hooks/message_sent", { event: { content: `private words\n at ${GUARD}/index.js:1:1` } });
  await vi.waitFor(async () => {
    const { sum } = await sidecar.metrics();
    const count = (labels) => sum("hookscope_rule_actions_total", { rule: "stray_error", ...labels });
    expect(count({ action: "unhandled_rejection", plugin: "promise" })).toBe(50);
    expect(["timer", "inner", "guard"].map((plugin) => count({ plugin }))).toEqual([1, 1, 0]);
    expect(count({ action: "uncaught_exception" })).toBe(3);
  }, 10_000);

  const event = { toolName: "exec", params: { command: "rm -rf /" } };
  expect((await sidecar.post("/v1/hooks/before_tool_call", { event })).body.result.block).toBe(true);
  expect(await sidecar.stop()).toBe(0);
  expect(sidecar.stderr.match(/unhandled rejection in promise: Error at \S*promise.mjs/g)).toHaveLength(1);
  expect(sidecar.stderr).toMatch(/uncaught exception in timer: RangeError at \S*later.ts/);
  expect(sidecar.stderr).not.toContain("private words");
});

test.each([
  [[], false],
  [["--log-error-text"], true],
])("with the flags %j, one during loading is logged, and its text shown: %s", async (flags, shown) => {
  const sidecar = await startSidecar([...loading("early.mjs"), ...flags], { home });
  expect(await sidecar.stop()).toBe(0);
  expect(sidecar.stderr).toMatch(/unhandled rejection: Error at \S*early.mjs/);
  expect(sidecar.stderr.includes("private words")).toBe(shown);
});

test("doctor lists one during loading as a problem", async () => {
  const args = ["doctor", "--port", String(await freePort()), ...loading("early.mjs")];
  const { code, stdout, stderr } = await hookscope(args, { home });
  expect([code, stderr]).toEqual([1, ""]);
  expect(stdout).toMatch(/While loading: unhandled rejection: Error at \S*early.mjs.*1 problem found/s);
});
