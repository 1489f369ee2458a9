// Run through `npm run build`, which puts `tsc` on the path.
import { spawnSync } from "node:child_process";
import { chmodSync, cpSync, rmSync } from "node:fs";

rmSync("dist", { recursive: true, force: true });
for (const project of [".", "src/sidecar/page/browser"]) {
  if (spawnSync(`tsc --project ${project}`, { shell: true, stdio: "inherit" }).status !== 0) process.exit(1);
}
cpSync("src/sidecar/page/static", "dist/sidecar/page/browser", { recursive: true });
chmodSync("dist/cli/main.js", 0o755);
await import("./build-plugin.js");
