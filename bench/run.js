// Runs every benchmark, or those named as arguments, one after another. OpenClaw needs Node 24, so all use that.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";

const at = (path) => fileURLToPath(new URL(path, import.meta.url));
const node = at("../.tools/conda/bin/node");
const all = readdirSync(at(".")).flatMap((file) => /^(?!run\.|measure\.|source\.)(.+)\.js$/.exec(file)?.[1] ?? []);
const chosen = process.argv.length > 2 ? process.argv.slice(2) : all;

function stop(message) {
  console.error(message);
  process.exit(2);
}
if (!existsSync(node) || !existsSync(at("../.tools/peers"))) stop("Install the peers first: .ci/install-tools --peers");
for (const name of chosen) if (!all.includes(name)) stop(`No benchmark "${name}". There are: ${all.join(", ")}`);

for (const name of chosen) {
  console.log(`\n# ${name}`);
  if (spawnSync(node, [at(`${name}.js`)], { stdio: "inherit" }).status !== 0) process.exitCode = 1;
}
