import type { Runtime } from "../create-runtime.js";
import type { Family } from "../telemetry/metrics/family.js";
import type { Metrics } from "../telemetry/metrics/index.js";
import { VERSION } from "../version.js";
import type { Sources } from "./sources.js";

const nonZero = (family: Family) =>
  Object.fromEntries(
    [...family.series].flatMap(({ labelValues, value }) => (value ? [[labelValues.join(": "), value]] : [])),
  );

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
  };
}

export type Status = ReturnType<typeof statusOf>;
