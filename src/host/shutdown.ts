import type { Rule, Runner } from "../runtime/runner.js";
import type { Cleanups } from "./sessions/cleanup.js";
import { EXPIRED, within } from "./waiting.js";

const BUDGET_MS = 2000;
// Cleanup may release what a `session_end` handler needs, so it comes second, but a hung handler must not starve it.
const SESSION_END_LEAD_MS = 500;

export interface CloseOptions {
  /** The reason in the `session_end` of sessions that are still open. Default `shutdown`. */
  reason?: "shutdown" | "restart";
  /** How long to wait for running `agent_end` handlers. Default: until their own timeouts. */
  agentEndMs?: number;
}

/** What plugins are owed before the process ends. */
export class Shutdown {
  readonly #agentEnds = new Set<Promise<unknown>>();

  constructor(
    readonly runner: Runner,
    readonly cleanups: Cleanups,
  ) {}

  /** Hosts do not await `agent_end`, yet it is where plugins flush. */
  readonly agentEndRule: Rule = (dispatch, event, ctx) => {
    const running = dispatch.run(event, ctx);
    if (running instanceof Promise) {
      const forget = () => this.#agentEnds.delete(running);
      this.#agentEnds.add(running);
      running.then(forget, forget);
    }
    return running;
  };

  /** After `agent_end`, all the rest shares two seconds. Yields what is left of them. */
  async run({ reason = "shutdown", agentEndMs = Number.POSITIVE_INFINITY }: CloseOptions): Promise<number> {
    const { runner, cleanups } = this;
    if (this.#agentEnds.size > 0) await within(agentEndMs, Promise.allSettled(this.#agentEnds));

    const dueMs = performance.now() + BUDGET_MS;
    const leftMs = () => Math.max(0, dueMs - performance.now());
    const open = [...cleanups.tracker.open.values()];
    const ends: unknown[] = [];
    for (const session of open) {
      if (leftMs() === 0) break;
      const { sessionId, sessionKey } = session;
      ends.push(runner.dispatch("session_end", { sessionId, sessionKey, messageCount: 0, reason }, session));
    }
    const ended = Promise.all(ends);
    await within(Math.min(SESSION_END_LEAD_MS, leftMs()), ended);
    const cleaned = cleanups.notify({ reason: "restart" }, undefined, leftMs());
    if ((await within(leftMs(), ended)) === EXPIRED || ends.length < open.length) {
      runner.log.warn(`[sessions] session_end handlers did not finish within ${BUDGET_MS}ms of shutdown`);
      runner.observer.signal("rule", { rule: "shutdown", action: "timeout", count: 1 });
    }
    await cleaned;
    await within(leftMs(), cleanups.records.settled());
    return leftMs();
  }
}
