// Run through `npm run build`, which puts `tsc` on the path.
import { spawnSync } from "node:child_process";
import { chmodSync, cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "rolldown";
import { licenceNotices } from "./licence-notices.js";

const { name, version, license, type, dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

rmSync("dist", { recursive: true, force: true });
for (const project of ["tsconfig.types.json", "src/sidecar/page/browser"]) {
  if (spawnSync(`tsc --project ${project}`, { shell: true, stdio: "inherit" }).status !== 0) process.exit(1);
}
cpSync("src/sidecar/page/static", "dist/sidecar/page/browser", { recursive: true });

// Whenever OpenClaw loads a plugin, it copies every file of every declared dependency, and the gateway stands still
// meanwhile. So only `dependencies` stay outside the bundle: those that a host shares with us, or that load on demand.
await build({
  input: { index: "src/index.ts", "sidecar/index": "src/sidecar/index.ts", "cli/main": "src/cli/main.ts" },
  platform: "node",
  external: Object.keys(dependencies).map((dependency) => new RegExp(`^${dependency}(?:/|$)`)),
  plugins: [licenceNotices("THIRD-PARTY-LICENCES.txt")],
  output: { dir: "dist", chunkFileNames: "chunks/[name].js" },
});
chmodSync("dist/cli/main.js", 0o755);

// The OpenClaw plugin imports no library, and so is also a package of its own that loads at once.
await build({ input: "src/openclaw/index.ts", platform: "node", output: { file: "dist/plugin/index.js" } });
for (const file of ["openclaw.plugin.json", "LICENSE"]) cpSync(file, `dist/plugin/${file}`);
const manifest = { name, version, license, type, openclaw: { extensions: ["./index.js"] } };
writeFileSync("dist/plugin/package.json", `${JSON.stringify(manifest, null, 2)}\n`);
