import { expect, test } from "vitest";
import { createMemoryStore } from "../../../src/index.js";
import { observed } from "../../support/observed.js";

test("a store's system error is logged by its code, without the path that names a session", async () => {
  const sessionKey = "agent:main:whatsapp:+15550100";
  const error = Object.assign(new Error(`EACCES: open '/state/${sessionKey}'`), { code: "EACCES", syscall: "open" });
  const store = { ...createMemoryStore(), list: () => Promise.reject(error) };
  const { dispatch, log } = observed([{ id: "p", register() {} }], { store });
  await dispatch("agent_turn_prepare", { prompt: "", messages: [] }, { sessionKey });
  expect(log).toEqual(["[sessions] could not read injections: EACCES from open in the store"]);
});
