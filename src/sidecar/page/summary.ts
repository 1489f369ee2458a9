import type { EndedSpan } from "../../telemetry/spans.js";
import type { Finding, Shares, SpanKind, Summary } from "./browser/view.js";
import { findingsOf } from "./findings.js";
import { isRunning, RUNNING, withOpenSpans } from "./in-progress.js";
import {
  durationMsOf,
  hookOf,
  isBackground,
  kindOf,
  labelOf,
  number,
  outcomeOf,
  pluginOf,
  syncMsOf,
} from "./span-facts.js";
import type { Trace } from "./trace.js";

/** A moment belongs to the first of these that is under way: a subagent's model call is not its tool's time. */
const SHARE_ORDER = ["handler", "approval", "model", "tool"] as const;
/** A trace is named after its first span of the earliest kind here. */
const TITLE_ORDER: SpanKind[] = ["run", "model", "tool", "hook", "handler", "approval", "failover"];

type Interval = Pick<EndedSpan, "startAt" | "endAt">;

/** The part of a span that the turn had to wait for. */
const awaitedPart = (span: EndedSpan): Interval =>
  isBackground(span) ? { startAt: span.startAt, endAt: span.startAt + syncMsOf(span) } : span;

function coveredMs(spans: Interval[], fromAt: number, toAt: number): number {
  let [totalMs, reachedAt] = [0, fromAt];
  for (const { startAt, endAt } of spans.sort((a, b) => a.startAt - b.startAt)) {
    const untilAt = Math.min(endAt, toAt);
    totalMs += Math.max(0, untilAt - Math.max(startAt, reachedAt));
    reachedAt = Math.max(reachedAt, untilAt);
  }
  return totalMs;
}

function sharesOf(spans: readonly EndedSpan[], fromAt: number, toAt: number): Shares {
  const shares = { handler: 0, approval: 0, model: 0, tool: 0, other: 0 };
  const counted: Interval[] = [];
  let countedMs = 0;
  for (const kind of SHARE_ORDER) {
    counted.push(...spans.filter((span) => kindOf(span) === kind).map(awaitedPart));
    shares[kind] = Math.max(0, coveredMs(counted, fromAt, toAt) - countedMs);
    countedMs += shares[kind];
  }
  shares.other = Math.max(0, toAt - fromAt - countedMs);
  return shares;
}

export interface Digest {
  trace: Trace;
  summary: Summary;
  findings: Finding[];
  /** The longest call of each handler, by `handlerKey`. */
  slowestMs: Map<string, number>;
}

export const handlerKey = (hook: string | undefined, plugin: string | undefined): string => `${hook} ${plugin}`;

/** `spans` are the trace's, with its open ones. */
export function digest(trace: Trace, spans: readonly EndedSpan[], nowMs: number): Digest {
  const rank = (span: EndedSpan) => TITLE_ORDER.indexOf(kindOf(span));
  const head = spans.reduce((best, span) =>
    (rank(span) - rank(best) || span.startAt - best.startAt) < 0 ? span : best,
  );
  const kind = kindOf(head);
  // A late observer, or a session's end an hour on, does not lengthen a run.
  const measured = kind === "run" ? spans.filter((span) => kindOf(span) === "run") : spans;
  const startAt = Math.min(...measured.map((span) => span.startAt));
  const endAt = Math.max(...measured.map((span) => span.endAt));
  const findings = findingsOf(spans, endAt - startAt);

  const slowestMs = new Map<string, number>();
  for (const span of spans) {
    if (kindOf(span) !== "handler") continue;
    const key = handlerKey(hookOf(span), pluginOf(span));
    slowestMs.set(key, Math.max(slowestMs.get(key) ?? 0, durationMsOf(span)));
  }
  const summary: Summary = {
    traceId: trace.id,
    kind,
    title: labelOf(head),
    outcome: isRunning(trace, nowMs) ? RUNNING : outcomeOf(head),
    startAt,
    durationMs: endAt - startAt,
    sharesMs: sharesOf(spans, startAt, endAt),
    modelCalls: spans.filter((span) => kindOf(span) === "model").length,
    toolCalls: spans.filter((span) => kindOf(span) === "tool").length,
    costUsd: spans.reduce(
      (usd, span) => usd + (kindOf(span) === "model" ? (number(span, "hookscope.cost_usd") ?? 0) : 0),
      0,
    ),
    finding: findings[0],
  };
  return { trace, summary, findings, slowestMs };
}

const digests = new WeakMap<Trace, { version: number; digest: Digest }>();

/** Remembered until the trace changes: every poll looks at every trace, on the thread that also proxies. */
export function digestOf(trace: Trace, nowMs: number): Digest {
  const known = digests.get(trace);
  if (known?.version === trace.version && known.digest.summary.outcome !== RUNNING) return known.digest;
  const made = digest(trace, withOpenSpans(trace, nowMs), nowMs);
  digests.set(trace, { version: trace.version, digest: made });
  return made;
}
