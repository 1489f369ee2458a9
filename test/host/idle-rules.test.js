import { promiseHooks } from "node:v8";
import { expect, it } from "vitest";
import { HOOK_NAMES, specOf } from "../../src/hooks/catalog.js";
import { host } from "../support/host.js";
import { scratchFolder } from "../support/scratch.js";

it("adds no promise to those of the dispatch itself, while no rule has anything to do", () => {
  const idle = (api) => HOOK_NAMES.map((hook) => api.on(hook, () => {}));
  const { dispatch } = host({ idle }, { stateDir: scratchFolder(), telemetry: false });
  function promisesMadeBy(hook) {
    let made = 0;
    const stop = promiseHooks.onInit(() => made++);
    dispatch(hook, { toolName: "exec", params: {}, messages: [], message: {}, payload: {} }, { sessionKey: "k" });
    stop();
    return made;
  }
  // Handlers that start together need a second, for timing them.
  const own = (hook) => (["observe", "evaluate"].includes(specOf(hook).kind) ? 2 : 1);
  expect([promisesMadeBy("before_model_resolve"), promisesMadeBy("message_sent")]).toEqual([1, 2]);
  expect(HOOK_NAMES.filter((hook) => promisesMadeBy(hook) > own(hook))).toEqual([]);
});
