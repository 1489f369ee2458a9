import { specOf } from "../../hooks/catalog.js";
import { GROUP_BYTES, LABEL_LIMITS, type MetricDefinition } from "./definitions.js";
import type { Family } from "./family.js";
import { Clock, Quota } from "./quota.js";
import type { Series } from "./series.js";

export const OTHER = "other";
export const IDLE_MS = 10 * 60_000;

// Per line, besides name and labels: a suffix, an `le` label, the value and punctuation.
const LINE_OVERHEAD_BYTES = 32;

const isOpen = (label: string, value: string) => label in LABEL_LIMITS && value !== "" && value !== OTHER;

function bytesOf({ definition, labelValues }: Series): number {
  const labels = Buffer.byteLength(definition.labels.join("=,") + JSON.stringify(labelValues));
  const lines = definition.buckets ? definition.buckets.length + 3 : 1;
  return lines * (definition.name.length + labels + LINE_OVERHEAD_BYTES);
}

/**
 * Bounds each label's values and the size of the scrape. When room is short, long-idle series are removed. They are
 * never folded into another series, which would look like a burst of traffic.
 */
export class Limits {
  readonly clock = new Clock();
  readonly #labels = new Map<string, { quota: Quota; values: Map<string, Set<Series>> }>();
  readonly #groups = new Map<string, Quota>();
  readonly #families = new Map<Series, Family>();

  constructor(readonly onOverflow: () => void) {
    for (const [label, limit] of Object.entries(LABEL_LIMITS)) {
      this.#labels.set(label, {
        quota: new Quota(limit, this.clock, () => this.#sweepLabel(label)),
        values: new Map(),
      });
    }
    for (const [group, bytes] of Object.entries(GROUP_BYTES)) {
      this.#groups.set(group, new Quota(bytes, this.clock, () => this.#sweepGroup(group)));
    }
  }

  admitValues({ labels }: MetricDefinition, wanted: readonly string[]): string[] {
    return labels.map((label, position) => {
      const value = wanted[position] ?? "";
      const limit = this.#labels.get(label);
      if (!limit || !isOpen(label, value) || limit.values.has(value) || (label === "hook" && specOf(value)))
        return value;
      if (limit.quota.take(value, 1)) {
        limit.values.set(value, new Set());
        return value;
      }
      this.onOverflow();
      return OTHER;
    });
  }

  admitSeries(family: Family, series: Series): boolean {
    const { definition, labelValues } = series;
    if (!definition.labels.some((label, position) => isOpen(label, labelValues[position] ?? ""))) return true;
    series.bytes = bytesOf(series);
    const key = [definition.name, ...labelValues].join("\n");
    const proven = definition.labels.some((label, position) =>
      this.#labels.get(label)?.quota.justProved(labelValues[position] ?? ""),
    );
    if (!this.#groups.get(definition.group)?.take(key, series.bytes, proven)) {
      this.onOverflow();
      return false;
    }
    this.#families.set(series, family);
    for (const users of this.#usersOfValues(series)) users?.add(series);
    return true;
  }

  /** The label values under which a series that found no room is counted. */
  overflow({ labels }: MetricDefinition, values: readonly string[]): string[] {
    return values.map((value, position) => (isOpen(labels[position] ?? "", value) ? OTHER : value));
  }

  #usersOfValues({ definition, labelValues }: Series) {
    return definition.labels.map((label, position) => this.#labels.get(label)?.values.get(labelValues[position] ?? ""));
  }

  #isIdle = (series: Series) => this.clock.nowMs - series.touchedMs > IDLE_MS;

  #remove(series: Series): void {
    this.#families.get(series)?.remove(series);
    this.#families.delete(series);
    this.#groups.get(series.definition.group)?.release(series.bytes);
    for (const users of this.#usersOfValues(series)) users?.delete(series);
  }

  #sweepLabel(label: string): void {
    const limit = this.#labels.get(label);
    for (const [value, users] of limit?.values ?? []) {
      if (![...users].every(this.#isIdle)) continue;
      for (const series of users) this.#remove(series);
      limit?.values.delete(value);
      limit?.quota.release(1);
    }
  }

  #sweepGroup(group: string): void {
    for (const series of this.#families.keys()) {
      if (series.definition.group === group && this.#isIdle(series)) this.#remove(series);
    }
  }
}
