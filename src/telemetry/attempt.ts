import type { Fields, Usage } from "../hooks/fields.js";

const KINDS = ["input", "output", "cacheRead", "cacheWrite", "reasoning"] as const;

/** Keeps `llm_output.usage`, a sum over an attempt, from counting again what the attempt's calls have reported. */
export class Attempt {
  readonly #reported = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, reasoning: 0, costUsd: 0 };
  #calls = 0;
  #callsWithoutUsage = 0;
  #uncounted = 0;
  #budget: number | undefined;
  #whenCounted: (() => void) | undefined;
  /** The sum has stood in for calls without usage, so a late report of theirs must add nothing. */
  covered = false;
  /** The time of its `llm_output`. */
  endAt = Number.POSITIVE_INFINITY;
  #previous: Attempt | undefined;

  get empty(): boolean {
    return this.#calls + this.#uncounted === 0;
  }

  /** The attempt that follows this one, which ended at `endAt`. */
  next(endAt: number): Attempt {
    const next = new Attempt();
    next.#previous = this;
    this.endAt = endAt;
    this.#previous = undefined;
    return next;
  }

  /** The attempt of a call that ended at this time: the one before, if its sum overtook the call's report. */
  at(endAt: number): Attempt {
    return this.#previous && endAt < this.#previous.endAt ? this.#previous : this;
  }

  /** A call has ended, but may wait for a second report before it is counted. */
  expect(): void {
    this.#uncounted++;
  }

  /** Without `fields`, the expected report was merged into another. */
  counted(fields?: Fields): void {
    if (fields) {
      this.#calls++;
      if (!fields.usage) {
        this.#callsWithoutUsage++;
        this.#budget = fields.contextTokenBudget;
      }
      for (const kind of KINDS) this.#reported[kind] += fields.usage?.[kind] ?? 0;
      this.#reported.costUsd += fields.costUsd ?? 0;
    }
    if (--this.#uncounted === 0) this.#whenCounted?.();
  }

  /** Hands `count` whatever part of the attempt's sum no call has reported, once every call is counted. */
  close(output: Fields, count: (fields: Fields) => void): void {
    this.#whenCounted = () => {
      this.#whenCounted = undefined;
      const rest = this.#calls === 0 || this.#callsWithoutUsage > 0 ? this.#remainder(output) : undefined;
      this.covered = rest !== undefined;
      if (rest) count(rest);
    };
    if (this.#uncounted === 0) this.#whenCounted();
  }

  #remainder({ provider, model, usage: sum = {}, costUsd = 0 }: Fields): Fields | undefined {
    const whole = { ...sum, input: (sum.input ?? 0) + (sum.cacheRead ?? 0) + (sum.cacheWrite ?? 0) };
    const usage: Usage = {};
    for (const kind of KINDS) {
      const tokens = (whole[kind] ?? 0) - this.#reported[kind];
      if (tokens > 0) usage[kind] = tokens;
    }
    if (!usage.input && !usage.output) return undefined;
    const cost = costUsd - this.#reported.costUsd;
    return {
      provider,
      model,
      usage,
      // OpenClaw gives a model without a price the cost 0.
      costUsd: cost > 0 ? cost : undefined,
      // A sum over several calls says nothing about how full the context was.
      contextTokenBudget: this.#callsWithoutUsage === 1 ? this.#budget : undefined,
    };
  }
}
