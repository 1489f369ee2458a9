import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { beforeAll, expect, test } from "vitest";
import { scratchFolder } from "../support/scratch.js";
import { startSidecar } from "../support/sidecar.js";

const root = fileURLToPath(new URL("../..", import.meta.url));
const run = (cwd, command, ...args) => execFileSync(command, args, { cwd, encoding: "utf8", stdio: "pipe" });

const PROGRAM = `
import { createRuntime, definePluginEntry } from "hookscope";
import { createSidecar } from "hookscope/sidecar";

const guard = definePluginEntry({
  id: "guard",
  register(api) {
    api.on("before_tool_call", (event, ctx) => ({ block: event.toolName.startsWith("rm") && ctx.callDepth === 0 }));
    // @ts-expect-error This hook's event has no toolName.
    api.on("session_start", (event) => event.toolName);
  },
});
const runtime = createRuntime({ plugins: [guard] });
const block: boolean | undefined = (await runtime.dispatch("before_tool_call", { toolName: "rm", params: {} }))?.block;
console.log(block, (await createSidecar({ runtime }).request("/healthz")).status);
await runtime.close();
`;

const sources = {};

beforeAll(() => {
  const folder = scratchFolder();
  sources.tarball = join(folder, run(root, "npm", "pack", "--pack-destination", folder).trim().split("\n").at(-1));

  // A repository of the files as they are now, committed or not.
  const repository = scratchFolder();
  for (const file of run(root, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")) {
    if (file) cpSync(join(root, file), join(repository, file));
  }
  run(repository, "git", "init");
  run(repository, "git", "add", ".");
  run(repository, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message=test");
  sources["git URL"] = `git+${pathToFileURL(repository)}`;
});

test.each(["tarball", "git URL"])(
  "installed from a %s, the command serves and the library has its types",
  async (source) => {
    const project = scratchFolder();
    writeFileSync(join(project, "package.json"), '{ "type": "module" }');
    writeFileSync(join(project, "program.ts"), PROGRAM);
    run(project, "npm", "install", sources[source]);
    // OpenClaw copies each of these while the gateway stands still, at about 4,000 a second.
    expect(readdirSync(join(project, "node_modules"), { recursive: true }).length).toBeLessThan(2000);
    const notices = readFileSync(join(project, "node_modules/hookscope/dist/THIRD-PARTY-LICENCES.txt"), "utf8");
    expect(notices).toMatch(/^@opentelemetry\/sdk-node \S+ \(Apache-2\.0\)\s+Apache License/m);

    run(project, "npm", "install", "@types/node@20");
    run(
      project,
      join(root, "node_modules/.bin/tsc"),
      "--strict",
      "--module",
      "nodenext",
      "--types",
      "node",
      "program.ts",
    );
    expect(run(project, process.execPath, "program.js")).toBe("true 200\n");

    const main = join(project, "node_modules/.bin/hookscope");
    expect(run(project, main, "--version")).toMatch(/^\d+\.\d+\.\d+\n$/);
    const sidecar = await startSidecar([], { main });
    expect((await sidecar.postEvents([{ hook: "message_sent" }])).body.accepted).toBe(1);
    expect(await (await sidecar.request("/")).text()).toContain("Hookscope");
    expect(await sidecar.stop()).toBe(0);
  },
);
