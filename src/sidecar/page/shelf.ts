import type { Trace } from "./trace.js";

/** Traces in the order they were put here. Linked, since finding a Map's first key slows as keys are deleted. */
export class Shelf {
  oldest: Trace | undefined;
  #newest: Trace | undefined;
  weight = 0;

  constructor(readonly key: string | number) {}

  push(trace: Trace): void {
    trace.shelf = this;
    trace.older = this.#newest;
    if (this.#newest) this.#newest.newer = trace;
    else this.oldest = trace;
    this.#newest = trace;
    this.weight += trace.weight;
  }

  remove(trace: Trace): void {
    const { older, newer } = trace;
    if (older) older.newer = newer;
    else this.oldest = newer;
    if (newer) newer.older = older;
    else this.#newest = older;
    trace.shelf = trace.older = trace.newer = undefined;
    this.weight -= trace.weight;
  }
}
