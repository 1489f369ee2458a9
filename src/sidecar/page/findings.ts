import type { EndedSpan } from "../../telemetry/spans.js";
import { formatDuration, formatPercent } from "./browser/format.js";
import type { Finding, Level } from "./browser/view.js";
import {
  contextRatioOf,
  durationMsOf,
  errorOf,
  hookOf,
  isBackground,
  kindOf,
  labelOf,
  modelOf,
  outcomeOf,
  pluginOf,
  SLOW_HANDLER_MS,
  syncMsOf,
  text,
} from "./span-facts.js";

const LEVELS: Level[] = ["failed", "blocked", "slow", "note"];
/** Calls that are each quick enough are slow together from this much time and this share of the trace. */
const SLOW_TOGETHER = { ms: SLOW_HANDLER_MS, share: 0.2 };
const FULL_CONTEXT_RATIO = 0.9;

const APPROVALS: Record<string, string> = { deny: "denied", timeout: "not answered", cancelled: "cancelled" };

type Said = [level: Level, subject: string, text: string];

/** The class of an error, where it has one. */
const classOf = (span: EndedSpan) => (errorOf(span) === "_OTHER" ? "" : ` (${errorOf(span)})`);

function aboutHandler(span: EndedSpan, dispatch: EndedSpan | undefined): Said | undefined {
  const [plugin = "", hook, outcome] = [pluginOf(span), hookOf(span), outcomeOf(span)];
  const tool = dispatch && text(dispatch, "hookscope.tool_name");
  if (outcome === "blocked") return ["blocked", plugin, `blocked ${tool ? `${tool} ` : ""}in ${hook}`];
  if (outcome === "claimed") return ["note", plugin, `took over in ${hook}`];
  if (outcome !== "error" && outcome !== "timeout") return undefined;
  const closed = dispatch && errorOf(dispatch) ? `, which blocked ${tool ?? "it"}` : "";
  const what =
    outcome === "timeout" ? `timed out after ${formatDuration(durationMsOf(span))}` : `crashed${classOf(span)}`;
  return ["failed", plugin, `${what} in ${hook}${closed}`];
}

/** Mostly for a decision that no handler's span explains, as with a gateway that does not show its handlers. */
function aboutHook(span: EndedSpan): Said | undefined {
  const outcome = outcomeOf(span);
  if (outcome === "blocked") return ["blocked", labelOf(span), "was blocked"];
  if (span.name === "hook after_compaction") return ["note", "The history", "was compacted"];
  if (outcome === "refused") return ["failed", labelOf(span), "was refused: dispatches nest too deep"];
  return errorOf(span) ? ["failed", labelOf(span), `failed${classOf(span)}`] : undefined;
}

function aboutOther(span: EndedSpan): Said | undefined {
  const kind = kindOf(span);
  if (kind === "failover") {
    const reason = text(span, "hookscope.reason");
    return [
      "note",
      modelOf(span) ?? "The model",
      `was replaced: failover ${labelOf(span)}${reason ? ` (${reason})` : ""}`,
    ];
  }
  if (kind === "approval") {
    const refusal = APPROVALS[outcomeOf(span)];
    const tool = text(span, "hookscope.tool_name") ?? "a tool";
    const asked = `asked to approve ${tool}: ${refusal ?? "allowed"} after ${formatDuration(durationMsOf(span))}`;
    return [refusal ? "blocked" : "note", labelOf(span), asked];
  }
  if (errorOf(span)) return ["failed", labelOf(span), `failed${classOf(span)}`];
  const ratio = contextRatioOf(span) ?? 0;
  return ratio >= FULL_CONTEXT_RATIO
    ? ["note", labelOf(span), `had ${formatPercent(ratio)} of its context in use`]
    : undefined;
}

/** One plugin's calls in one hook, if by this measure of their time they are slow. */
function slowBy(msOf: (span: EndedSpan) => number, calls: EndedSpan[], traceMs: number) {
  const worst = calls.reduce((a, b) => (msOf(b) > msOf(a) ? b : a));
  const totalMs = calls.reduce((sum, call) => sum + msOf(call), 0);
  if (msOf(worst) < SLOW_HANDLER_MS && totalMs < Math.max(SLOW_TOGETHER.ms, traceMs * SLOW_TOGETHER.share)) return;
  const time = `${formatDuration(totalMs)}${calls.length > 1 ? ` over ${calls.length} calls` : ""} in ${hookOf(worst)}`;
  return { worst, totalMs, time, share: `${formatPercent(Math.min(1, totalMs / traceMs))} of the time` };
}

function aboutTime(calls: EndedSpan[], traceMs: number): (Finding & { totalMs: number }) | undefined {
  const blocking = slowBy(syncMsOf, calls, traceMs);
  const slow = blocking ?? slowBy(durationMsOf, calls, traceMs);
  if (!slow) return undefined;
  const { worst, totalMs, time, share } = slow;
  const about = { subject: labelOf(worst), spanId: worst.spanId, totalMs };
  if (blocking) return { ...about, level: "slow", text: `held the event loop for ${time}, ${share}` };
  if (isBackground(worst)) return { ...about, level: "note", text: `took ${time}, which nothing waits for` };
  return { ...about, level: "slow", text: `took ${time}, ${share}` };
}

/** Each plugin's time in each hook, leaving out timeouts, which have a finding of their own. */
function slowPlugins(spans: readonly EndedSpan[], traceMs: number): Finding[] {
  const groups = new Map<string, EndedSpan[]>();
  for (const span of spans) {
    if (kindOf(span) !== "handler" || outcomeOf(span) === "timeout") continue;
    const key = `${hookOf(span)} ${pluginOf(span)}`;
    if (!groups.get(key)?.push(span)) groups.set(key, [span]);
  }
  return [...groups.values()]
    .flatMap((calls) => aboutTime(calls, traceMs) ?? [])
    .sort((a, b) => b.totalMs - a.totalMs)
    .map(({ totalMs: _, ...finding }) => finding);
}

/** What went wrong or took long in a trace, the most serious first. */
export function findingsOf(spans: readonly EndedSpan[], traceMs: number): Finding[] {
  const byId = new Map(spans.map((span) => [span.spanId, span]));
  const explained = new Set<string | undefined>();
  const findings: Finding[] = [];
  const say = ({ spanId }: EndedSpan, said: Said | undefined) =>
    said && findings.push({ level: said[0], subject: said[1], text: said[2], spanId });

  for (const span of spans) {
    const kind = kindOf(span);
    if (kind === "handler") {
      if (say(span, aboutHandler(span, byId.get(span.parentSpanId ?? ""))) || outcomeOf(span) === "approval")
        explained.add(span.parentSpanId);
    } else if (kind === "hook") {
      // A dispatch's span arrives after those of its handlers.
      if (!explained.has(span.spanId)) say(span, aboutHook(span));
    } else if (kind !== "run" || !findings.some(({ level }) => level === "failed")) {
      say(span, aboutOther(span));
    }
  }
  findings.push(...slowPlugins(spans, traceMs));
  return findings.sort((a, b) => LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level));
}
