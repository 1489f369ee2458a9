import { readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { beforeAll, expect, it, vi } from "vitest";
import { scratchFolder } from "../support/scratch.js";
import { startSidecar } from "../support/sidecar.js";

const GUARD = fileURLToPath(new URL("../../examples/guard", import.meta.url));
const PLANNER = `import { appendFileSync } from "node:fs";
export default (api) => {
  api.session.state.registerSessionExtension({ namespace: "plan", description: "d", project: ({ state }) => state.step });
  api.on("before_dispatch", async ({ content, sessionKey }) => {
    const { enqueued } = await api.session.workflow.enqueueNextTurnInjection({ sessionKey, text: content });
    return { handled: enqueued };
  });
  api.on("before_prompt_build", (_, ctx) => ({ appendContext: "exec " + ctx.toolAuthority.allows("exec") }), { requiresToolAuthority: true });
  api.on("before_agent_run", () => ({ outcome: "block", reason: "SECRET" }));
  api.on("before_agent_finalize", () => ({ action: "revise", retry: { instruction: "Again" } }));
  api.on("gateway_start", (_, { config, workspaceDir }) => api.logger.info(Object.keys(config.plugins.entries) + " in " + workspaceDir));
  api.on("message_sending", () => ({ cancel: true }));
  for (const hook of ["gateway_start", "gateway_stop", "session_end"]) {
    api.on(hook, ({ reason }) => appendFileSync("hooks.log", (hook === "session_end" ? reason : hook) + " "));
  }
};`;

async function serve(home = scratchFolder()) {
  writeFileSync(join(home, "planner.mjs"), PLANNER);
  writeFileSync(
    join(home, "config.yaml"),
    "plugins: { entries: { planner: { hooks: { allowConversationAccess: true } } } }",
  );
  const args = ["--plugin", GUARD, "--plugin", "planner.mjs", "--config", "config.yaml", "--state-dir", "state"];
  const sidecar = await startSidecar(args, { home });
  async function send(method, path, body, signal) {
    const response = await sidecar.request(path, { method, body: body && JSON.stringify(body), signal });
    return { status: response.status, body: response.status === 204 ? undefined : await response.json() };
  }
  const hook = async (name, event, ctx, signal) =>
    (await send("POST", `/v1/hooks/${name}`, { event, ctx }, signal)).body;
  const pending = (count) =>
    vi.waitFor(async () => {
      const { approvals } = (await send("GET", "/v1/approvals")).body;
      expect(approvals).toHaveLength(count);
      return approvals;
    }, 20_000);
  const exec = (command, signal) => hook("before_tool_call", { toolName: "exec", params: { command } }, {}, signal);
  return { sidecar, home, send, hook, pending, exec };
}

let shared;
beforeAll(async () => {
  shared = await serve();
});

it.each(["/v1/approvals", "/v1/sessions"])("keeps %s behind the token", async (path) => {
  expect((await fetch(shared.sidecar.url + path)).status).toBe(401);
});

it("starts plugins with the settings and the working directory", async () => {
  await vi.waitFor(() => expect(shared.sidecar.stderr).toContain(`planner in ${realpathSync(shared.home)}`), 20_000);
});

it("runs the example guard", async () => {
  expect((await shared.exec("rm -rf build")).result).toMatchObject({ block: true });
  expect((await shared.exec("ls")).result).toBeNull();
});

it.each([
  ["allow-once", undefined],
  ["deny", true],
])("holds a tool call until someone answers %s", async (decision, block) => {
  const { exec, pending, send } = shared;
  const call = exec("git push");
  const [request] = await pending(1);
  const path = `/v1/approvals/${request.id}`;
  expect((await send("GET", path)).body).toMatchObject({ pluginId: "guard", params: { command: "git push" } });
  expect(await send("POST", path, { decision: "allow-always" })).toEqual({
    status: 400,
    body: { error: "decision must be one of allow-once, deny" },
  });
  expect((await send("POST", path, { decision: "yes" })).status).toBe(400);
  expect((await send("POST", path, { decision })).status).toBe(200);
  const { result, approval } = await call;
  expect([result.block, approval]).toEqual([block, decision]);
  expect((await send("POST", path, { decision })).status).toBe(404);
});

it("cancels an approval when its caller leaves", async () => {
  const caller = new AbortController();
  const call = shared.exec("deploy", caller.signal).catch(({ name }) => name);
  await shared.pending(1);
  caller.abort();
  expect(await call).toBe("AbortError");
  await shared.pending(0);
  expect((await shared.sidecar.metrics()).sum("hookscope_approvals_total", { resolution: "cancelled" })).toBe(1);
});

it("gives HTTP callers what the rules add to a result", async () => {
  const { hook, sidecar } = shared;
  const prompt = { prompt: "hi", messages: [] };
  expect((await hook("before_agent_run", prompt)).replacement.content).toContain("blocked by planner");
  expect((await hook("before_agent_finalize", { runId: "r" })).revision).toBe("Again");
  expect((await hook("before_agent_finalize", { runId: "r" })).result).toEqual({ action: "continue" });
  expect((await hook("message_sending", { content: "hi" })).suppressed.reason).toBe(
    "cancelled_by_message_sending_hook",
  );
  expect((await hook("before_prompt_build", prompt, { availableTools: ["exec"] })).allowedTools).toEqual(["exec"]);
  expect((await hook("before_prompt_build", prompt, { toolAuthority: ["exec"] })).result.appendContext).toBe(
    "exec true",
  );
  expect(sidecar.stderr + (await sidecar.metrics()).text).not.toContain("SECRET");
});

it("reads, patches, pages and deletes sessions", async () => {
  const { hook, send } = shared;
  const keys = ["agent:main:a/b c%", "agent:main:z"];
  const path = `/v1/sessions/${encodeURIComponent(keys[0])}`;
  const patch = { pluginId: "planner", namespace: "plan", value: { step: 2, hidden: true } };
  expect((await send("PATCH", path, patch)).status).toBe(404);
  for (const sessionKey of keys) await hook("session_start", { sessionId: sessionKey, sessionKey });
  expect((await send("PATCH", path, patch)).body.pluginExtensions).toEqual([{ ...patch, value: 2 }]);
  expect((await send("PATCH", path, { ...patch, namespace: "typo" })).status).toBe(404);
  expect((await send("PATCH", path, { ...patch, unset: true })).status).toBe(400);

  const first = (await send("GET", "/v1/sessions?limit=1")).body;
  expect(first).toEqual({ sessions: [(await send("GET", path)).body], next: keys[0] });
  const rest = (await send("GET", `/v1/sessions?after=${encodeURIComponent(first.next)}`)).body;
  expect(rest).toEqual({ sessions: [expect.objectContaining({ sessionKey: keys[1] })] });
  expect((await send("GET", "/v1/sessions?limit=0")).status).toBe(400);

  expect((await send("DELETE", path)).status).toBe(204);
  expect((await send("GET", path)).status).toBe(404);
});

it("keeps what it acknowledged through SIGKILL, and on SIGTERM cancels approvals and ends sessions", async () => {
  const sessionKey = "k";
  const before = await serve();
  await before.hook("before_dispatch", { content: "remember", sessionKey });
  await before.send("PATCH", "/v1/sessions/k", { pluginId: "planner", namespace: "plan", value: { step: 7 } });
  await before.sidecar.stop("SIGKILL");

  const { send, hook, exec, pending, sidecar, home } = await serve(before.home);
  expect((await send("GET", "/v1/sessions/k")).body).toMatchObject({
    pluginExtensions: [{ value: 7 }],
    pendingInjections: 1,
  });
  const turn = async () => (await hook("agent_turn_prepare", { prompt: "", messages: [] }, { sessionKey })).result;
  expect([await turn(), await turn()]).toEqual([{ prependContext: "remember" }, null]);

  await hook("session_start", { sessionId: "s", sessionKey });
  const call = exec("deploy");
  await pending(1);
  expect(await sidecar.stop()).toBe(0);
  expect(await call).toMatchObject({ result: { block: true }, approval: "cancelled" });
  expect(readFileSync(join(home, "hooks.log"), "utf8")).toBe("gateway_start gateway_start gateway_stop shutdown ");
});
