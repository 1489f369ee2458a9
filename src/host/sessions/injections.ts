import { randomUUID } from "node:crypto";
import type { QueuedInjection, TurnContribution } from "../../hooks/catalog/prompt.js";
import { isText, type Json } from "../../hooks/context.js";
import { join } from "../../hooks/merge.js";
import type { Environment } from "../../runtime/dispatch.js";
import type { Awaitable, EnqueueResult, InjectionRefusal, NextTurnInjection } from "../../runtime/host-api.js";
import type { Rule } from "../../runtime/runner.js";
import { withHostField } from "../results.js";
import { andThen } from "../waiting.js";
import { isExpired, type Records, recordName, type SessionRecord, storable } from "./records.js";
import { systemFaultOf } from "./store.js";
import { type SessionTracker, sessionKeyOf } from "./tracker.js";

const MAX_TEXT_LENGTH = 32_768;
const MAX_KEY_LENGTH = 512;
const MAX_PENDING = 32;
const FIELDS = { prepend_context: "prependContext", append_context: "appendContext" } as const;

/** `order` breaks ties within one millisecond. */
type Stored = QueuedInjection & { order: number };

function parse(pluginId: string, injection: NextTurnInjection): QueuedInjection | InjectionRefusal {
  const { text, idempotencyKey: key, placement = "prepend_context", ttlMs } = injection;
  const metadata = injection.metadata === undefined ? { value: undefined } : storable(injection.metadata);
  if (!isText(text) || (key !== undefined && !isText(key)) || !Object.hasOwn(FIELDS, placement)) return "invalid";
  if ("fault" in metadata || (ttlMs !== undefined && !(Number.isFinite(ttlMs) && ttlMs >= 0))) return "invalid";
  if (text.trim().length > MAX_TEXT_LENGTH || (key?.length ?? 0) > MAX_KEY_LENGTH) return "too_long";
  const idempotencyKey = key?.trim();
  const id = idempotencyKey ?? randomUUID();
  return {
    id,
    pluginId,
    text: text.trim(),
    placement,
    createdAt: Date.now(),
    idempotencyKey,
    ttlMs,
    metadata: metadata.value,
  };
}

/** Context that plugins queue for a session's next turn. An entry leaves the store before any turn sees it. */
export class Injections {
  readonly #allowed = new Set<string>();
  #enqueued = 0;

  constructor(
    readonly environment: Environment,
    readonly records: Records,
    readonly tracker: SessionTracker,
  ) {}

  allow(pluginId: string): () => void {
    this.#allowed.add(pluginId);
    return () => this.#allowed.delete(pluginId);
  }

