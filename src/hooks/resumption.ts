const NEGLIGIBLE_MS = 0.1;
const settled = Promise.resolve();

/**
 * Where handlers start together, a promise that waits for nothing still sits out the other handlers and whatever the
 * host does next. Counting that would blame every async observer for the one that hogs the thread.
 */
export class Resumption {
  /** When promises could first settle, until the event loop has moved on from there. */
  #resumedMs: number | undefined;

  /** Make it before the first handler is called. */
  constructor(startedMs: number) {
    void settled.then(() => {
      const nowMs = performance.now();
      if (nowMs - startedMs < NEGLIGIBLE_MS) return;
      this.#resumedMs = nowMs;
      process.nextTick(() => {
        this.#resumedMs = undefined;
      });
    });
  }

  /** How long others held up a promise that was returned at `promisedMs` and is settling now. */
  heldUpMs(promisedMs: number): number {
    return this.#resumedMs === undefined ? 0 : Math.max(0, this.#resumedMs - promisedMs);
  }
}
