import fc from "fast-check";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { createFileStore, createMemoryStore } from "../../../src/host/index.js";
import { host, on } from "../../support/host.js";
import { scratchFolder } from "../../support/scratch.js";

const sessionKey = "agent:main:main";

function session(options, plugins = { a() {}, b() {} }) {
  const hosted = host(plugins, options);
  void hosted.dispatch("session_start", { sessionId: "s1", sessionKey });
  return {
    ...hosted,
    enqueue: (text, rest, id = "a") =>
      hosted.apis[id].session.workflow.enqueueNextTurnInjection({ sessionKey, text, ...rest }),
    turn: (ctx) => hosted.dispatch("agent_turn_prepare", { prompt: "hi", messages: [] }, { sessionKey, ...ctx }),
  };
}

describe.each([
  ["in memory", createMemoryStore],
  ["on disk", () => createFileStore(scratchFolder())],
])("injections %s", (_, createStore) => {
  it("reach the next turn only, in order, ahead of the handlers' context", async () => {
    const prepare = vi.fn(({ queuedInjections }) => ({ prependContext: `saw ${queuedInjections.length}` }));
    const { enqueue, turn, acted } = session(
      { store: createStore() },
      { a() {}, b: on("agent_turn_prepare", prepare) },
    );
    expect(await enqueue(" one ", { metadata: { n: 1 } })).toEqual({
      enqueued: true,
      id: expect.any(String),
      sessionKey,
    });
    void enqueue("two", {}, "b");
    void enqueue("last", { placement: "append_context" });
    expect(await turn({ sessionKey: "another" })).toEqual({ prependContext: "saw 0" });
    expect(await turn()).toEqual({ prependContext: "one\n\ntwo\n\nsaw 3", appendContext: "last" });
    expect(prepare.mock.lastCall[0].queuedInjections[0]).toMatchObject({
      pluginId: "a",
      text: "one",
      metadata: { n: 1 },
    });
    expect(await turn()).toEqual({ prependContext: "saw 0" });
    expect([await acted("injection", "enqueued"), await acted("injection", "delivered")]).toEqual([3, 3]);
  });

  it("refuse a key that is pending for the same plugin, and give its id", async () => {
    const { enqueue, turn } = session({ store: createStore() });
    const key = { idempotencyKey: "k" };
    const [first, again, other] = await Promise.all([enqueue("1", key), enqueue("2", key), enqueue("3", key, "b")]);
    expect(again).toEqual({ enqueued: false, id: first.id, sessionKey });
    expect([again.reason, other.enqueued]).toEqual(["duplicate", true]);
    expect(await turn()).toEqual({ prependContext: "1\n\n3" });
    expect((await enqueue("4", key)).enqueued).toBe(true);
  });

  it("hold 32 for each plugin and session", async () => {
    const { enqueue } = session({ store: createStore() });
    const results = await Promise.all(Array.from({ length: 300 }, (_, index) => enqueue(`${index}`)));
    expect(results.map(({ reason }) => reason)).toEqual([
      ...Array(32).fill(undefined),
      ...Array(268).fill("queue_full"),
    ]);
    expect((await enqueue("other plugin", {}, "b")).enqueued).toBe(true);
  });

  it("of one session neither fill nor duplicate those of another", async () => {
    const { enqueue } = session({ store: createStore(), sessionExists: () => true });
    for (let index = 0; index < 32; index++) await enqueue("text", { idempotencyKey: `${index}` });
    expect((await enqueue("text", { idempotencyKey: "0", sessionKey: "other" })).enqueued).toBe(true);
  });

  it("expire, and free their key", async () => {
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => vi.useRealTimers());
    const { enqueue, turn, acted, runtime } = session({ store: createStore() });
    await enqueue("stale", { ttlMs: 10, idempotencyKey: "k" });
    await enqueue("stale too", { ttlMs: 10 }, "b");
    await enqueue("just in time", { ttlMs: 11 });
    vi.advanceTimersByTime(11);
    expect((await runtime.sessions.get(sessionKey)).pendingInjections).toBe(1);
    await enqueue("fresh", { idempotencyKey: "k" });
    expect(await turn()).toEqual({ prependContext: "just in time\n\nfresh" });
    expect(await acted("injection", "expired")).toBe(2);
  });

  it("are dropped if their plugin has gone, or may no longer inject", async () => {
    const store = createStore();
    const before = session({ store }, { a() {}, b() {}, c() {} });
    for (const id of "abc") await before.enqueue(id, {}, id);
    const after = session({ store, entries: { b: { hooks: { allowPromptInjection: false } } } });
    expect(await after.turn()).toEqual({ prependContext: "a" });
    expect(await after.acted("injection", "discarded")).toBe(2);
    expect(await store.keys()).toEqual([]);
  });

  it("are dropped also when no plugin may inject, and so do not come back with the permission", async () => {
    const store = createStore();
    await session({ store }).enqueue("stale");
    await session({ store, entries: { a: { hooks: { allowPromptInjection: false } } } }, { a() {} }).turn();
    expect(await session({ store }).turn()).toBeUndefined();
  });

  it("are delivered exactly once, however two runtimes interleave", async () => {
    const steps = fc.array(fc.tuple(fc.nat(1), fc.boolean()), { maxLength: 25, size: "max" });
    const store = createStore();
    const pair = [session({ store }), session({ store })];
    const property = fc.asyncProperty(steps, async (planned) => {
      const running = planned.map(([who, isTurn], index) =>
        isTurn ? pair[who].turn() : pair[who].enqueue(`${index}`),
      );
      const results = [...(await Promise.all(running)), await pair[0].turn()];
      const delivered = results.flatMap((result) => result?.prependContext?.split("\n\n") ?? []);
      const expected = planned.flatMap(([, isTurn], index) => (isTurn ? [] : `${index}`));
      expect(delivered.sort()).toEqual(expected.sort());
    });
    await fc.assert(property, { seed: 1, numRuns: 15 });
  });
});

