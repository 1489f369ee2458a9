import { newSpanId, newTraceId } from "../hooks/trace.js";

/** The ids that the span now being started should have, where a gateway has already chosen them. */
export const wantedIds: { traceId?: string; spanId?: string } = {};

/**
 * For a tracer provider's `idGenerator`. The OpenTelemetry API cannot start a root span in a given trace; with this,
 * a gateway that exports no spans itself gets traces that keep its ids and still have a root.
 */
export const idGenerator = {
  generateTraceId: (): string => wantedIds.traceId ?? newTraceId(),
  generateSpanId: (): string => wantedIds.spanId ?? newSpanId(),
};
