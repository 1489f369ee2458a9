import type { EndedSpan } from "../../telemetry/spans.js";
import type { Row, Waterfall } from "./browser/view.js";
import { withOpenSpans } from "./in-progress.js";
import { durationMsOf, isBackground, kindOf, labelOf, number, outcomeOf } from "./span-facts.js";
import { digest } from "./summary.js";
import type { Trace } from "./trace.js";

/** A hook that decided nothing is idle below 1% of its trace's time, within these bounds. */
const IDLE_MS = { least: 1, most: 10 };

export function waterfallOf(trace: Trace, nowMs: number): Waterfall {
  const arrived = withOpenSpans(trace, nowMs);
  const spans = arrived.toSorted((a, b) => a.startAt - b.startAt);
  const { summary, findings } = digest(trace, arrived, nowMs);
  const levels = new Map(findings.toReversed().map(({ spanId, level }) => [spanId, level]));
  const idleMs = Math.min(Math.max(summary.durationMs / 100, IDLE_MS.least), IDLE_MS.most);

  const ids = new Set<string | undefined>(spans.map(({ spanId }) => spanId));
  const children = new Map<string | undefined, EndedSpan[]>();
  for (const span of spans) {
    const siblings = children.get(span.parentSpanId) ?? [];
    siblings.push(span);
    children.set(span.parentSpanId, siblings);
  }

  const rows: Row[] = [];
  const placed = new Set<EndedSpan>();
  /** Returns whether the span is idle. */
  function place(span: EndedSpan, depth: number): boolean {
    if (placed.has(span)) return true;
    placed.add(span);
    const [kind, outcome, durationMs] = [kindOf(span), outcomeOf(span), durationMsOf(span)];
    const firstChunkSeconds = number(span, "gen_ai.response.time_to_first_chunk");
    const row: Row = {
      spanId: span.spanId,
      kind,
      label: labelOf(span),
      depth,
      offsetMs: span.startAt - summary.startAt,
      durationMs,
      outcome,
      idle: (kind === "hook" || kind === "handler") && outcome === "ok" && durationMs < idleMs,
      background: isBackground(span),
      level: levels.get(span.spanId),
      firstChunkMs: firstChunkSeconds === undefined ? undefined : firstChunkSeconds * 1000,
      attributes: span.attributes,
    };
    rows.push(row);
    for (const child of children.get(span.spanId) ?? []) if (!place(child, depth + 1)) row.idle = false;
    row.idle &&= !row.level;
    return row.idle;
  }
  for (const span of spans) if (!ids.has(span.parentSpanId)) place(span, 0);
  // Senders choose some of the ids, so a span can be its own ancestor.
  for (const span of spans) place(span, 0);
  if (rows.every(({ idle }) => idle)) for (const row of rows) row.idle = false;
  return { ...summary, version: trace.version, findings, rows, omittedSpans: trace.omittedSpans };
}
