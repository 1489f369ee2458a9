import type { Runtime } from "../create-runtime.js";
import type { Family } from "../telemetry/metrics/family.js";
import type { Metrics } from "../telemetry/metrics/index.js";
import type { Series } from "../telemetry/metrics/series.js";
import { VERSION } from "../version.js";
import type { Sources } from "./sources.js";

const RECENT_MS = 5 * 60_000;
/** The kinds of drop that lose what the operator asked to keep, and that only the operator can stop. */
const LOSSES = ["span", "raw_stream_line"];

const nameOf = ({ labelValues }: Series) => labelValues.join(": ");

const nonZero = (family: Family) =>
  Object.fromEntries([...family.series].flatMap((series) => (series.value ? [[nameOf(series), series.value]] : [])));

const isRecentLoss = ({ labelValues: [kind = ""], touchedMs }: Series) =>
  LOSSES.includes(kind) && Date.now() - touchedMs < RECENT_MS;

/** What `hookscope doctor` reads from a running sidecar. It holds no content, address or credential. */
export function statusOf(
  runtime: Runtime,
  metrics: Metrics,
  sources: Sources,
  traffic: { upstreams: string[]; capturing: boolean },
) {
  for (const call of metrics.beforeScrape) call();
  const joined = nonZero(metrics.joinedCalls);
  return {
    version: VERSION,
    now: Date.now(),
    ...traffic,
    plugins: runtime.inspect(),
    sources: sources.list(),
    join: { byTraceparent: joined.traceparent ?? 0, byTime: joined.time ?? 0 },
    rejectedLines: nonZero(metrics.eventLines).rejected ?? 0,
    spansExported: metrics.spansExported.at().value,
    dropped: nonZero(metrics.dropped) as Record<string, number>,
    losing: [...metrics.dropped.series].filter(isRecentLoss).map(nameOf),
  };
}

export type Status = ReturnType<typeof statusOf>;
