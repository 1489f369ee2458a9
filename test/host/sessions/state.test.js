import { describe, expect, it, onTestFinished, vi } from "vitest";
import { createMemoryStore } from "../../../src/host/index.js";
import { host, never, on } from "../../support/host.js";

const sessionExists = () => true;
const patch = (runtime, key, pluginId, value) => runtime.sessions.patch(key, { pluginId, namespace: "plan", value });
const extending = (fields) => (api) =>
  api.session.state.registerSessionExtension({ namespace: "plan", description: "d", ...fields });

describe("session extensions", () => {
  it("are replaced by a patch, shown through their projection, and removed by unset", async () => {
    const project = ({ state, sessionId }) => ({ step: state.step, sessionId });
    const { runtime, dispatch } = host({ a: extending({ project }), b: extending() });
    await dispatch("session_start", { sessionId: "s1", sessionKey: "k" });
    await patch(runtime, "k", "a", { step: 1, token: "hidden" });
    await patch(runtime, "k", "b", { old: true });
    const row = await patch(runtime, "k", "b", null);
    expect(row.pluginExtensions).toEqual([
      { pluginId: "a", namespace: "plan", value: { step: 1, sessionId: "s1" } },
      { pluginId: "b", namespace: "plan", value: null },
    ]);
    expect(await runtime.sessions.list()).toEqual([row]);
    await runtime.sessions.patch("k", { pluginId: "a", namespace: "plan", unset: true });
    expect((await runtime.sessions.get("k")).pluginExtensions).toEqual([row.pluginExtensions[1]]);
  });

  const nested = (depth) => (depth === 0 ? 1 : [nested(depth - 1)]);

  it.each([
    ["unknown session", { value: 1 }, "other"],
    ['no session extension "typo"', { namespace: "typo", value: 1 }],
    ["either value or unset", {}],
    ["either value or unset", { value: 1, unset: true }],
    ["not plain JSON", { value: { n: Number.NaN } }],
    ["not plain JSON", { value: new Map() }],
    ["deeper than 32", { value: nested(33) }],
    ["larger than 262144 bytes", { value: "é".repeat(140_000) }],
  ])("refuse a patch with: %s", async (message, fields, key = "k") => {
    const { runtime } = host({ a: extending() }, { sessionExists: (asked) => asked === "k" });
    await expect(runtime.sessions.patch(key, { pluginId: "a", namespace: "plan", ...fields })).rejects.toThrow(message);
    expect((await runtime.sessions.get("k")).pluginExtensions).toEqual([]);
  });

  it.each([
    ["throws", ({ state }) => state.missing.field],
    ["is asynchronous", () => Promise.reject(new Error("late"))],
  ])("show nothing when the projection %s", async (_, project) => {
    const { runtime, acted } = host({ a: extending({ project }) }, { sessionExists });
    expect((await patch(runtime, "k", "a", { token: "hidden" })).pluginExtensions).toEqual([]);
    expect(await acted("extension", "projection_failed")).toBe(1);
  });

  it("are refused with a blank or repeated namespace, or a callback that is none", () => {
    const a = (api) => [{ namespace: " " }, { project: 1 }, {}, {}].map((fields) => extending(fields)(api));
    const [{ refused }] = host({ a }).runtime.inspect().plugins;
    expect(refused.map(({ detail }) => detail)).toEqual([
      "namespace must be a non-blank string",
      'project of "plan" must be a function',
      'namespace "plan" is already registered',
    ]);
  });
});

