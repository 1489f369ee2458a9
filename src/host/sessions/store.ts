import type { Awaitable } from "../../runtime/host-api.js";

/**
 * Named JSON records, grouped by session. Each call must be atomic, and its effect must outlive the process once it
 * has settled. Nothing spans two calls, so a store needs no lock, and several processes can share one.
 */
export interface SessionStore {
  /** Named in the log when the store fails. */
  readonly location?: string;
  /** Called on every turn. Yielding a plain empty array keeps turns without state free of promises. */
  list(sessionKey: string): Awaitable<[name: string, value: unknown][]>;
  set(sessionKey: string, name: string, value: unknown): Awaitable<void>;
  /** Like `set`, but yields false and changes nothing if the name is taken. */
  add(sessionKey: string, name: string, value: unknown): Awaitable<boolean>;
  /** Removes a record and yields its value. Of several callers, exactly one gets it. */
  take(sessionKey: string, name: string): Awaitable<unknown>;
  /** Removes all of a session, also what `list` cannot show. Without it, each listed record is taken. */
  clear?(sessionKey: string): Awaitable<void>;
  /** The sessions that have records. */
  keys(): Awaitable<string[]>;
}

/** A system error without its message. That holds a path, which in a host's own store may hold a session key. */
export function systemFaultOf(error: unknown): string | undefined {
  const { syscall, code } = (error ?? {}) as NodeJS.ErrnoException;
  return syscall && `${code} from ${syscall}`;
}

/** For tests, and for hosts whose sessions end with the process. */
export function createMemoryStore(): SessionStore {
  const sessions = new Map<string, Map<string, string>>();
  const set = (sessionKey: string, name: string, value: unknown) => {
    sessions.set(sessionKey, (sessions.get(sessionKey) ?? new Map()).set(name, JSON.stringify(value)));
  };
  return {
    list: (sessionKey) => Array.from(sessions.get(sessionKey) ?? [], ([name, json]) => [name, JSON.parse(json)]),
    set,
    add(sessionKey, name, value) {
      if (sessions.get(sessionKey)?.has(name)) return false;
      set(sessionKey, name, value);
      return true;
    },
    take(sessionKey, name) {
      const records = sessions.get(sessionKey);
      const json = records?.get(name);
      if (records?.delete(name) && records.size === 0) sessions.delete(sessionKey);
      return json && JSON.parse(json);
    },
    keys: () => [...sessions.keys()],
  };
}
