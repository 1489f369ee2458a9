import { specOf } from "../hooks/catalog.js";
import type { Observation } from "../hooks/observation.js";
import { Recent } from "./recent.js";
import { ticks } from "./ticks.js";

const PATIENCE_TICKS = ticks(2000);
const REMEMBERED = 4096;
const MAY_PRECEDE_A_TURN = ["session_start", "before_message_write", "before_compaction", "model_failover"];

/**
 * Holds back what a request does before its turn is known, such as writing the user's message to the transcript.
 * The sidecar gives a line that finds no turn a trace of its own, so these follow the line that opens theirs.
 */
export class Preludes {
  readonly #begun = new Recent<string, true>(REMEMBERED);
  readonly #held = new Map<string, { lines: Observation[]; waitedTicks: number }>();

  constructor(readonly release: (line: Observation) => void) {}

  add(line: Observation): void {
    const traceId = line.trace?.traceId;
    if (!traceId || this.#begun.has(traceId)) {
      this.release(line);
    } else if (!line.runId && MAY_PRECEDE_A_TURN.includes(line.name)) {
      const held = this.#held.get(traceId) ?? { lines: [], waitedTicks: 0 };
      held.lines.push(line);
      this.#held.set(traceId, held);
    } else {
      this.release(line);
      if (specOf(line.name)?.phase === "between") return;
      this.#begun.set(traceId, true);
      this.#letGo(traceId);
    }
  }

  tick(): void {
    for (const [traceId, held] of this.#held) if (++held.waitedTicks > PATIENCE_TICKS) this.#letGo(traceId);
  }

  flush(): void {
    for (const traceId of this.#held.keys()) this.#letGo(traceId);
  }

  #letGo(traceId: string): void {
    const lines = this.#held.get(traceId)?.lines ?? [];
    this.#held.delete(traceId);
    for (const line of lines) this.release(line);
  }
}
