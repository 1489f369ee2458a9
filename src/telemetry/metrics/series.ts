import type { MetricDefinition } from "./definitions.js";

/** Validated ids only: a malformed or overlong exemplar makes Prometheus refuse the whole scrape. */
export interface ExemplarLabels {
  trace_id?: string;
  upstream_request_id_hash?: string;
}

export interface Exemplar {
  labelSet: ExemplarLabels;
  value: number;
  timestamp: number;
}

/** The numbers of one label combination. Plain fields, handed to prom-client only when it is scraped. */
export class Series {
  /** A counter's or gauge's value, or a histogram's sum. */
  value = 0;
  touchedMs = 0;
  /** Its share of the scrape, or 0 for a series that is always kept. */
  bytes = 0;
  /** The series that was asked for right after this one, last time. */
  successor: Series | undefined;
  #retired = false;
  // The label values again, where a comparison need not follow a pointer to them.
  readonly #first?: string;
  readonly #second?: string;
  readonly #third?: string;
  readonly #fourth?: string;
  readonly #bounds: readonly number[];
  /** Not cumulative. The last is for values above every bound. */
  readonly counts: number[];
  readonly exemplars: (Exemplar | undefined)[] = [];

  constructor(
    readonly definition: MetricDefinition,
    readonly labelValues: readonly string[],
  ) {
    [this.#first, this.#second, this.#third, this.#fourth] = labelValues;
    this.#bounds = definition.buckets ?? [];
    this.counts = Array(this.#bounds.length + 1).fill(0);
  }

  answersTo(first?: string, second?: string, third?: string, fourth?: string): boolean {
    if (this.#retired) return false;
    return this.#first === first && this.#second === second && this.#third === third && this.#fourth === fourth;
  }

  retire(): void {
    this.#retired = true;
    this.successor = undefined;
  }

  add(amount = 1): void {
    this.value += amount;
  }

  set(value: number): void {
    this.value = value;
  }

  observe(value: number, exemplar?: ExemplarLabels): void {
    const bounds = this.#bounds;
    let bucket = 0;
    while (bucket < bounds.length && value > (bounds[bucket] as number)) bucket++;
    (this.counts[bucket] as number)++;
    this.value += value;
    if (exemplar) this.exemplars[bucket] = { labelSet: exemplar, value, timestamp: this.touchedMs / 1000 };
  }
}
