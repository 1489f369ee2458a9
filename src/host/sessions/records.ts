import type { QueuedInjection } from "../../hooks/catalog/prompt.js";
import { HandlerTimeout } from "../../runtime/failure.js";
import type { Awaitable } from "../../runtime/host-api.js";
import { andThen } from "../waiting.js";
import type { SessionStore } from "./store.js";
import { MAX_SESSIONS } from "./tracker.js";

const MAX_STATE_BYTES = 256 * 1024;
const MAX_STATE_DEPTH = 32;
const MAX_WAITING = 256;

export type RecordKind = "injection" | "extension";

export interface SessionRecord {
  name: string;
  kind: RecordKind;
  pluginId: string;
  /** An injection's id, or an extension's namespace. */
  id: string;
  value: unknown;
}

export const recordName = (kind: RecordKind, pluginId: string, id: string): string =>
  JSON.stringify([kind, pluginId, id]);

export const isExpired = ({ createdAt, ttlMs }: QueuedInjection): boolean =>
  ttlMs !== undefined && Date.now() - createdAt > ttlMs;

/** A copy of a value that JSON keeps unchanged, within the limits on plugin state; else a message naming the fault. */
export function storable(value: unknown): { value: unknown } | { fault: string } {
  const tooLarge = `is larger than ${MAX_STATE_BYTES} bytes`;
  let budget = MAX_STATE_BYTES;
  function faultOf(node: unknown, depth: number): string | undefined {
    budget -= typeof node === "string" ? node.length + 1 : 1;
    if (budget < 0) return tooLarge;
    if (node === null || typeof node === "string" || typeof node === "boolean" || Number.isFinite(node)) return;
    const isList = Array.isArray(node);
    const isPlain = typeof node === "object" && [Object.prototype, null].includes(Object.getPrototypeOf(node));
    if (!isList && !isPlain) return "is not plain JSON";
    if (depth >= MAX_STATE_DEPTH) return `is nested deeper than ${MAX_STATE_DEPTH} levels`;
    for (const child of isList ? node : Object.values(node as object).filter((field) => field !== undefined)) {
      const fault = faultOf(child, depth + 1);
      if (fault) return fault;
    }
    return undefined;
  }
  const fault = faultOf(value, 0);
  if (fault) return { fault };
  const json = JSON.stringify(value);
  return Buffer.byteLength(json) > MAX_STATE_BYTES ? { fault: tooLarge } : { value: JSON.parse(json) };
}

/** The store as the rules use it: typed records, and one operation at a time for each session. */
export class Records {
  readonly #busy = new Map<string, { ended: Promise<unknown>; waiting: number }>();

  constructor(readonly store: SessionStore) {}

  /**
   * Gives `work` a session's records once all earlier work on that session has ended. So a turn sees an injection
   * that was enqueued before it, and a reset erases no later one, even if nobody awaited them.
   * Unless it `insists`, work fails with a timeout ahead of it, or a turn would sit through one for each in the queue.
   */
  use<T>(sessionKey: string, work: (records: SessionRecord[]) => Awaitable<T>, insists = false): Awaitable<T> {
    const start = () => andThen(this.#list(sessionKey), work);
    const queue = this.#busy.get(sessionKey);
    const result = queue
      ? queue.ended.then((failure) =>
          failure instanceof HandlerTimeout && !insists ? Promise.reject(failure) : start(),
        )
      : start();
    if (result instanceof Promise) {
      const joined = queue ?? { ended: result, waiting: 0 };
      const release = (failure?: unknown) => {
        if (--joined.waiting === 0) this.#busy.delete(sessionKey);
        return failure;
      };
      joined.waiting++;
      joined.ended = result.then(() => release(), release);
      this.#busy.set(sessionKey, joined);
    }
    return result;
  }

  /** Whether so much work is waiting that more of it would hold up the session's turns, or grow without bound. */
  congested(sessionKey: string): boolean {
    return (this.#busy.get(sessionKey)?.waiting ?? 0) >= MAX_WAITING || this.#busy.size >= MAX_SESSIONS;
  }

  /** Removes a session's records, or only one plugin's. */
  erase(sessionKey: string, pluginIds?: readonly string[]): Awaitable<unknown> {
    const remove = async (records: SessionRecord[]) => {
      if (!pluginIds && this.store.clear) return this.store.clear(sessionKey);
      const doomed = records.filter(({ pluginId }) => pluginIds?.includes(pluginId) ?? true);
      return Promise.all(doomed.map(({ name }) => this.store.take(sessionKey, name)));
    };
    return this.use(sessionKey, remove, true);
  }

  /** Resolves once the work begun so far has ended. */
  settled(): Promise<unknown> {
    return Promise.all(Array.from(this.#busy.values(), ({ ended }) => ended));
  }

  #list(sessionKey: string): Awaitable<SessionRecord[]> {
    return andThen(this.store.list(sessionKey), (pairs) =>
      pairs.map(([name, value]) => {
        const [kind, pluginId, id] = JSON.parse(name);
        return { name, kind, pluginId, id, value };
      }),
    );
  }
}