it.each([
  ["unknown_session", { sessionKey: "never-seen" }],
  ["invalid", { sessionKey: undefined }],
  ["invalid", { text: " \n" }],
  ["invalid", { placement: "constructor" }],
  ["invalid", { ttlMs: -1 }],
  ["invalid", { idempotencyKey: " " }],
  ["invalid", { metadata: { when: new Date() } }],
  ["too_long", { text: "x".repeat(32_769) }],
  ["too_long", { idempotencyKey: "k".repeat(513) }],
  [undefined, { text: "x".repeat(32_768), idempotencyKey: "k".repeat(512) }],
])("gives the reason %s (%#)", async (reason, fields) => {
  const result = await session().enqueue("text", fields);
  expect([result.enqueued, result.reason]).toEqual([!reason, reason]);
});

it("takes the host's word on which sessions exist", async () => {
  const { enqueue } = session({ sessionExists: async (key) => key === "old" });
  expect([(await enqueue("x", { sessionKey: "old" })).enqueued, (await enqueue("x")).enqueued]).toEqual([true, false]);
});

it("keeps injections queued when the turn's caller has already left", async () => {
  const { enqueue, turn } = session();
  await enqueue("kept");
  expect(await turn({ abortSignal: AbortSignal.abort() })).toBeUndefined();
  expect(await turn()).toEqual({ prependContext: "kept" });
});

it("delivers them even if the event cannot be copied for handlers", async () => {
  const { enqueue, dispatch } = session({}, { a: on("agent_turn_prepare", () => {}) });
  await enqueue("kept");
  const result = await dispatch("agent_turn_prepare", { prompt: "hi", messages: [{ content() {} }] }, { sessionKey });
  expect(result).toEqual({ prependContext: "kept" });
});

it("acknowledges nothing that a failing store did not keep, and lets turns go on", async () => {
  const store = createMemoryStore();
  const { enqueue, turn, acted } = session({ store });
  await enqueue("kept");
  vi.spyOn(store, "add").mockRejectedValueOnce(new Error("disk full"));
  await expect(enqueue("lost")).rejects.toThrow("disk full");
  for (const method of ["list", "take"]) {
    vi.spyOn(store, method).mockRejectedValueOnce(new Error("offline"));
    expect(await turn()).toBeUndefined();
  }
  expect(await turn()).toEqual({ prependContext: "kept" });
  expect(await acted("injection", "failed")).toBe(3);
});
