import type { Environment } from "../../runtime/dispatch.js";
import type { CleanupReason, RuntimeLifecycle } from "../../runtime/host-api.js";
import type { Rule } from "../../runtime/runner.js";
import { Registrations } from "../registrations.js";
import { EXPIRED, within } from "../waiting.js";
import type { Extensions } from "./extensions.js";
import type { Records } from "./records.js";
import { systemFaultOf } from "./store.js";
import type { SessionTracker } from "./tracker.js";

const CALLBACK_TIMEOUT_MS = 5000;

// A session that rolls over (`idle`, `daily`, `compaction`) or outlives the process keeps its state.
const ERASING = new Map<unknown, "reset" | "delete">([
  ["new", "reset"],
  ["reset", "reset"],
  ["deleted", "delete"],
]);

/** Erases plugin state when a session or a plugin goes, and tells the plugins. */
export class Cleanups {
  readonly lifecycles = new Registrations<RuntimeLifecycle>("id");

  constructor(
    readonly environment: Environment,
    readonly records: Records,
    readonly tracker: SessionTracker,
    readonly extensions: Extensions,
  ) {}

  /** The erasure is queued before any handler runs, so what a handler leaves for the next session is kept. */
  readonly sessionEndRule: Rule = (dispatch, event, ctx) => {
    const sessionKey = this.tracker.ended(event, ctx);
    const reason = ERASING.get(event.reason);
    if (!sessionKey || !reason) return dispatch.run(event, ctx);
    const erased = this.session(sessionKey, reason).catch((error) => this.failed("erasing a session's state", error));
    return Promise.all([erased, dispatch.run(event, ctx)]).then(() => undefined);
  };

  async session(sessionKey: string, reason: "reset" | "delete"): Promise<void> {
    if (reason === "delete") this.tracker.forget(sessionKey);
    await Promise.all([this.records.erase(sessionKey), this.notify({ reason, sessionKey })]);
  }

  /** Erases these plugins' state in every session. */
  async erasePlugins(pluginIds: readonly string[]): Promise<void> {
    await this.records.settled();
    for (const sessionKey of await this.records.store.keys()) await this.records.erase(sessionKey, pluginIds);
  }

  /** Calls every callback, or one plugin's, at once. None can fail or hold up another. */
  async notify(
    context: { reason: CleanupReason; sessionKey?: string },
    only?: string,
    timeoutMs = CALLBACK_TIMEOUT_MS,
  ) {
    const registered = [...this.extensions.registered.entries, ...this.lifecycles.entries];
    const calls = registered.map(async ({ pluginId, value }) => {
      if (!value.cleanup || (only !== undefined && pluginId !== only)) return;
      try {
        const expired = (await within(timeoutMs, value.cleanup({ ...context }))) === EXPIRED;
        if (expired) this.environment.log.warn(`[sessions] cleanup of ${pluginId} timed out`);
        this.#count(expired ? "timeout" : context.reason, pluginId);
      } catch (error) {
        this.failed(`cleanup of ${pluginId}`, error, pluginId);
      }
    });
    await Promise.all(calls);
  }

  failed(what: string, error: unknown, pluginId?: string): void {
    this.#count("failed", pluginId);
    this.environment.log.error(
      `[sessions] ${what} failed: ${systemFaultOf(error) ?? this.environment.describe(error)}`,
    );
  }

  #count(action: string, plugin: string | undefined): void {
    this.environment.observer.signal("rule", { rule: "cleanup", action, plugin, count: 1 });
  }
}
