import { once } from "node:events";
import { setImmediate as settle } from "node:timers/promises";
import { createRuntime } from "hookscope";
import { expect, it, vi } from "vitest";
import { cronProjection } from "../../examples/cron-projection/index.js";

const job = (id, nextRunAtMs, rest) => ({ id, state: { nextRunAtMs }, ...rest });
const schedulerOf = (jobs) => ({ list: vi.fn(async () => [...jobs]) });
const untilAborted = async (_, { signal }) => {
  await once(signal, "abort");
  throw signal.reason;
};

function start(options) {
  const accepted = [];
  const adapter = {
    replaceAll: vi.fn(async (wakes) => accepted.push(wakes.map(({ jobId }) => jobId).join())),
    close: vi.fn(),
  };
  const warn = vi.fn();
  const runtime = createRuntime({ plugins: [cronProjection(adapter, options)], logger: { warn }, telemetry: false });
  const send = (...args) => runtime.dispatch(...args).then(settle);
  return {
    ...{ accepted, adapter, warn, send },
    reconcile: (scheduler, enabled = true, ctx = {}) =>
      send("cron_reconciled", { reason: "startup", enabled }, { getCron: () => scheduler, ...ctx }),
    change: (ctx) => send("cron_changed", { action: "updated", jobId: "a" }, ctx),
  };
}

it("submits the enabled jobs that have a wake, by time and then id", async () => {
  const { reconcile, adapter } = start();
  const scheduler = schedulerOf([
    job("c", 2),
    job("b", 2),
    job("off", 1, { enabled: false }),
    job("never"),
    job("z", 1),
  ]);
  await reconcile(scheduler);
  expect(scheduler.list).toHaveBeenCalledWith({ includeDisabled: true });
  expect(adapter.replaceAll.mock.calls[0][0]).toEqual([
    { jobId: "z", runAtMs: 1 },
    { jobId: "b", runAtMs: 2 },
    { jobId: "c", runAtMs: 2 },
  ]);
});

it("waits for a baseline, and never adopts the scheduler of a change", async () => {
  const { reconcile, change, accepted, warn } = start();
  const stray = { getCron: () => schedulerOf([job("stray", 1)]) };
  await change(stray);
  await reconcile(undefined);
  expect([accepted, warn.mock.calls.length]).toEqual([[], 1]);
  await reconcile(schedulerOf([job("a", 1)]));
  await change(stray);
  expect(accepted).toEqual(["a", "a"]);
});

it("clears the wakes when cron is disabled", async () => {
  const { reconcile, accepted } = start();
  await reconcile(schedulerOf([job("a", 1)]), false);
  expect(accepted).toEqual([""]);
});

it("aborts a submission that a change has overtaken, and sends the whole new list", async () => {
  const { reconcile, change, accepted, adapter, warn } = start();
  const jobs = [job("a", 1)];
  adapter.replaceAll.mockImplementationOnce(untilAborted);
  await reconcile(schedulerOf(jobs));
  jobs.push(job("b", 2));
  await Promise.all([change(), change(), change()]);
  expect(accepted).toEqual(["a,b"]);
  expect(warn).not.toHaveBeenCalled();
});

it("submits one list at a time, and again if a change overtook one that the adapter accepted", async () => {
  const { reconcile, change, accepted, adapter } = start();
  const jobs = [job("a", 1)];
  let accept;
  adapter.replaceAll.mockImplementationOnce(() => new Promise((resolve) => (accept = resolve)));
  await reconcile(schedulerOf(jobs));
  jobs.push(job("b", 2));
  await change();
  expect(accepted).toEqual([]);
  accept();
  await settle();
  expect(accepted).toEqual(["a,b"]);
});

it("closes the adapter only once its last submission has ended", async () => {
  const { reconcile, send, adapter } = start();
  let accept;
  adapter.replaceAll.mockImplementationOnce(() => new Promise((resolve) => (accept = resolve)));
  await reconcile(schedulerOf([]));
  const stopped = send("gateway_stop", {});
  await settle();
  expect(adapter.close).not.toHaveBeenCalled();
  accept();
  await stopped;
  expect(adapter.close).toHaveBeenCalledOnce();
});

it("discards a listing from a scheduler that has been replaced", async () => {
  const { reconcile, accepted } = start();
  let finishListing;
  await reconcile({ list: () => new Promise((resolve) => (finishListing = resolve)) });
  await reconcile(schedulerOf([job("new", 1)]));
  finishListing([job("old", 1)]);
  await settle();
  expect(accepted).toEqual(["new"]);
});

it("idles after its baseline is aborted, until the next", async () => {
  const { reconcile, change, accepted } = start();
  await reconcile(schedulerOf([job("old", 1)]), true, { abortSignal: AbortSignal.abort() });
  await change();
  await reconcile(schedulerOf([job("new", 1)]));
  expect(accepted).toEqual(["new"]);
});

it("retries from one second up to thirty, and from one again after a success", async () => {
  const waits = [];
  const { reconcile, change, accepted, adapter } = start({ wait: async (ms) => waits.push(ms) });
  for (let failure = 0; failure < 7; failure++) adapter.replaceAll.mockRejectedValueOnce(new Error("down"));
  await reconcile(schedulerOf([job("a", 1)]));
  adapter.replaceAll.mockRejectedValueOnce(new Error("down"));
  await change();
  expect(waits).toEqual([1000, 2000, 4000, 8000, 16_000, 30_000, 30_000, 1000]);
  expect(accepted).toEqual(["a", "a"]);
});

it.each([
  ["submitting", untilAborted],
  ["waiting to retry", () => Promise.reject(new Error("down"))],
])("stops while %s, then closes the adapter", async (_, replaceAll) => {
  const { reconcile, send, adapter } = start();
  adapter.replaceAll.mockImplementation(replaceAll);
  await reconcile(schedulerOf([]));
  await send("gateway_stop", {});
  expect(adapter.replaceAll).toHaveBeenCalledOnce();
  expect(adapter.close).toHaveBeenCalledOnce();
});

it("refuses an adapter that could never work", () => {
  expect(() => cronProjection({})).toThrow("replaceAll");
});
