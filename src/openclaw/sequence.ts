import type { Observation } from "../hooks/observation.js";
import { ticks } from "./ticks.js";

const PATIENCE_TICKS = ticks(2000);

/** A place in the sequence. Fill it once: with a line, or with nothing to give it up. */
export type Place = (observation?: Observation) => void;

interface Slot {
  takenAt: number;
  state: "empty" | "filled" | "passed";
  observation: Observation | undefined;
}

/**
 * Puts lines in the order in which their events began, which is the order that the sidecar assembles runs from.
 * A line is complete only when its handlers are, and the gateway does not wait for those that merely observe.
 * One that keeps the others waiting too long loses its place and goes last.
 */
export class Sequence {
  #slots: Slot[] = [];
  #now = 0;

  constructor(readonly release: (observation: Observation) => void) {}

  add(observation: Observation): void {
    this.#slots.push({ takenAt: this.#now, state: "filled", observation });
  }

  reserve(): Place {
    const slot: Slot = { takenAt: this.#now, state: "empty", observation: undefined };
    this.#slots.push(slot);
    return (observation) => {
      if (slot.state === "passed" && observation) this.add(observation);
      slot.state = "filled";
      slot.observation = observation;
    };
  }

  tick(): void {
    const oldest = this.#now++ - PATIENCE_TICKS;
    const waiting = this.#slots.findIndex((slot) => slot.state === "empty" && slot.takenAt > oldest);
    this.#releaseFirst(waiting < 0 ? this.#slots.length : waiting);
  }

  flush(): void {
    this.#releaseFirst(this.#slots.length);
  }

  #releaseFirst(count: number): void {
    for (const slot of this.#slots.splice(0, count)) {
      if (slot.observation) this.release(slot.observation);
      slot.state = "passed";
    }
  }
}