  /** Rejects if the store fails: only an injection that is stored is acknowledged. */
  enqueue(pluginId: string, injection: NextTurnInjection): Promise<EnqueueResult> {
    const result = this.#enqueue(pluginId, injection);
    // Logged here, which also keeps a plugin that does not await it from ending the process.
    result.catch((error) => this.#failed(`store an injection of ${pluginId}`, error));
    return result;
  }

  /** The rule of `agent_turn_prepare`: handlers see the drained entries, and their texts lead the result. */
  readonly rule: Rule = (dispatch, event, ctx) =>
    andThen(this.#drain(sessionKeyOf(event, ctx), ctx), (drained) => {
      const queuedInjections = Array.isArray(event.queuedInjections)
        ? [...event.queuedInjections, ...drained]
        : drained;
      const run = () => dispatch.run({ ...event, queuedInjections }, ctx) as Awaitable<TurnContribution | undefined>;
      if (drained.length === 0) return run();
      const texts: TurnContribution = {};
      for (const { placement, text } of drained) texts[FIELDS[placement]] = join(texts[FIELDS[placement]], text);
      // The entries have left the store, so an event that cannot be copied must not keep them from the turn.
      const handled = (async () => run())().catch((error) => this.#failed("run agent_turn_prepare", error));
      return handled.then((result) => {
        for (const field of Object.values(FIELDS)) {
          if (result?.[field]) texts[field] = join(texts[field], result[field]);
        }
        return texts;
      });
    });

  async #enqueue(pluginId: string, injection: NextTurnInjection): Promise<EnqueueResult> {
    const sessionKey = isText(injection?.sessionKey) ? injection.sessionKey.trim() : "";
    const refuse = (reason: InjectionRefusal, id = "") => {
      this.#count(reason, pluginId);
      return withHostField({ enqueued: false, id, sessionKey }, "reason", reason);
    };
    const entry = sessionKey ? parse(pluginId, injection) : "invalid";
    if (!this.#allowed.has(pluginId)) return refuse("not_allowed");
    if (typeof entry === "string") return refuse(entry);
    if (this.records.congested(sessionKey)) return refuse("queue_full");
    const stored: Stored = { ...entry, order: this.#enqueued++ };

    return this.records.use(sessionKey, async (records) => {
      if (!(await this.tracker.exists(sessionKey, records))) return refuse("unknown_session");
      const { store } = this.records;
      const pending: string[] = [];
      for (const { kind, pluginId: owner, name, id, value } of records) {
        if (kind !== "injection" || owner !== pluginId) continue;
        if (!isExpired(value as Stored)) pending.push(id);
        else if (await store.take(sessionKey, name)) this.#count("expired", pluginId);
      }
      if (pending.includes(entry.id)) return refuse("duplicate", entry.id);
      if (pending.length >= MAX_PENDING) return refuse("queue_full");
      // Another process may have stored the same key since the records were listed.
      const added = await store.add(sessionKey, recordName("injection", pluginId, entry.id), stored);
      if (!added) return refuse("duplicate", entry.id);
      this.#count("enqueued", pluginId);
      return { enqueued: true, id: entry.id, sessionKey };
    });
  }

  /** A failing store costs the turn its injections, which stay queued, and nothing else. */
  #drain(sessionKey: string | undefined, ctx: Json): Awaitable<QueuedInjection[]> {
    if (!sessionKey) return [];
    const failed = (error: unknown) => this.#failed("read injections", error) ?? [];
    try {
      const drained = this.records.use(sessionKey, (records) => {
        const queued = records.filter(({ kind }) => kind === "injection");
        const callerLeft = (ctx.abortSignal as AbortSignal | undefined)?.aborted;
        return queued.length === 0 || callerLeft ? [] : this.#take(sessionKey, queued, ctx);
      });
      return drained instanceof Promise ? drained.catch(failed) : drained;
    } catch (error) {
      return failed(error);
    }
  }

  async #take(sessionKey: string, queued: SessionRecord[], ctx: Json): Promise<QueuedInjection[]> {
    const live: Stored[] = [];
    const taking = queued.map(async ({ name }) => {
      const entry = (await this.records.store.take(sessionKey, name)) as Stored | undefined;
      if (!entry) return;
      const fate = isExpired(entry) ? "expired" : this.#allowed.has(entry.pluginId) ? "delivered" : "discarded";
      this.#count(fate, entry.pluginId, ctx);
      if (fate === "delivered") live.push(entry);
    });
    await Promise.all(taking.map((taken) => taken.catch((error) => this.#failed("take an injection", error))));
    return live.sort((a, b) => a.createdAt - b.createdAt || a.order - b.order).map(({ order: _, ...entry }) => entry);
  }

  #count(action: string, plugin?: string, ctx?: Json): void {
    this.environment.observer.signal("rule", { rule: "injection", action, plugin, count: 1 }, ctx);
  }

  #failed(doing: string, error: unknown): undefined {
    this.#count("failed");
    const { log, describe } = this.environment;
    const fault = systemFaultOf(error);
    const { location = "the store" } = this.records.store;
    log.error(`[sessions] could not ${doing}: ${fault ? `${fault} in ${location}` : describe(error)}`);
  }
}
