import { promiseHooks } from "node:v8";
import { expect, it } from "vitest";
import { HOOK_NAMES } from "../../src/hooks/catalog.js";
import { host } from "../support/host.js";
import { scratchFolder } from "../support/scratch.js";

it("adds no promise to the one that a dispatch returns, while no rule has anything to do", () => {
  const idle = (api) => HOOK_NAMES.map((hook) => api.on(hook, () => {}));
  const { dispatch } = host({ idle }, { stateDir: scratchFolder(), telemetry: false });
  function promisesMadeBy(hook) {
    let made = 0;
    const stop = promiseHooks.onInit(() => made++);
    dispatch(hook, { toolName: "exec", params: {}, messages: [], message: {}, payload: {} }, { sessionKey: "k" });
    stop();
    return made;
  }
  expect(promisesMadeBy("message_sent")).toBe(1);
  expect(HOOK_NAMES.filter((hook) => promisesMadeBy(hook) > 1)).toEqual([]);
});
