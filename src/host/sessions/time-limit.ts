import { isThenable } from "../../runtime/call.js";
import type { Deadlines } from "../../runtime/deadlines.js";
import { HandlerTimeout } from "../../runtime/failure.js";
import type { Awaitable } from "../../runtime/host-api.js";
import type { SessionStore } from "./store.js";

const TIMEOUT_MS = 15_000;

/**
 * Bounds one call of the host's own store or `sessionExists`, as hooks wait for both. A plain answer stays plain, and
 * a database client's own kind of promise becomes a native one.
 */
export function inTime<T>(deadlines: Deadlines, answer: Awaitable<T>): Awaitable<T> {
  if (!isThenable(answer)) return answer;
  return new Promise((resolve, reject) => {
    let waiting = true;
    function stopWaiting(): void {
      if (waiting) deadlines.remove(waiter);
      waiting = false;
    }
    function expire(): void {
      stopWaiting();
      reject(new HandlerTimeout(TIMEOUT_MS));
    }
    const waiter = { dueMs: performance.now() + TIMEOUT_MS, position: 0, timer: undefined, expire };
    deadlines.add(waiter);
    Promise.resolve(answer).then(resolve, reject).then(stopWaiting);
  });
}

export function withTimeLimit(deadlines: Deadlines, store: SessionStore): SessionStore {
  return {
    location: store.location,
    list: (sessionKey) => inTime(deadlines, store.list(sessionKey)),
    set: (sessionKey, name, value) => inTime(deadlines, store.set(sessionKey, name, value)),
    add: (sessionKey, name, value) => inTime(deadlines, store.add(sessionKey, name, value)),
    take: (sessionKey, name) => inTime(deadlines, store.take(sessionKey, name)),
    clear: store.clear && ((sessionKey) => inTime(deadlines, store.clear?.(sessionKey))),
    keys: () => inTime(deadlines, store.keys()),
  };
}
