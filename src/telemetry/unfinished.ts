import { LRUCache } from "lru-cache";
import type { Series } from "./metrics/series.js";

export const MAX_UNFINISHED = 5000;
export const UNFINISHED_MS = 30 * 60_000;
/** A line without a time of its own is dated on arrival, so an overtaken start can seem to follow its end. */
const OVERTAKEN_MS = 1000;

/** Starts that wait for their end. One that waits too long, or is the oldest of too many, is given up. */
export class Unfinished<Start extends { dueMs: number }> {
  // A Map's outgrown tables keep pointing at deleted entries until a full collection. Emptying a slot lets the young
  // generation free what a finished call held.
  readonly #starts = new Map<string, { start: Start | undefined }>();
  readonly #earlyEnds = new LRUCache<string, number>({ max: MAX_UNFINISHED });

  constructor(
    readonly inFlight: Series,
    readonly giveUp: (start: Start, reason: "no_end" | "too_many_open") => void,
  ) {}

  get size(): number {
    return this.#starts.size;
  }

  add(key: string, start: Start): void {
    this.#abandon(key, "no_end");
    if (this.#starts.size >= MAX_UNFINISHED) this.#abandon(this.#starts.keys().next().value ?? "", "too_many_open");
    this.#starts.set(key, { start });
    this.inFlight.add();
  }

  peek(key: string): Start | undefined {
    return this.#starts.get(key)?.start;
  }

  /** Notes an end that found no start of its own. Senders do not await observers, so the start may yet come. */
  endedEarly(key: string, at: number): void {
    this.#earlyEnds.set(key, Math.max(at, this.#earlyEnds.get(key) ?? at));
  }

  /** Whether a start at this time comes after its own end, and so has nothing to wait for. */
  overtaken(key: string, at: number): boolean {
    const endAt = this.#earlyEnds.peek(key);
    return endAt !== undefined && at <= endAt + OVERTAKEN_MS;
  }

  take(key: string): Start | undefined {
    const slot = this.#starts.get(key);
    if (!slot) return undefined;
    const { start } = slot;
    slot.start = undefined;
    this.#starts.delete(key);
    this.inFlight.add(-1);
    return start;
  }

  /** Gives up those that are due, or without a time, all of them. */
  sweep(nowMs = Number.POSITIVE_INFINITY): void {
    for (const [key, { start }] of this.#starts) if (start && start.dueMs <= nowMs) this.#abandon(key, "no_end");
  }

  #abandon(key: string, reason: "no_end" | "too_many_open"): void {
    const start = this.take(key);
    if (start) this.giveUp(start, reason);
  }
}