describe("cleanup", () => {
  async function withState(options = {}) {
    const told = [];
    const plugin = (api) => {
      const cleanup = (kind) => (context) => told.push({ by: `${api.id} ${kind}`, ...context });
      api.registerSessionExtension({ namespace: "plan", description: "d", cleanup: cleanup("extension") });
      api.lifecycle.registerRuntimeLifecycle({ id: "jobs", cleanup: cleanup("lifecycle") });
      api.on("before_dispatch", () => ({ handled: true, text: api.id }));
    };
    const store = createMemoryStore();
    const hosted = host({ a: plugin, b: plugin }, { store, sessionExists, ...options });
    for (const sessionKey of ["k1", "k2"]) {
      for (const id of ["a", "b"]) {
        await patch(hosted.runtime, sessionKey, id, 1);
        await hosted.apis[id].enqueueNextTurnInjection({ sessionKey, text: id });
      }
    }
    return { ...hosted, told, store, plugin, records: () => ["k1", "k2"].map((key) => store.list(key).length) };
  }

  const ALL = ["a extension", "b extension", "a lifecycle", "b lifecycle"];

  it.each([
    ["new", "reset"],
    ["reset", "reset"],
    ["deleted", "delete"],
  ])("erases one session's state when it ends as %s", async (ended, reason) => {
    const { dispatch, told, records } = await withState();
    await dispatch("session_start", { sessionId: "s1", sessionKey: "k1" });
    await dispatch("session_end", { sessionId: "s1", messageCount: 1, reason: ended });
    expect(records()).toEqual([0, 4]);
    expect(told).toEqual(ALL.map((by) => ({ by, reason, sessionKey: "k1" })));
  });

  it.each(["idle", "daily", "compaction", "shutdown", "restart", "unknown"])("keeps it on %s", async (reason) => {
    const { dispatch, told, records } = await withState();
    await dispatch("session_end", { sessionId: "s1", sessionKey: "k1", messageCount: 1, reason });
    expect([records(), told]).toEqual([[4, 4], []]);
  });

  it("keeps state on close, and tells plugins of a restart once", async () => {
    const { runtime, told, records } = await withState();
    await Promise.all([runtime.close(), runtime.close()]);
    expect(records()).toEqual([4, 4]);
    expect(told).toEqual(ALL.map((by) => ({ by, reason: "restart" })));
  });

  it("removes a disabled plugin's handlers, and its state in every session", async () => {
    const { runtime, dispatch, apis, told, records } = await withState();
    await runtime.disablePlugin("a");
    expect(records()).toEqual([2, 2]);
    expect(told).toEqual(["a extension", "a lifecycle"].map((by) => ({ by, reason: "disable" })));
    expect((await dispatch("before_dispatch", { content: "hi" })).text).toBe("b");
    expect((await apis.a.enqueueNextTurnInjection({ sessionKey: "k1", text: "x" })).reason).toBe("not_allowed");
    await expect(runtime.disablePlugin("typo")).rejects.toThrow('no plugin has the id "typo"');
  });

  it("erases the state of a plugin disabled in the config when the gateway starts, not before", async () => {
    const { store, plugin, records } = await withState();
    const { runtime, dispatch } = host({ a: plugin, b: plugin }, { store, entries: { a: { enabled: false } } });
    await runtime.sessions.list();
    expect(records()).toEqual([4, 4]);
    await dispatch("gateway_start", { port: 1 });
    expect(records()).toEqual([2, 2]);
  });

  it("keeps what a session_end handler leaves for the next session, despite a failing callback", async () => {
    const a = (api) => {
      api.registerRuntimeLifecycle({ id: "x", cleanup: () => Promise.reject(new Error("secret")) });
      api.on("session_end", ({ sessionKey }) => api.enqueueNextTurnInjection({ sessionKey, text: "handover" }));
    };
    const { dispatch, apis, logs } = host({ a }, { sessionExists });
    void apis.a.enqueueNextTurnInjection({ sessionKey: "k", text: "old" });
    await dispatch("session_end", { sessionId: "s1", sessionKey: "k", messageCount: 1, reason: "new" });
    const turn = await dispatch("agent_turn_prepare", { prompt: "", messages: [] }, { sessionKey: "k" });
    expect(turn).toEqual({ prependContext: "handover" });
    expect(logs.join()).toContain("cleanup of a failed");
    expect(logs.join()).not.toContain("secret");
  });

  it("waits five seconds for a hung callback, and erases the state regardless", async () => {
    vi.useFakeTimers();
    onTestFinished(() => vi.useRealTimers());
    const { runtime, acted } = host(
      { a: extending({ cleanup: vi.fn().mockImplementationOnce(never) }) },
      { sessionExists },
    );
    await patch(runtime, "k", "a", 1);
    await Promise.all([runtime.sessions.erase("k", "reset"), vi.advanceTimersByTimeAsync(5000)]);
    vi.useRealTimers();
    expect([(await runtime.sessions.get("k")).pluginExtensions, await acted("cleanup", "timeout")]).toEqual([[], 1]);
  });

  it("forgets a deleted session", async () => {
    const { dispatch, runtime } = host({});
    await dispatch("message_received", { from: "u", content: "hi" }, { sessionKey: "k" });
    expect(await runtime.sessions.get("k")).toMatchObject({ sessionKey: "k" });
    await dispatch("session_end", { sessionId: "s1", sessionKey: "k", messageCount: 1, reason: "deleted" });
    expect(await runtime.sessions.get("k")).toBeUndefined();
  });
});

