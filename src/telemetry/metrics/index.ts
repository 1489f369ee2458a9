import type { Metric } from "prom-client";
import { METRICS, type MetricKey } from "./definitions.js";
import { type AnyRegistry, FamilyView } from "./exposition.js";
import { Family } from "./family.js";
import { Limits } from "./limits.js";
import type { Series } from "./series.js";

export type Metrics = Readonly<Record<MetricKey, Family>> & {
  /** Call once per observation. Without a time, for one that was held back and is counted now. */
  advance(nowMs?: number): void;
  /** Each is called once, before the next scrape. */
  readonly beforeScrape: Set<() => void>;
};

function createMetrics(): Metrics {
  let overflows: Series | undefined;
  const limits = new Limits(() => overflows?.add());
  const families = Object.entries(METRICS).map(([key, definition]) => [key, new Family(definition, limits)]);
  const metrics: Metrics = {
    ...(Object.fromEntries(families) as Record<MetricKey, Family>),
    beforeScrape: new Set(),
    advance(nowMs = limits.clock.nowMs) {
      limits.clock.nowMs = nowMs;
      limits.clock.tick++;
    },
  };
  overflows = metrics.dropped.at("label_value", "limit");
  overflows.touchedMs = Number.POSITIVE_INFINITY;
  return metrics;
}

const byRegistry = new WeakMap<AnyRegistry, Metrics>();

/** A registry has one set of metrics, so telemetry can be stopped and started on it and the counters carry on. */
export function metricsIn(registry: AnyRegistry): Metrics {
  const metrics = byRegistry.get(registry) ?? createMetrics();
  byRegistry.set(registry, metrics);
  const beforeRead = () => {
    for (const call of metrics.beforeScrape) call();
    metrics.beforeScrape.clear();
  };
  for (const key of Object.keys(METRICS) as MetricKey[]) {
    // A host that already has a metric of this name, such as one of the GenAI conventions, keeps it.
    if (registry.getSingleMetric(METRICS[key].name)) continue;
    (registry as { registerMetric(metric: Metric): void }).registerMetric(
      new FamilyView(metrics[key], beforeRead) as unknown as Metric,
    );
  }
  return metrics;
}
