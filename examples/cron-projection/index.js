import { setTimeout as sleep } from "node:timers/promises";
import { definePluginEntry } from "hookscope";

const FIRST_RETRY_MS = 1000;
const LAST_RETRY_MS = 30_000;

function wakesOf(jobs) {
  return jobs
    .filter((job) => job.enabled !== false && Number.isFinite(job.state?.nextRunAtMs))
    .map((job) => ({ jobId: job.id, runAtMs: job.state.nextRunAtMs }))
    .sort((a, b) => a.runAtMs - b.runAtMs || (a.jobId < b.jobId ? -1 : 1));
}

/**
 * Mirrors the gateway's next cron wakes to an outside scheduler, such as one that wakes a sleeping machine. It sends
 * whole snapshots and keeps no outbox: after a crash, the next `cron_reconciled` repairs the mirror.
 *
 * `adapter.replaceAll(wakes, { signal })` must be atomic and idempotent, resolve only once the wakes are stored, and
 * store nothing after the signal aborts. `adapter.close()` is optional.
 */
export function cronProjection(adapter, { wait = (ms, signal) => sleep(ms, undefined, { signal }) } = {}) {
  // Every later error is retried for ever, so a permanent one has to be found now.
  if (typeof adapter?.replaceAll !== "function") throw new TypeError("the adapter needs a replaceAll function");

  return definePluginEntry({
    id: "cron-projection",
    register(api) {
      const lifetime = new AbortController();
      let baseline;
      let attempt;
      let worker;
      let requested = 0;
      let applied = 0;

      async function catchUp() {
        let retryMs = FIRST_RETRY_MS;
        while (applied < requested && !lifetime.signal.aborted && !baseline.signal.aborted) {
          const revision = requested;
          attempt = new AbortController();
          const signal = AbortSignal.any([lifetime.signal, baseline.signal, attempt.signal]);
          try {
            const jobs = baseline.enabled ? await baseline.scheduler.list({ includeDisabled: true }) : [];
            signal.throwIfAborted();
            await adapter.replaceAll(wakesOf(jobs), { signal });
            signal.throwIfAborted();
            applied = revision;
            retryMs = FIRST_RETRY_MS;
          } catch {
            if (signal.aborted) continue;
            api.logger.warn(`could not update the wakes; trying again in ${retryMs} ms`);
            await wait(retryMs, signal).catch(() => {});
            retryMs = Math.min(retryMs * 2, LAST_RETRY_MS);
          }
        }
        worker = undefined;
      }

      function request() {
        requested++;
        attempt?.abort();
        // Started a moment later, so that `worker` is set before `catchUp` can clear it.
        worker ??= Promise.resolve().then(catchUp);
      }

      api.on("cron_reconciled", ({ enabled }, ctx) => {
        const scheduler = ctx.getCron?.();
        if (enabled && !scheduler) return api.logger.warn("cron is enabled, but the gateway passed no scheduler");
        baseline = { enabled, scheduler, signal: ctx.abortSignal };
        request();
      });

      // Only a hint that something changed: the scheduler is always the one from the baseline.
      api.on("cron_changed", () => baseline && request());

      api.on("gateway_stop", async () => {
        lifetime.abort();
        await worker;
        await adapter.close?.();
      });
    },
  });
}
