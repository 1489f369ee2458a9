import { specOf } from "../../hooks/catalog.js";
import { ERROR_TYPE, HOOK, OUTCOME, PLUGIN, RUN_ID, SYNC_MS } from "../../telemetry/attributes.js";
import type { EndedSpan } from "../../telemetry/spans.js";
import type { SpanKind } from "./browser/view.js";

/** One call of a handler is slow from here on. */
export const SLOW_HANDLER_MS = 250;

export const CALL_STARTED = "hook model_call_started";
export const CALL_ENDED = "hook model_call_ended";

export const text = (span: EndedSpan, attribute: string) => span.attributes[attribute] as string | undefined;
export const number = (span: EndedSpan, attribute: string) => span.attributes[attribute] as number | undefined;

export const durationMsOf = (span: EndedSpan): number => span.endAt - span.startAt;
/** Of a handler. */
export const hookOf = (span: EndedSpan) => span.attributes[HOOK] as string | undefined;
export const syncMsOf = (span: EndedSpan): number => number(span, SYNC_MS) ?? 0;
export const pluginOf = (span: EndedSpan) => span.attributes[PLUGIN] as string | undefined;
export const runIdOf = (span: EndedSpan) => span.runId ?? (span.attributes[RUN_ID] as string | undefined);
export const errorOf = (span: EndedSpan) => span.attributes[ERROR_TYPE] as string | undefined;
export const modelOf = (span: EndedSpan) => text(span, "gen_ai.request.model") ?? text(span, "hookscope.model");
export const outcomeOf = ({ attributes }: EndedSpan) =>
  (attributes[OUTCOME] ?? attributes["hookscope.resolution"] ?? "ok") as string;

/** Goes by the attributes: looking into a name would first copy its concatenated parts into one string. */
export function kindOf({ attributes, name }: EndedSpan): SpanKind {
  if (attributes.callDepth !== undefined) return "hook";
  if (attributes[HOOK] !== undefined) return "handler";
  const operation = attributes["gen_ai.operation.name"];
  if (operation === undefined) return name === "failover" ? "failover" : "approval";
  return operation === "invoke_agent" ? "run" : operation === "execute_tool" ? "tool" : "model";
}

/** The name without its first word, which the kind already says. */
export function labelOf(span: EndedSpan): string {
  if (span.name === "failover") return `to ${text(span, "hookscope.to_model") ?? "another model"}`;
  return span.name.slice(span.name.indexOf(" ") + 1);
}

/** Nobody waits for an observer. */
export const isBackground = (span: EndedSpan): boolean =>
  specOf((kindOf(span) === "hook" ? labelOf(span) : hookOf(span)) ?? "")?.kind === "observe";

export function contextRatioOf(span: EndedSpan): number | undefined {
  const [input, budget] = [number(span, "gen_ai.usage.input_tokens"), number(span, "contextTokenBudget")];
  return input !== undefined && budget ? input / budget : undefined;
}
