import { expect, it } from "vitest";
import { host, on } from "../support/host.js";

function watching() {
  const baselines = [];
  const hosted = host({ watch: on("cron_reconciled", (_, ctx) => baselines.push(ctx)) });
  const reconcile = (ctx) => hosted.dispatch("cron_reconciled", { reason: "reload", enabled: true }, ctx);
  return { ...hosted, baselines, reconcile };
}

it("binds each baseline to its own scheduler, and aborts it when the next is armed", async () => {
  const { reconcile, baselines } = watching();
  let scheduler = "old";
  await reconcile({ getCron: () => scheduler });
  scheduler = "new";
  await reconcile({ getCron: () => scheduler });
  expect(baselines.map((ctx) => [ctx.getCron(), ctx.abortSignal.aborted])).toEqual([
    ["old", true],
    ["new", false],
  ]);
});

it.each([
  ["gateway_stop", ({ dispatch }) => dispatch("gateway_stop", {})],
  ["close", ({ runtime }) => runtime.close()],
  ["the host's own signal", (_, own) => own.abort()],
])("aborts the baseline on %s", async (_, stop) => {
  const hosted = watching();
  const own = new AbortController();
  await hosted.reconcile({ abortSignal: own.signal });
  expect(hosted.baselines[0].abortSignal.aborted).toBe(false);
  stop(hosted, own);
  expect(hosted.baselines[0].abortSignal.aborted).toBe(true);
});

it("makes a scheduler of the jobs that a remote host sends, and keeps it current", async () => {
  const { reconcile, baselines, dispatch } = watching();
  await reconcile({ cronJobs: [{ id: "a" }, { id: "off", enabled: false }] });
  const cron = baselines[0].getCron();
  expect(await cron.list()).toEqual([{ id: "a" }]);
  expect(await cron.list({ includeDisabled: true })).toHaveLength(2);
  await dispatch("cron_changed", { action: "added", jobId: "b" }, { cronJobs: [{ id: "b" }] });
  expect(await cron.list()).toEqual([{ id: "b" }]);
});

it("gives gateway_start the configuration", async () => {
  let seen;
  const config = { plugins: {} };
  const watch = on("gateway_start", (_, ctx) => {
    seen = ctx;
  });
  await host({ watch }, { config }).dispatch("gateway_start", { port: 1 }, { workspaceDir: "/w" });
  expect(seen).toMatchObject({ config, workspaceDir: "/w" });
});
