import type { Metrics } from "../../telemetry/metrics/index.js";
import type { PluginStats } from "./browser/view.js";
import { type Digest, handlerKey } from "./summary.js";

const MAX_ROWS = 20;
/** Rare traces are kept for long, and last week's timeout must not head the table. */
const WINDOW_MS = 60 * 60_000;

/** Counts and means come from the metrics, which see every call. The slowest call is one that can be opened. */
export function slowestPlugins(metrics: Metrics, digests: readonly Digest[], nowMs: number): PluginStats[] {
  const handlers = new Map<string, PluginStats>();
  for (const { labelValues, counts, value: seconds } of metrics.handlerDuration.series) {
    const [hook = "", plugin = "", outcome] = labelValues;
    const calls = counts.reduce((sum, count) => sum + count);
    if (calls === 0) continue;
    const key = handlerKey(hook, plugin);
    const stats = handlers.get(key) ?? {
      plugin,
      hook,
      calls: 0,
      meanMs: 0,
      blocks: 0,
      failures: 0,
      slowest: undefined,
    };
    stats.meanMs = (stats.meanMs * stats.calls + seconds * 1000) / (stats.calls + calls);
    stats.calls += calls;
    if (outcome === "blocked") stats.blocks += calls;
    if (outcome === "error" || outcome === "timeout") stats.failures += calls;
    handlers.set(key, stats);
  }

  // The window ends at the latest trace, so that a quiet gateway's table does not empty.
  const latestAt = digests.reduce((latest, { summary }) => Math.max(latest, summary.startAt), 0);
  const fromAt = Math.min(latestAt, nowMs) - WINDOW_MS;
  for (const { summary, slowestMs } of digests) {
    if (summary.startAt + summary.durationMs < fromAt) continue;
    for (const [key, durationMs] of slowestMs) {
      const stats = handlers.get(key);
      if (stats && durationMs > (stats.slowest?.durationMs ?? -1))
        stats.slowest = { traceId: summary.traceId, durationMs };
    }
  }
  const worstMs = ({ slowest, meanMs }: PluginStats) => slowest?.durationMs ?? meanMs;
  return [...handlers.values()].sort((a, b) => worstMs(b) - worstMs(a)).slice(0, MAX_ROWS);
}
