import { expect, test } from "vitest";
import { createMemoryStore } from "../../../src/index.js";
import { createSidecar } from "../../../src/sidecar/index.js";
import { observed } from "../../support/observed.js";

const sessionKey = "agent:main:whatsapp:+15550100";
const error = Object.assign(new Error(`EACCES: open '/state/${sessionKey}'`), { code: "EACCES", syscall: "open" });
const store = { ...createMemoryStore(), list: () => Promise.reject(error) };

test("a store's system error is logged by its code, without the path that names a session", async () => {
  const { dispatch, log } = observed([{ id: "p", register() {} }], { store });
  await dispatch("agent_turn_prepare", { prompt: "", messages: [] }, { sessionKey });
  await dispatch("session_end", { reason: "reset" }, { sessionKey });
  expect(log).toEqual([
    "[sessions] could not read injections: EACCES from open in the store",
    "[sessions] erasing a session's state failed: EACCES from open",
  ]);
});

test("a client over HTTP is told the code too", async () => {
  const app = createSidecar({ runtime: observed([], { store }).runtime, token: "t", logger: {} });
  const response = await app.request(`/v1/sessions/${sessionKey}`, { headers: { authorization: "Bearer t" } });
  expect([response.status, await response.json()]).toEqual([500, { error: "system error: EACCES from open" }]);
});
