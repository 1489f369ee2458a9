import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setImmediate } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { expect, it, onTestFinished, vi } from "vitest";
import { createFileStore } from "../../../src/host/index.js";
import { host } from "../../support/host.js";
import { scratchFolder } from "../../support/scratch.js";

const WORKER = fileURLToPath(new URL("../../support/state-worker.js", import.meta.url));
const TURN = { prompt: "", messages: [] };

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile());

/** Yields what a worker reported, as `[kind, ...values]`. It is killed once it has printed `killAfter` lines. */
async function work(args, { killAfter, ...options } = {}) {
  const child = spawn(process.execPath, [WORKER, ...args], { stdio: ["ignore", "pipe", "inherit"], ...options });
  const lines = [];
  createInterface(child.stdout).on("line", (line) => {
    if (lines.push(line.trim().split(" ")) === killAfter) setTimeout(() => child.kill("SIGKILL"), killAfter % 5);
  });
  expect(await once(child, "close")).toEqual(killAfter ? [null, "SIGKILL"] : [0, null]);
  return lines;
}

const valuesOf = (lines, wanted) => lines.flatMap(([kind, ...values]) => (kind === wanted ? values : []));

function restart(stateDir) {
  const worker = (api) => api.registerSessionExtension({ namespace: "round", description: "d" });
  const hosted = host({ worker }, { stateDir });
  const turn = (index) => hosted.dispatch("agent_turn_prepare", TURN, { sessionKey: `session-${index}` });
  const drainAll = async () =>
    (await Promise.all([0, 1, 2, 3].map(turn))).flatMap((result) => result?.prependContext.split("\n\n") ?? []);
  return { ...hosted, drainAll };
}

it("keeps every acknowledged injection and patch through SIGKILL, and delivers none twice", async () => {
  const stateDir = scratchFolder();
  const delivered = [];
  for (const killAfter of [1, 7, 13, 19, 30, 42, 58, 71]) {
    const name = `life${killAfter}`;
    const lines = await work([stateDir, name, "1e6", "enqueue", "patch", "drain"], { killAfter });
    const { runtime, drainAll, logs } = restart(stateDir);
    delivered.push(...valuesOf(lines, "delivered"), ...(await drainAll()));

    // A turn that was itself cut off may have been given its session's injections without reporting them.
    const [lastKind, cutOff] = lines.at(-1);
    const excused = (text) => lastKind === "draining" && cutOff === `session-${text.split("-")[1] % 4}`;
    expect(valuesOf(lines, "enqueued").filter((text) => !delivered.includes(text) && !excused(text))).toEqual([]);
    const stored = (await runtime.sessions.get(name))?.pluginExtensions[0].value[0] ?? -1;
    expect(stored).toBeGreaterThanOrEqual(Number(valuesOf(lines, "patched").at(-1) ?? -1));
    expect(logs).toEqual([]);
  }
  expect(new Set(delivered).size).toBe(delivered.length);
});

it("delivers each injection exactly once when three processes share the folder", async () => {
  const stateDir = scratchFolder();
  const lines = (
    await Promise.all(["a", "b", "c"].map((name) => work([stateDir, name, "150", "enqueue", "drain"])))
  ).flat();
  const delivered = [...valuesOf(lines, "delivered"), ...(await restart(stateDir).drainAll())];
  expect(delivered).toHaveLength(450);
  expect(delivered.sort()).toEqual(valuesOf(lines, "enqueued").sort());
  expect(filesIn(stateDir)).toEqual([]);
});

it("keeps injections by default, apart for each working directory", async () => {
  const env = { HOME: scratchFolder() };
  const [cwd, elsewhere] = [scratchFolder(), scratchFolder()];
  await work(["", "a", "1", "enqueue"], { env, cwd });
  expect(valuesOf(await work(["", "b", "1", "drain"], { env, cwd: elsewhere }), "delivered")).toEqual([]);
  expect(valuesOf(await work(["", "c", "1", "drain"], { env, cwd }), "delivered")).toEqual(["a-0"]);
});

it("writes nothing until state is used", async () => {
  const stateDir = scratchFolder();
  const { dispatch, drainAll, runtime } = restart(stateDir);
  await dispatch("session_start", { sessionId: "s", sessionKey: "session-0" });
  await drainAll();
  await runtime.close();
  expect(readdirSync(stateDir)).toEqual([]);
});

it("writes private, versioned files inside its folder, whatever the key", async () => {
  const stateDir = scratchFolder();
  const store = createFileStore(stateDir);
  const keys = ["../../out", "A", "a", "x".repeat(1000), "\ud800", "\ud801"];
  for (const key of keys) await store.set(key, "../name", key);
  expect((await store.keys()).sort()).toEqual(keys.sort());
  const files = filesIn(join(stateDir, "sessions"));
  expect(files.map((file) => [statSync(file).mode & 0o777, JSON.parse(readFileSync(file)).v])).toEqual(
    keys.map(() => [0o600, 1]),
  );
});

