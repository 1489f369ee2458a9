import { isText, type Json } from "../../hooks/context.js";
import type { Observer } from "../../hooks/observer.js";
import type { Awaitable } from "../../runtime/host-api.js";

export const MAX_SESSIONS = 10_000;
const MAX_KEY_LENGTH = 1024;

export interface OpenSession {
  sessionId: string;
  sessionKey: string | undefined;
  agentId: string | undefined;
}

const idOf = (value: unknown): string | undefined =>
  typeof value === "string" && value.length <= MAX_KEY_LENGTH && isText(value) ? value.trim() : undefined;

export const sessionKeyOf = (event: Json, ctx: Json): string | undefined => idOf(ctx.sessionKey ?? event.sessionKey);

/** Sets a key as the newest, and tells whether the oldest had to go. */
function remember<V>(map: Map<string, V>, key: string, value: V): boolean {
  // Moving a key makes a Map rebuild itself often, and the order matters only as it nears the limit.
  if (map.size > MAX_SESSIONS / 2) map.delete(key);
  map.set(key, value);
  return map.size > MAX_SESSIONS && map.delete(map.keys().next().value as string);
}

/** Learns from dispatches which sessions exist, and which are still owed a `session_end`. */
export class SessionTracker {
  /** The latest session id under each key that a dispatch has named. */
  readonly seen = new Map<string, string | undefined>();
  readonly open = new Map<string, OpenSession>();
  #lastKey: unknown;
  #lastId: unknown;

  constructor(
    readonly observer: Observer,
    readonly sessionExists: ((sessionKey: string) => Awaitable<boolean>) | undefined,
  ) {}

  /** Called for every dispatch. Most name the same session as the one before, and cost two comparisons. */
  see(event: Json | undefined, ctx: Json | undefined): void {
    const named = ctx?.sessionKey ?? event?.sessionKey;
    if (named === undefined || (named === this.#lastKey && ctx?.sessionId === this.#lastId)) return;
    this.#lastKey = named;
    this.#lastId = ctx?.sessionId;
    const key = idOf(named);
    if (key) remember(this.seen, key, idOf(ctx?.sessionId) ?? this.seen.get(key));
  }

  started(event: Json, ctx: Json): void {
    const sessionId = idOf(event.sessionId ?? ctx.sessionId);
    if (!sessionId) return;
    const sessionKey = sessionKeyOf(event, ctx);
    if (sessionKey) remember(this.seen, sessionKey, sessionId);
    if (remember(this.open, sessionId, { sessionId, sessionKey, agentId: idOf(ctx.agentId) })) {
      this.observer.signal("dropped", { kind: "open_session", reason: "limit", count: 1 });
    }
  }

  /** Yields the session's key, which an end event may leave out. */
  ended(event: Json, ctx: Json): string | undefined {
    const sessionId = idOf(event.sessionId ?? ctx.sessionId) ?? "";
    const sessionKey = sessionKeyOf(event, ctx) ?? this.open.get(sessionId)?.sessionKey;
    this.open.delete(sessionId);
    return sessionKey;
  }

  forget(sessionKey: string): void {
    this.seen.delete(sessionKey);
    this.#lastKey = undefined;
  }

  /** The host's word counts if it gives one. Otherwise a session exists once it was dispatched for, or has state. */
  exists(sessionKey: string, records: readonly unknown[]): Awaitable<boolean> {
    return this.sessionExists?.(sessionKey) ?? (this.seen.has(sessionKey) || records.length > 0);
  }
}
