import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { createMemoryStore } from "../../../src/host/index.js";
import { host, never } from "../../support/host.js";

const sessionKey = "k";
const PENDING = "still pending";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

/** What `work` has come to after `waitMs`: its value, its error's message, or nothing yet. */
async function after(waitMs, work) {
  let outcome = PENDING;
  work.catch(({ message }) => message).then((value) => (outcome = value));
  await vi.advanceTimersByTimeAsync(waitMs);
  return outcome;
}

function session(register = () => {}) {
  const store = createMemoryStore();
  const sessionExists = vi.fn(() => true);
  function p(api) {
    api.session.state.registerSessionExtension({ namespace: "plan", description: "d" });
    register(api);
  }
  const hosted = host({ p }, { store, sessionExists });
  return {
    ...hosted,
    store,
    /** Makes the next call of a store's method, or of `sessionExists`, yield `answer()`. */
    hang: (call, answer = never) =>
      (call in store ? vi.spyOn(store, call) : sessionExists).mockImplementationOnce(answer),
    enqueue: (text) => hosted.apis.p.enqueueNextTurnInjection({ sessionKey, text }),
    turn: () => hosted.dispatch("agent_turn_prepare", { prompt: "", messages: [] }, { sessionKey }),
  };
}

it.each(["list", "take"])(
  "lets a turn go on after 15 s of a hung %s, and the next have its injection",
  async (call) => {
    const { enqueue, hang, turn, logs } = session();
    await enqueue("kept");
    hang(call);
    const held = turn();
    expect([await after(14_999, held), await after(1, held)]).toEqual([PENDING, undefined]);
    expect(logs).toEqual([expect.stringContaining("timed out after 15000ms")]);
    expect(await turn()).toEqual({ prependContext: "kept" });
  },
);

it.each(["add", "sessionExists"])("holds a turn for one timeout, however much waits behind a hung %s", async (call) => {
  const { enqueue, hang, turn } = session();
  const texts = ["a", "b", "c"];
  for (const _ of texts) hang(call);
  const queued = Promise.allSettled(texts.map(enqueue));
  expect(await after(15_000, turn())).toBeUndefined();
  expect((await queued).map(({ status }) => status)).toEqual(texts.map(() => "rejected"));
});

it("spends no injection on a turn that stopped waiting for the store", async () => {
  const { enqueue, hang, turn, store } = session();
  await enqueue("kept");
  const records = store.list(sessionKey);
  hang("list", () => new Promise((resolve) => setTimeout(resolve, 20_000, records)));
  expect(await after(30_000, turn())).toBeUndefined();
  expect(await turn()).toEqual({ prependContext: "kept" });
});

it("still erases a session that was reset while a call hung", async () => {
  const { enqueue, hang, dispatch, store } = session();
  await enqueue("old");
  hang("sessionExists");
  void enqueue("held");
  expect(await after(15_000, dispatch("session_end", { sessionKey, reason: "reset" }))).toBeUndefined();
  expect(store.keys()).toEqual([]);
});

it.each([
  ["set", ({ sessions }) => sessions.patch(sessionKey, { pluginId: "p", namespace: "plan", value: 1 })],
  ["keys", ({ sessions }) => sessions.list()],
])("fails a client's request when %s hangs", async (call, request) => {
  const { hang, runtime } = session();
  hang(call);
  expect(await after(15_000, request(runtime))).toBe("timed out after 15000ms");
});

it("refuses a tool call whose policy cannot be given its state", async () => {
  const { hang, dispatch } = session((api) => api.registerTrustedToolPolicy({ id: "budget", evaluate() {} }));
  hang("list");
  const call = dispatch("before_tool_call", { toolName: "exec", params: {} }, { sessionKey });
  expect(await after(15_000, call)).toBe("timed out after 15000ms");
});

it("closes within two seconds of a hung store, and leaves no timer", async () => {
  const { hang, turn, runtime } = session();
  hang("list");
  expect(await after(2010, Promise.all([turn(), runtime.close()]))).toEqual([undefined, undefined]);
  expect(vi.getTimerCount()).toBe(0);
});