it("sees another process's first record at once, or after recheckMs", async () => {
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => vi.useRealTimers());
  const stateDir = scratchFolder();
  const stores = [0, 1000, 1000].map((recheckMs) => createFileStore(stateDir, { recheckMs }));
  const counts = () => stores.map((store) => store.list("k").length);
  expect(counts()).toEqual([0, 0, 0]);
  await stores[2].set("k", "n", 1);
  expect(counts()).toEqual([1, 0, 1]);
  vi.advanceTimersByTime(1000);
  expect(counts()).toEqual([1, 1, 1]);
});

it("lets one of two stores add a name, and one take it", async () => {
  const stateDir = scratchFolder();
  const stores = [createFileStore(stateDir), createFileStore(stateDir)];
  const added = await Promise.all(stores.map((store, index) => store.add("k", "n", index)));
  expect(added.toSorted()).toEqual([false, true]);
  expect(stores.map((store) => store.take("k", "n"))).toEqual([added.indexOf(true), undefined]);
});

it.each([
  ["a damaged record", '{"v":1,"na'],
  ["a later release's record", '{"v":2,"name":"n"}'],
])("reports %s, leaves it alone, and reads the rest", async (_, text) => {
  const stateDir = scratchFolder();
  const { apis, drainAll, logs } = restart(stateDir);
  await drainAll();
  await apis.worker.enqueueNextTurnInjection({ sessionKey: "session-0", text: "spoilt" });
  const [file] = filesIn(stateDir);
  await apis.worker.enqueueNextTurnInjection({ sessionKey: "session-0", text: "sound" });
  writeFileSync(file, text);
  expect(await drainAll()).toEqual(["sound"]);
  expect(logs.join()).toContain(file);
  expect(readFileSync(file, "utf8")).toBe(text);
});

it.each(["deleted", "reset"])(
  "leaves no file of a session that was %s, not even one that it cannot read",
  async (reason) => {
    const stateDir = scratchFolder();
    const { apis, dispatch, drainAll } = restart(stateDir);
    await drainAll();
    const enqueue = (sessionKey) => apis.worker.enqueueNextTurnInjection({ sessionKey, text: sessionKey });
    await enqueue("session-0");
    const [file] = filesIn(stateDir);
    writeFileSync(file, '{"v":1,"na');
    writeFileSync(`${file}.1.tmp`, "{");
    await enqueue("session-1");
    await dispatch("session_end", { sessionKey: "session-0", reason });
    expect(await drainAll()).toEqual(["session-1"]);
    expect(readdirSync(join(stateDir, "sessions"))).toEqual([]);
  },
);

it("does not fail a write because another process erases the session meanwhile", async () => {
  const stateDir = scratchFolder();
  const [writer, eraser] = [createFileStore(stateDir), createFileStore(stateDir)];
  const written = writer.set("k", "n", 1);
  while (!readdirSync(stateDir, { recursive: true }).some((name) => name.endsWith(".tmp"))) await setImmediate();
  await eraser.clear("k");
  await written;
  expect(writer.list("k")).toEqual([["n", 1]]);
});

it("does not take a damaged injection for a pending one with the same key", async () => {
  const stateDir = scratchFolder();
  const { apis, drainAll } = restart(stateDir);
  await drainAll();
  const enqueue = () =>
    apis.worker.enqueueNextTurnInjection({ sessionKey: "session-0", text: "again", idempotencyKey: "k" });
  await enqueue();
  writeFileSync(filesIn(stateDir)[0], '{"v":1,"na');
  expect([(await enqueue()).enqueued, await drainAll()]).toEqual([true, ["again"]]);
});

it("removes what a killed writer left behind, after an hour", async () => {
  const stateDir = scratchFolder();
  const store = createFileStore(stateDir);
  await store.set("k", "n", 1);
  writeFileSync(`${filesIn(stateDir)[0]}.1.tmp`, "{");
  expect([await store.list("k"), filesIn(stateDir).length]).toEqual([[["n", 1]], 2]);
  vi.setSystemTime(Date.now() + 3_700_000);
  onTestFinished(() => vi.useRealTimers());
  expect([await store.list("k"), filesIn(stateDir).length]).toEqual([[["n", 1]], 1]);
});

it("rejects, naming the path, when the folder cannot be written", async () => {
  const stateDir = join(scratchFolder(), "a-file");
  writeFileSync(stateDir, "");
  const { apis, drainAll, logs } = restart(stateDir);
  expect(await drainAll()).toEqual([]);
  await expect(apis.worker.enqueueNextTurnInjection({ sessionKey: "session-0", text: "x" })).rejects.toThrow("ENOTDIR");
  expect(logs.join()).toContain(stateDir);
});
