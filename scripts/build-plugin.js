// Writes dist/plugin: the OpenClaw plugin as a package of its own, with no dependencies.
// Each time OpenClaw loads a plugin, it copies the package and every dependency that it declares, and the gateway stands
// still meanwhile. That is seconds for the whole of Hookscope, although the plugin imports none of its dependencies.
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";

const inRoot = (path) => new URL(`../${path}`, import.meta.url);
const inPlugin = (path) => inRoot(`dist/plugin/${path}`);

rmSync(inPlugin(""), { recursive: true, force: true });
for (const folder of ["hooks", "openclaw"]) {
  cpSync(inRoot(`dist/${folder}`), inPlugin(folder), { recursive: true, filter: (path) => !path.endsWith(".d.ts") });
}
for (const file of ["openclaw.plugin.json", "LICENSE"]) cpSync(inRoot(file), inPlugin(file));

const { name, version, license, type } = JSON.parse(readFileSync(inRoot("package.json"), "utf8"));
const manifest = { name, version, license, type, openclaw: { extensions: ["./openclaw/index.js"] } };
writeFileSync(inPlugin("package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
