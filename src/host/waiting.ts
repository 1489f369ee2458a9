import type { Awaitable } from "../runtime/host-api.js";
import { MAX_TIMER_MS } from "../runtime/registry.js";

/** Goes on at once with a plain value, so that a rule adds no promise to a dispatch that needed none. */
export function andThen<T, R>(value: Awaitable<T>, next: (value: T) => Awaitable<R>): Awaitable<R> {
  return value instanceof Promise ? value.then(next) : next(value);
}

export const EXPIRED = Symbol("expired");

/** Stops waiting after `timeoutMs`. The work is not interrupted, and a late rejection is discarded. */
export function within<T>(timeoutMs: number, work: Awaitable<T>): Promise<T | typeof EXPIRED> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, Math.min(timeoutMs, MAX_TIMER_MS), EXPIRED);
    Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => clearTimeout(timer));
  });
}
