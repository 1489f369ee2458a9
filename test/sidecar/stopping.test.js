import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { scratchFolder } from "../support/scratch.js";
import { startSidecar } from "../support/sidecar.js";

const PLUGIN = `import { writeFile } from "node:fs/promises";
export default (api) => {
  for (const hook of ["agent_end", "gateway_stop", "session_end"]) api.on(hook, () => new Promise(() => {}));
  api.lifecycle.registerRuntimeLifecycle({ id: "lock", cleanup: ({ reason }) => writeFile("cleaned", reason) });
};`;

it("lets plugins clean up on a signal, though agent_end, gateway_stop and session_end hang", async () => {
  const home = scratchFolder();
  writeFileSync(join(home, "stuck.mjs"), PLUGIN);
  writeFileSync(
    join(home, "config.yaml"),
    "plugins: { entries: { stuck: { hooks: { allowConversationAccess: true } } } }",
  );
  const sidecar = await startSidecar(["--plugin", "stuck.mjs", "--config", "config.yaml"], { home });
  sidecar.post("/v1/hooks/agent_end", { event: {} }).catch(() => {});
  await vi.waitUntil(async () => (await sidecar.metrics()).sum("hookscope_in_flight", { work: "dispatch" }) === 1);
  await sidecar.post("/v1/hooks/session_start", { event: { sessionId: "s" } });
  expect(await sidecar.stop("SIGINT")).toBe(0);
  expect(readFileSync(join(home, "cleaned"), "utf8")).toBe("restart");
});
