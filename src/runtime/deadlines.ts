const POLL_MS = 5;
const MAX_EXPIRY_ROUNDS = 64;

const pause = (delayMs: number) => new Promise((resolve) => setTimeout(resolve, delayMs));

export interface Waiter {
  readonly dueMs: number;
  /** Kept by `Deadlines`: the waiter's place among those without a timer, until it gets one. */
  position: number;
  timer: NodeJS.Timeout | undefined;
  expire(): void;
}

/**
 * Timeouts without a timer per call. Most handlers answer within the current turn of the event loop, so only those
 * still unanswered after it get a timer.
 */
export class Deadlines {
  readonly #fresh: Waiter[] = [];
  readonly #timed = new Set<Waiter>();
  #scheduled = false;

  add(waiter: Waiter): void {
    waiter.position = this.#fresh.push(waiter) - 1;
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(() => this.#arm());
  }

  remove(waiter: Waiter): void {
    if (waiter.timer) {
      clearTimeout(waiter.timer);
      this.#timed.delete(waiter);
    } else {
      const last = this.#fresh.pop() as Waiter;
      if (last !== waiter) this.#fresh[waiter.position] = last;
      last.position = waiter.position;
    }
  }

  /** Waits up to `graceMs` for every waiter, then expires those that remain. */
  async drain(graceMs: number): Promise<void> {
    const dueMs = performance.now() + graceMs;
    while (!this.#idle && performance.now() < dueMs) await pause(POLL_MS);
    // When a handler expires, the next one of its hook starts, and may hang as well.
    for (let round = 0; round < MAX_EXPIRY_ROUNDS && !this.#idle; round++) {
      for (const waiter of [...this.#fresh, ...this.#timed]) waiter.expire();
      await pause(0);
    }
  }

  get #idle(): boolean {
    return this.#fresh.length + this.#timed.size === 0;
  }

  #arm(): void {
    this.#scheduled = false;
    const nowMs = performance.now();
    for (const waiter of this.#fresh.splice(0)) {
      // Node keeps one list per distinct delay, so delays are whole numbers.
      waiter.timer = setTimeout(() => waiter.expire(), Math.max(1, Math.ceil(waiter.dueMs - nowMs)));
      this.#timed.add(waiter);
    }
  }
}