describe("the shutdown finalizer", () => {
  const start = (dispatch, id) =>
    dispatch("session_start", { sessionId: id, sessionKey: `key-${id}` }, { agentId: "main" });

  it.each([
    [undefined, "shutdown"],
    [{ reason: "restart" }, "restart"],
  ])("ends only the sessions that are still open (%o)", async (options, reason) => {
    const ended = vi.fn();
    const { dispatch, runtime } = host({ a: on("session_end", ended) });
    await start(dispatch, "closed");
    await start(dispatch, "open");
    await dispatch("session_end", { sessionId: "closed", messageCount: 1, reason: "idle" });
    await runtime.close(options);
    expect(ended.mock.calls.slice(1)).toMatchObject([
      [{ sessionId: "open", sessionKey: "key-open", reason }, { agentId: "main" }],
    ]);
  });

  async function closing(plugins, sessions = 1) {
    vi.useFakeTimers();
    onTestFinished(() => vi.useRealTimers());
    const hosted = host(plugins);
    for (let index = 0; index < sessions; index++) await start(hosted.dispatch, `${index}`);
    const startedMs = performance.now();
    const closed = hosted.runtime.close().then(() => performance.now() - startedMs);
    await vi.advanceTimersByTimeAsync(60_000);
    vi.useRealTimers();
    return { ...hosted, tookMs: await closed };
  }

  const pause = (delayMs) => new Promise((resolve) => setTimeout(resolve, delayMs));
  const cleaning = (cleanup) => (api) => api.lifecycle.registerRuntimeLifecycle({ id: "x", cleanup });

  it("takes two seconds in all, however many handlers and callbacks hang", async () => {
    const healthy = vi.fn();
    const plugins = { hung: on("session_end", never), stuck: cleaning(never), healthy: on("session_end", healthy) };
    const { tookMs, acted } = await closing(plugins, 50);
    expect(tookMs).toBeCloseTo(2000, -1);
    expect(healthy).toHaveBeenCalledTimes(50);
    expect(await acted("shutdown", "timeout")).toBe(1);
  });

  it("leaves cleanup callbacks time to finish beside a hung session_end", async () => {
    const { acted } = await closing({ hung: on("session_end", never), tidy: cleaning(() => pause(1400)) });
    expect([await acted("cleanup", "restart"), await acted("cleanup", "timeout")]).toEqual([1, 0]);
  });

  it("lets a prompt session_end finish before cleanup, and a slow one finish at all", async () => {
    const order = [];
    const ending = (delayMs) => on("session_end", () => pause(delayMs).then(() => order.push(delayMs)));
    await closing({ prompt: ending(400), slow: ending(1900), tidy: cleaning(() => order.push("cleanup")) });
    expect(order).toEqual([400, "cleanup", 1900]);
  });

  it("tracks 10,000 open sessions, and counts those it lets go", async () => {
    const { dispatch, runtime, count } = host({});
    for (let index = 0; index < 10_005; index++) await start(dispatch, `${index}`);
    expect(await count("hookscope_dropped_total", { kind: "open_session" })).toBe(5);
    expect(await runtime.sessions.get("key-0")).toBeUndefined();
  });
});

it("shows the session id of the latest dispatch that had one", async () => {
  const { runtime, dispatch } = host({});
  for (const sessionId of [undefined, "s1", "s2", undefined])
    await dispatch("message_received", {}, { sessionKey: "k", sessionId });
  expect((await runtime.sessions.get("k")).sessionId).toBe("s2");
});
