import type { Listing, Summary } from "./browser/view.js";
import { matcherOf } from "./search.js";
import type { Digest } from "./summary.js";

const MAX_LISTED = 100;

/** A hook outside any run that no plugin spent time on. A gateway fires several for each run. */
const isIdle = ({ summary, slowestMs }: Digest) =>
  summary.kind === "hook" && summary.outcome === "ok" && slowestMs.size === 0;

const isProblem = ({ finding }: Summary) => finding !== undefined && finding.level !== "note";

/** Idle hooks are listed only for a search, or while nothing else shows that a gateway is connected. */
export function listTraces(digests: readonly Digest[], query: string, view: string | undefined): Listing {
  // The sidecar fires this one itself.
  const kept = digests.filter((digest) => !isIdle(digest) || digest.summary.title !== "gateway_start");
  const busy = kept.filter((digest) => !isIdle(digest));
  const listed = busy.length === 0 || query.trim() ? kept : busy;
  const matches = matcherOf(query);
  const traces = listed
    .filter(({ trace, summary }) => (view !== "problems" || isProblem(summary)) && matches(trace))
    .map(({ summary }) => summary)
    .sort(view === "longest" ? (a, b) => b.durationMs - a.durationMs : (a, b) => b.startAt - a.startAt);
  return {
    keptTraces: listed.length,
    hiddenHooks: kept.length - listed.length,
    matchingTraces: traces.length,
    traces: traces.slice(0, MAX_LISTED),
  };
}
