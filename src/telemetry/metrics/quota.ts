import { LRUCache } from "lru-cache";

const OPEN_SHARE = 0.75;
/** How many observations that found no room may lie between two sightings of one streak. */
const MAX_STREAK_GAP = 8;
const SWEEP_INTERVAL_MS = 10_000;

/** A coarse clock, advanced once per observation, so that hot paths need not read the time. */
export class Clock {
  nowMs = Date.now();
  tick = 0;
  #turn = 0;
  #turnTick = -1;

  /** Numbers the observations that find no room. One of them touches several metrics, and is one turn. */
  turn(): number {
    if (this.#turnTick !== this.tick) this.#turn++;
    this.#turnTick = this.tick;
    return this.#turn;
  }
}

/** From 2 while a part of the reserve is empty to 257 as it fills, so junk that repeats n times takes log n places. */
const sightingsNeeded = (filled: number) => (filled < 1 ? Math.floor(1 + 256 ** filled) : Number.POSITIVE_INFINITY);

/**
 * Room for label values, or for series. Three quarters go to whoever comes first, and the rest to keys that come back.
 * Half of that reserve asks for a streak, which a flood that cycles through its names never has. The other half takes
 * sightings however far apart, which is how a real value gets in while a flood goes on.
 */
export class Quota {
  #used = 0;
  #usedByStreaks = 0;
  #sweptMs = 0;
  #waiting: LRUCache<string, { sightings: number; streak: number; turn: number }> | undefined;
  #lastStreak: { key: string; tick: number } | undefined;
  readonly #open: number;

  /** `sweep` releases what has long been idle. It runs only when room is short. */
  constructor(
    readonly capacity: number,
    readonly clock: Clock,
    readonly sweep: () => void,
  ) {
    this.#open = capacity * OPEN_SHARE;
  }

  /** `proven` is for a key that has had its streak in another quota. */
  take(key: string, size: number, proven = false): boolean {
    if (this.#used + size > this.#open && Math.abs(this.clock.nowMs - this.#sweptMs) >= SWEEP_INTERVAL_MS) {
      this.#sweptMs = this.clock.nowMs;
      this.sweep();
    }
    if (this.#used + size > this.#open) {
      const { sightings, streak } = this.#sight(key);
      const half = (this.capacity - this.#open) / 2;
      if (this.#used + size > this.capacity) return false;
      if (proven || streak >= sightingsNeeded(this.#usedByStreaks / half)) {
        this.#usedByStreaks += Math.min(size, this.#used + size - this.#open);
        this.#lastStreak = { key, tick: this.clock.tick };
      } else if (sightings < sightingsNeeded((this.#reserveUsed - this.#usedByStreaks) / half)) {
        return false;
      }
    }
    this.#used += size;
    return true;
  }

  /** Whether the present observation completed this key's streak. */
  justProved(key: string): boolean {
    return this.#lastStreak?.key === key && this.#lastStreak.tick === this.clock.tick;
  }

  release(size: number): void {
    this.#used -= size;
    this.#usedByStreaks = Math.min(this.#usedByStreaks, this.#reserveUsed);
  }

  get #reserveUsed(): number {
    return Math.max(0, this.#used - this.#open);
  }

  #sight(key: string) {
    this.#waiting ??= new LRUCache({ max: 2048 });
    const turn = this.clock.turn();
    const entry = this.#waiting.get(key) ?? { sightings: 0, streak: 0, turn: -1 };
    if (entry.turn !== turn) {
      entry.sightings++;
      entry.streak = turn - entry.turn <= MAX_STREAK_GAP + 1 ? entry.streak + 1 : 1;
      entry.turn = turn;
    }
    this.#waiting.set(key, entry);
    return entry;
  }
}
