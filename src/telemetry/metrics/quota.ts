import { LRUCache } from "lru-cache";

const OPEN_SHARE = 0.75;
const MAX_EXTRA_SIGHTINGS = 16;
const SWEEP_INTERVAL_MS = 10_000;

/** A coarse clock, advanced once per observation, so that hot paths need not read the time. */
export interface Clock {
  nowMs: number;
  tick: number;
}

/**
 * Room for label values, or for series. Three quarters go to whoever comes first. The rest is for keys that keep
 * coming back, and the fuller it gets the more often they must: junk cannot take the place of a real value.
 */
export class Quota {
  #used = 0;
  #sweptMs = 0;
  #waiting: LRUCache<string, { sightings: number; tick: number }> | undefined;

  /** `sweep` releases what has long been idle. It runs only when room is short. */
  constructor(
    readonly capacity: number,
    readonly clock: Clock,
    readonly sweep: () => void,
  ) {}

  take(key: string, size: number): boolean {
    const open = this.capacity * OPEN_SHARE;
    if (this.#used + size > open && Math.abs(this.clock.nowMs - this.#sweptMs) >= SWEEP_INTERVAL_MS) {
      this.#sweptMs = this.clock.nowMs;
      this.sweep();
    }
    if (this.#used + size > open) {
      const reserveUsed = Math.max(0, this.#used - open) / (this.capacity - open);
      const needed = 2 + Math.floor(reserveUsed * MAX_EXTRA_SIGHTINGS);
      if (this.#sight(key) < needed || this.#used + size > this.capacity) return false;
    }
    this.#used += size;
    return true;
  }

  release(size: number): void {
    this.#used -= size;
  }

  // One observation touches several metrics, and is one sighting.
  #sight(key: string): number {
    this.#waiting ??= new LRUCache({ max: 2048 });
    const entry = this.#waiting.get(key) ?? { sightings: 0, tick: -1 };
    if (entry.tick !== this.clock.tick) entry.sightings++;
    entry.tick = this.clock.tick;
    this.#waiting.set(key, entry);
    return entry.sightings;
  }
}
