import { isRecord, type Json } from "../hooks/context.js";
import { amount, type Usage } from "../hooks/fields.js";
import { type Observation, observe } from "../hooks/observation.js";
import { timeOf } from "./gateway.js";
import { Recent } from "./recent.js";
import type { Place, Sequence } from "./sequence.js";
import { ticks } from "./ticks.js";

const PATIENCE_TICKS = ticks(1000);
const REMEMBERED = 4096;

interface Ending {
  place: Place;
  waitedTicks: number;
  /** The hook's dispatch has begun, so its line is certain to come. */
  dispatched: boolean;
  fromHook?: Observation;
  fromBus?: Observation;
}

/** OpenClaw's `input` leaves out cached tokens, and it writes zeros for usage and prices that it does not know. */
function spending(raw: unknown): { usage?: Usage; costUsd?: number } {
  if (!isRecord(raw)) return {};
  const [input = 0, output = 0, cacheRead, cacheWrite] = [raw.input, raw.output, raw.cacheRead, raw.cacheWrite].map(
    amount,
  );
  const prompt = input + (cacheRead ?? 0) + (cacheWrite ?? 0);
  if (prompt + output === 0) return {};
  return {
    usage: { input: prompt, output, cacheRead, cacheWrite, reasoning: amount(raw.reasoningTokens) },
    costUsd: (isRecord(raw.cost) && amount(raw.cost.total)) || undefined,
  };
}

// `callId` starts again with every retry; the span id does not.
const keyOf = ({ trace, runId, fields }: Observation) => `${trace?.spanId} ${runId} ${fields.callId}`;

/**
 * Makes one `model_call_ended` line per call from two reports that come in either order: the hook, which has the
 * handlers, and the diagnostics bus, which has the usage. Either may never come. The hook's queue drops under load,
 * CLI backends fire no hook, and the bus can be turned off.
 */
export class ModelCalls {
  readonly #ending = new Map<string, Ending>();
  /** Calls whose `model_call_started` handlers are still running. Their end must not arrive before their start. */
  readonly #starting = new Set<string>();
  readonly #counted = new Recent<string, true>(REMEMBERED);
  readonly #runsWithUsage = new Recent<string | undefined, true>(REMEMBERED);

  constructor(
    readonly sequence: Sequence,
    readonly busIsOn: () => boolean,
    readonly onTooLate: () => void,
  ) {}

  /** The place for a dispatch of either hook that is just beginning. */
  reserve(observation: Observation): Place {
    if (observation.name === "model_call_started") return this.#reserveStart(keyOf(observation));
    const ending = this.#find(observation);
    if (!ending) return this.onTooLate;
    ending.dispatched = true;
    return () => {
      ending.fromHook = observation;
    };
  }

  onBusEvent(event: Json): void {
    const outcome = event.type === "model.call.error" ? "error" : "completed";
    const observation = observe(
      "model_call_ended",
      { ...event, outcome, usage: undefined, ...spending(event.usage) },
      {},
    );
    observation.at = timeOf(event);
    const ending = this.#find(observation);
    if (!ending) return;
    ending.fromBus = observation;
    if (observation.fields.usage) this.#runsWithUsage.set(observation.runId, true);
  }

  /** Called as each line leaves. An attempt's sum must not overtake a call whose slow handlers have held it back. */
  withoutRepeatedUsage({ name, runId, fields }: Observation): void {
    if (name !== "llm_output" || !this.#runsWithUsage.has(runId)) return;
    fields.usage = undefined;
    fields.costUsd = undefined;
  }

  /** Whether a call of this run has yet to be reported. */
  holds(runId: string): boolean {
    for (const { fromHook, fromBus } of this.#ending.values()) if ((fromHook ?? fromBus)?.runId === runId) return true;
    return false;
  }

  tick(): void {
    for (const [key, ending] of this.#ending) {
      const { dispatched, fromHook, fromBus } = ending;
      const complete = fromHook && (fromBus || !this.busIsOn());
      const overdue = ++ending.waitedTicks > PATIENCE_TICKS && (fromHook || !dispatched);
      if ((complete || overdue) && !this.#starting.has(key)) this.#report(key, ending);
    }
  }

  flush(): void {
    for (const [key, ending] of this.#ending) this.#report(key, ending);
  }

  #reserveStart(key: string): Place {
    if (this.#counted.has(key)) return this.onTooLate;
    this.#starting.add(key);
    const place = this.sequence.reserve();
    return (observation) => {
      this.#starting.delete(key);
      place(observation);
    };
  }

  #find(observation: Observation): Ending | undefined {
    const key = keyOf(observation);
    if (this.#counted.has(key)) return undefined;
    const ending = this.#ending.get(key) ?? { place: this.sequence.reserve(), waitedTicks: 0, dispatched: false };
    this.#ending.set(key, ending);
    return ending;
  }

  #report(key: string, { place, fromHook, fromBus }: Ending): void {
    this.#ending.delete(key);
    this.#counted.set(key, true);
    if (fromHook && fromBus) fromHook.fields = { ...fromBus.fields, ...fromHook.fields };
    place(fromHook ?? fromBus);
  }
}
