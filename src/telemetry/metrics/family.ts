import type { MetricDefinition } from "./definitions.js";
import type { Limits } from "./limits.js";
import { Series } from "./series.js";

type Level = Map<string, Level | Series>;

/** The series of one metric, found by label values in the order of its definition. */
export class Family {
  readonly series = new Set<Series>();
  readonly #index: Level = new Map();
  #last: Series | undefined;

  constructor(
    readonly definition: MetricDefinition,
    readonly limits: Limits,
  ) {}

  /** An empty value leaves its label out. Values past a limit are counted under `other`. */
  at(first?: string, second?: string, third?: string, fourth?: string): Series {
    // Turns repeat themselves, so the series that followed the last one before is mostly the one wanted now.
    let series = this.#last?.successor;
    if (!series?.answersTo(first, second, third, fourth)) {
      const values = [first, second, third, fourth].filter((value) => value !== undefined);
      series = this.#find(values) ?? this.#create(values);
      if (this.#last) this.#last.successor = series;
    }
    this.#last = series;
    series.touchedMs = this.limits.clock.nowMs;
    return series;
  }

  remove(series: Series): void {
    this.series.delete(series);
    series.retire();
    const prune = (level: Level, [value = "", ...rest]: readonly string[]) => {
      const next = level.get(value);
      if (next instanceof Map) prune(next, rest);
      if (!(next instanceof Map) || next.size === 0) level.delete(value);
    };
    prune(this.#index, series.labelValues);
  }

  #find(values: readonly string[]): Series | undefined {
    let found = this.#index.get(values[0] ?? "");
    for (let depth = 1; found && depth < values.length; depth++) found = (found as Level).get(values[depth] as string);
    return found as Series | undefined;
  }

  #create(wanted: readonly string[]): Series {
    const values = this.limits.admitValues(this.definition, wanted);
    const existing = this.#find(values);
    if (existing) return existing;
    const series = new Series(this.definition, values);
    if (!this.limits.admitSeries(this, series)) return this.at(...this.limits.overflow(this.definition, values));

    let level = this.#index;
    for (const value of values.slice(0, -1)) {
      if (!level.has(value)) level.set(value, new Map());
      level = level.get(value) as Level;
    }
    level.set(values.at(-1) ?? "", series);
    this.series.add(series);
    return series;
  }
}
