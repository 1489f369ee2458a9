import type { Usage } from "../hooks/fields.js";
import type { Report } from "./model-report.js";

const CLOCK_TOLERANCE_MS = 1000;
/** A line without `at` is dated on arrival, which a batch or a retry delays. */
const MAX_LATE_MS = 30_000;

const [NONE, TIME, RUN, USAGE, REQUEST_ID] = [0, 1, 2, 3, 4];

const differ = (one: unknown, other: unknown) => one !== undefined && other !== undefined && one !== other;

const near = (oneMs: number, otherMs: number, toleranceMs = CLOCK_TOLERANCE_MS) =>
  Math.abs(oneMs - otherMs) <= toleranceMs;

/** In how many of input and output the two agree, where both state them. */
function tokensAgreeing(stated: Usage | undefined, seen: Usage | undefined): number | undefined {
  // A gateway may state zero for a call that was cut short.
  if (!stated?.input || seen?.input === undefined) return undefined;
  const uncached = seen.input - (seen.cacheRead ?? 0) - (seen.cacheWrite ?? 0);
  return Number(stated.input === seen.input || stated.input === uncached) + Number(stated.output === seen.output);
}

/**
 * How strongly two reports that no `traceparent` joins look like one call, with zero for two calls. The proxy serves
 * other clients too, and a wrong match loses a call.
 */
export function likeness(gateway: Report, wire: Report): number {
  const [stated, seen] = [gateway.fields, wire.fields];
  if (!gateway.posted && seen.via !== "proxy") return NONE;
  if (stated.upstreamRequestIdHash && seen.upstreamRequestIdHash) {
    return stated.upstreamRequestIdHash === seen.upstreamRequestIdHash ? REQUEST_ID : NONE;
  }
  if (stated.model !== seen.model || differ(gateway.namedRunId, wire.namedRunId)) return NONE;
  // One count may differ for one call: not every gateway includes reasoning, or the results of a provider's own tools.
  const agreeing = tokensAgreeing(stated.usage, seen.usage);
  if (agreeing === 0 || (stated.usage?.input && (seen.httpStatus ?? 200) >= 400)) return NONE;

  const endTogether = near(gateway.endAt, wire.endAt);
  // An attached gateway dates its lines.
  const postedLate =
    !gateway.root &&
    near(gateway.endAt, wire.endAt, MAX_LATE_MS) &&
    near(gateway.endAt - gateway.startAt, wire.endAt - wire.startAt);
  if (agreeing === 2 && (endTogether || postedLate)) return USAGE;

  if (!endTogether || !near(gateway.startAt, wire.startAt)) return NONE;
  if (gateway.runId && gateway.runId === wire.runId) return RUN;
  // A gateway's own exporter, such as OpenClaw's, puts other ids into `traceparent` than its hooks have.
  return wire.callSpanId && !gateway.root && !gateway.span ? TIME : NONE;
}
