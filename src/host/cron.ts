import type { CronScheduler, PluginHookGatewayCronJob } from "../hooks/catalog/gateway.js";
import { isRecord } from "../hooks/context.js";
import { deepCopy } from "../hooks/copy.js";
import type { Rule } from "../runtime/runner.js";

/** Stands in for the scheduler of a host in another process, which sends its jobs in `ctx.cronJobs`. */
class JobList implements CronScheduler {
  jobs: PluginHookGatewayCronJob[] = [];

  async list({ includeDisabled = false } = {}) {
    return deepCopy(this.jobs.filter((job) => includeDisabled || job.enabled !== false));
  }

  replace(jobs: unknown[]): void {
    this.jobs = jobs.filter(isRecord) as unknown as PluginHookGatewayCronJob[];
  }
}

/** The scheduler is the host's. What the contract adds is the lifetime of each reconciled baseline. */
export class Cron {
  #baseline: AbortController | undefined;
  #remote: JobList | undefined;

  readonly reconciled: Rule = (dispatch, event, { cronJobs, ...ctx }) => {
    this.stop();
    this.#baseline = new AbortController();
    const { signal } = this.#baseline;
    if (Array.isArray(cronJobs)) {
      const remote = new JobList();
      remote.replace(cronJobs);
      this.#remote = remote;
      // The caller's signal is its request's, which the baseline outlives.
      return dispatch.run(event, { ...ctx, getCron: () => remote, abortSignal: signal });
    }
    // The host's getter may go on to a newer scheduler; this baseline stays with the one that was reconciled.
    const scheduler = typeof ctx.getCron === "function" ? ctx.getCron() : undefined;
    const abortSignal = ctx.abortSignal instanceof AbortSignal ? AbortSignal.any([signal, ctx.abortSignal]) : signal;
    return dispatch.run(event, { ...ctx, getCron: () => scheduler, abortSignal });
  };

  readonly changed: Rule = (dispatch, event, { cronJobs, ...ctx }) => {
    const remote = this.#remote;
    if (remote && Array.isArray(cronJobs)) remote.replace(cronJobs);
    return dispatch.run(event, remote ? { ...ctx, getCron: () => remote } : ctx);
  };

  stop(): void {
    this.#baseline?.abort();
    this.#baseline = this.#remote = undefined;
  }
}
