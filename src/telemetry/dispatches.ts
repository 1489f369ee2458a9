import type { Attributes } from "@opentelemetry/api";
import type { Observation } from "../hooks/observation.js";
import { type HandlerObservation, isFailure, NOTABLE_MS } from "../hooks/outcome.js";
import { addFields, HOOK, identityAttributes, OUTCOME, PLUGIN, RUN_ID, SYNC_MS } from "./attributes.js";
import type { Metrics } from "./metrics/index.js";
import type { Span } from "./spans.js";

const errorTypeOf = ({ outcome, errorType }: Pick<Observation, "outcome"> & { errorType?: string }) =>
  isFailure(outcome) ? (outcome === "error" ? (errorType ?? "_OTHER") : outcome) : undefined;

export interface DispatchRecord {
  observation: Observation;
  span: Span;
  /** Of the run that it joined. */
  runId: string | undefined;
  decider: HandlerObservation | undefined;
}

/** Ends a dispatch's span, adds a child for each handler worth seeing, and counts them all. */
export function recordDispatch(record: DispatchRecord, metrics: Metrics, everyHandler: boolean): void {
  const { observation, span, runId, decider } = record;
  const { name: hook, at, durationMs, outcome, callDepth } = observation;
  let lastAt = at;
  for (const handler of observation.handlers) {
    const { plugin } = handler;
    const startAt = at + handler.offsetMs;
    const shown = everyHandler || handler.outcome !== "ok" || handler.durationMs >= NOTABLE_MS;
    lastAt = Math.max(lastAt, startAt + handler.durationMs);
    metrics.handlerDuration
      .at(hook, plugin, handler.outcome)
      .observe(handler.durationMs / 1000, shown ? span.exemplar : undefined);
    if (!shown) continue;
    const attributes = {
      [HOOK]: hook,
      [PLUGIN]: plugin,
      [OUTCOME]: handler.outcome,
      [RUN_ID]: runId,
      [SYNC_MS]: handler.syncMs,
    };
    span.spans
      .start(`handler ${plugin}`, startAt, span)
      .end(startAt + handler.durationMs, attributes, errorTypeOf(handler));
  }

  metrics.dispatches.at(hook, outcome).add();
  if (durationMs !== undefined) metrics.dispatchDuration.at(hook).observe(durationMs / 1000);
  // Serialising attributes is the largest cost of a dispatch, and most dispatches only pass through. Where a run's or
  // a model call's span holds their ids and fields, those carry nothing more.
  const attributes: Attributes = { traceId: span.traceId, spanId: span.spanId, callDepth };
  if (outcome !== "ok") Object.assign(attributes, { [OUTCOME]: outcome, [PLUGIN]: decider?.plugin, [RUN_ID]: runId });
  if (outcome !== "ok" || !(runId || observation.fields.via)) addFields(attributes, observation.fields);
  if (!runId && !observation.fields.via) Object.assign(attributes, identityAttributes(observation));
  span.end(
    durationMs === undefined ? lastAt : at + durationMs,
    attributes,
    errorTypeOf({ outcome, errorType: decider?.errorType }),
  );
}
