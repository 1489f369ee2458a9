import { type Metric, type OpenMetricsContentType, Registry } from "prom-client";
import type { Family } from "./family.js";
import type { Series } from "./series.js";

const MAX_EXEMPLARS_PER_METRIC = 200;

export type AnyRegistry = Registry | Registry<OpenMetricsContentType>;

function labelsOf({ definition, labelValues }: Series): Record<string, string> {
  return Object.fromEntries(
    definition.labels.flatMap((label, position) => (labelValues[position] ? [[label, labelValues[position]]] : [])),
  );
}

function histogramValues({ definition, series: all }: Family) {
  const { name, buckets = [] } = definition;
  const newest = [...all].flatMap(({ exemplars }) => exemplars.filter((exemplar) => exemplar !== undefined));
  const shown = new Set(newest.sort((a, b) => b.timestamp - a.timestamp).slice(0, MAX_EXEMPLARS_PER_METRIC));
  return [...all].flatMap((series) => {
    const labels = labelsOf(series);
    let count = 0;
    const values = [...buckets, "+Inf"].map((le, bucket) => {
      count += series.counts[bucket] ?? 0;
      const exemplar = series.exemplars[bucket];
      return {
        metricName: `${name}_bucket`,
        labels: { ...labels, le },
        value: count,
        exemplar: exemplar && shown.has(exemplar) ? exemplar : undefined,
      };
    });
    return [
      ...values,
      { metricName: `${name}_sum`, labels, value: series.value },
      { metricName: `${name}_count`, labels, value: count },
    ];
  });
}

/** A family as a prom-client registry sees it: read when scraped, and free until then. */
export class FamilyView {
  /** An OpenMetrics registry strips `_total` from this, for good. */
  name: string;
  readonly type: string;

  constructor(
    readonly family: Family,
    readonly beforeRead: () => void,
  ) {
    this.name = family.definition.name;
    this.type = family.definition.type;
  }

  async get() {
    this.beforeRead();
    const { family, name, type } = this;
    const values =
      type === "histogram"
        ? histogramValues(family)
        : [...family.series].map((series) => ({ labels: labelsOf(series), value: series.value }));
    return { name, type, help: family.definition.help, aggregator: type === "gauge" ? "max" : "sum", values };
  }

  reset(): void {
    for (const series of this.family.series) {
      series.value = series.exemplars.length = 0;
      series.counts.fill(0);
    }
  }
}

/** Renders a registry in either format. It works on stand-ins, so that the registry's own metrics keep their names. */
export async function scrape(source: AnyRegistry, openMetrics: boolean) {
  const registry = new Registry<OpenMetricsContentType>();
  if (openMetrics) registry.setContentType(Registry.OPENMETRICS_CONTENT_TYPE);
  const sourceStrips = source.contentType === Registry.OPENMETRICS_CONTENT_TYPE;
  for (const metric of await source.getMetricsAsJSON()) {
    const isCounter = String(metric.type) === "counter";
    const name = isCounter && sourceStrips ? metric.name.replace(/(_total)?$/, "_total") : metric.name;
    const standIn = { name, type: metric.type, get: async () => ({ ...metric, name: standIn.name }) };
    registry.registerMetric(standIn as unknown as Metric);
  }
  return { contentType: registry.contentType as string, body: await registry.metrics() };
}
