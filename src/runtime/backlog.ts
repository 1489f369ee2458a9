export const MAX_UNFINISHED_CALLS = 1024;

/** The budget of a call admitted past the bound, so that a burst sent to a stuck handler is soon let go. */
export const BURST_TIMEOUT_MS = 1000;

/** Bounds the unfinished calls of one observer. Hosts do not await observers, so nothing else would. */
export class Backlog {
  #running = 0;
  /** Calls that timed out. They may still hold memory inside the plugin, so they count until it answers again. */
  #abandoned = 0;
  #checking = false;
  #stuck = false;

  get full(): boolean {
    return this.#running + this.#abandoned >= MAX_UNFINISHED_CALLS;
  }

  /** Once nothing is running, one call at a time is let through, which is how a recovered handler gets back. */
  admits(): boolean {
    if (!this.full) {
      this.#stuck = false;
    } else if (!this.#stuck && !this.#checking) {
      // Within one synchronous burst even a healthy handler cannot finish, so the verdict waits for its first chance.
      this.#checking = true;
      queueMicrotask(() => {
        this.#checking = false;
        this.#stuck = true;
      });
    }
    return !this.#stuck || this.#running === 0;
  }

  started(): void {
    this.#running++;
  }

  ended(timedOut: boolean): void {
    this.#running--;
    this.#abandoned = timedOut ? this.#abandoned + 1 : 0;
  }
}
