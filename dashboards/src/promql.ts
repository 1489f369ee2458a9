import { METRICS, type MetricDefinition, type MetricKey } from "../../src/telemetry/metrics/definitions.js";

export const RANGE = "$__range";
export const INTERVAL = "$__rate_interval";

/** Service discovery can take this long to find a new process. */
const DISCOVERY_SECONDS = 300;

export const indent = (text: string) => text.replace(/^/gm, "  ");
const enclose = (text: string) => (text.includes("\n") ? `(\n${indent(text)}\n)` : `(${text})`);

export const sum = (by: readonly string[], expr: string) =>
  `sum${by.length > 0 ? ` by (${by.join(", ")}) ` : ""}${enclose(expr)}`;

/** With no traffic there is no ratio, rather than NaN or a reassuring zero. */
export const ratio = (part: string, whole: string) => `${enclose(part)}\n/ ${enclose(`${whole} > 0`)}`;

const SECONDS: Record<string, number> = { m: 60, h: 3600, d: 86_400 };

/** Prometheus 2 cannot subtract a duration from a time, so a window of Grafana's choosing takes a subquery. */
function startOf(window: string): string {
  if (window.startsWith("$")) return `scalar(min_over_time(vector(time())[${window}:1m]))`;
  const seconds = Number(window.slice(0, -1)) * (SECONDS[window.slice(-1)] ?? Number.NaN);
  if (!(seconds > 0)) throw new Error(`the window ${window} should be like 15m, 6h or 1d`);
  return `time() - ${seconds}`;
}

/** A selector for one of the product's metrics. It refuses a label or a bucket that the metric does not have. */
export class Series {
  constructor(
    readonly metric: MetricDefinition,
    /** Matchers on the scrape's own labels, which `up` has too. */
    readonly targets: string,
    readonly matchers: readonly string[],
    readonly suffix = "",
  ) {}

  toString(): string {
    return `${this.metric.name}${this.suffix}{${[this.targets, ...this.matchers].join(", ")}}`;
  }

  get count(): Series {
    return this.#with([], "_count");
  }

  get total(): Series {
    return this.#with([], "_sum");
  }

  where(label: string, ...values: string[]): Series {
    return this.#match(label, values.length > 1 ? "=~" : "=", values);
  }

  except(label: string, ...values: string[]): Series {
    return this.#match(label, values.length > 1 ? "!~" : "!=", values);
  }

  /** Events per second. It misses a series' first scrape, so it suits volumes and not rare events. */
  rate(by: readonly string[] = []): string {
    return sum(by, `rate(${this}[${INTERVAL}])`);
  }

  /**
   * Events in the window, the first included. A series appears with its first event already counted, so `increase`
   * alone reads a plugin's first timeout as no change. A series that is new in the window therefore counts whole,
   * unless it is only new to Prometheus: every scrape in the window had it, and its process is older than the window.
   */
  events(window: string, by: readonly string[] = []): string {
    const started = `min_over_time(process_start_time_seconds{${this.targets}}[${window}])`;
    const scrapes = `max by (job, instance) (sum_over_time(up{${this.targets}}[${window}]))`;
    const lines = [
      `max_over_time(${this}[${window}])`,
      `  unless ${this} offset ${window}`,
      `  unless resets(${this}[${window}]) > 0`,
      "  unless (",
      `    count_over_time(${this}[${window}]) >= on (job, instance) group_left () ${scrapes}`,
      `    unless on (job, instance) ${started} > ${startOf(window)} - ${DISCOVERY_SECONDS}`,
      "  )",
      `or increase(${this}[${window}])`,
    ];
    return sum(by, lines.join("\n"));
  }

  /** Observations above a bucket's bound. Prometheus 3 stores the bound `1` as `1.0`. */
  eventsAbove(bound: number, window: string, by: readonly string[]): string {
    if (!this.metric.buckets?.includes(bound)) {
      throw new Error(`${bound} is not a bucket bound of ${this.metric.name}: use ${this.metric.buckets?.join(", ")}`);
    }
    const le = Number.isInteger(bound) ? `le=~"${bound}|${bound}[.]0"` : `le="${bound}"`;
    return `${this.count.events(window, by)}\n- ${this.#with([le], "_bucket").events(window, by)}`;
  }

  /** For a graph. */
  quantile(quantile: number, by: readonly string[] = []): string {
    return `histogram_quantile(${quantile}, ${this.#with([], "_bucket").rate(["le", ...by])})`;
  }

  /** Over the dashboard's whole range. The comparison drops the NaN of an idle series. */
  quantileOfRange(quantile: number, by: readonly string[] = []): string {
    return `histogram_quantile(${quantile}, ${this.#with([], "_bucket").events(RANGE, ["le", ...by])}) >= 0`;
  }

  #match(label: string, operator: string, values: string[]): Series {
    if (!this.metric.labels.includes(label)) throw new Error(`${this.metric.name} has no label ${label}`);
    return this.#with([`${label}${operator}"${values.join("|")}"`]);
  }

  #with(matchers: string[], suffix = this.suffix): Series {
    return new Series(this.metric, this.targets, [...this.matchers, ...matchers], suffix);
  }
}

export type Metrics = Record<MetricKey, Series>;

/** Every metric, narrowed to `targets`, and by each variable whose label it has. */
export function metricsOf(targets: string, variablesByLabel: Record<string, string> = {}): Metrics {
  const entries = Object.entries(METRICS).map(([key, metric]) => {
    const filtered = metric.labels.filter((label) => label in variablesByLabel);
    const matchers = filtered.map((label) => `${label}=~"$${variablesByLabel[label]}"`);
    return [key, new Series(metric, targets, matchers)];
  });
  return Object.fromEntries(entries);
}

/** A gauge that every Hookscope has from its start, embedded or not. */
export const presence = (metrics: Metrics): Series => metrics.inFlight.where("work", "dispatch");

/** Zero where nothing has happened, but still no data where nothing is scraped. */
export const orZero = (expr: string, metrics: Metrics, by: readonly string[] = []) =>
  `${expr}\nor 0 * ${sum(by, `${presence(metrics)}`)}`;
