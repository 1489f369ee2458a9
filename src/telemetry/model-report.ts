import type { Fields } from "../hooks/fields.js";
import type { Attempt } from "./attempt.js";
import { outcomeOfCall } from "./model-metrics.js";
import type { Parent, Span } from "./spans.js";

const CLOCK_TOLERANCE_MS = 1000;

/** One account of a finished model call: a gateway's, or ours from the wire (it has `fields.via`). */
export interface Report {
  fields: Fields;
  startAt: number;
  endAt: number;
  runId: string | undefined;
  agentId: string | undefined;
  attempt: Attempt | undefined;
  parent: Parent | undefined;
  /** Already open, for a call that is a trace of its own. */
  span: Span | undefined;
  /** The span id that the gateway gave the call and sent upstream in `traceparent`. */
  callSpanId: string | undefined;
  root: boolean;
  posted: boolean;
}

/** The gateway knows its own names and budget; the wire knows usage, status and request id. */
export function combine(gateway: Report, wire: Report): Report {
  const { provider, model, callId, contextTokenBudget, durationMs } = gateway.fields;
  const own = Object.entries({ provider, model, callId, contextTokenBudget, durationMs });
  // To the wire, a gateway that times out or hangs up after the last event looks like an abort.
  const verdict =
    outcomeOfCall(wire.fields) === "error" && outcomeOfCall(gateway.fields) !== "aborted" ? wire : gateway;
  const fields = {
    ...gateway.fields,
    ...wire.fields,
    ...Object.fromEntries(own.filter(([, value]) => value !== undefined)),
    outcome: verdict.fields.outcome,
    failureKind: verdict.fields.failureKind,
  };
  return { ...gateway, fields };
}

/** Whether two reports that no `traceparent` joins are of one call. */
export function alike(gateway: Report, wire: Report): boolean {
  const overlap =
    (gateway.posted || wire.fields.via === "proxy") &&
    gateway.fields.model === wire.fields.model &&
    Math.abs(gateway.startAt - wire.startAt) <= CLOCK_TOLERANCE_MS &&
    Math.abs(gateway.endAt - wire.endAt) <= CLOCK_TOLERANCE_MS;
  // Only a gateway's own exporter, as OpenClaw's, puts other ids into `traceparent`.
  return overlap && (wire.callSpanId && !gateway.span ? !gateway.root : corroborated(gateway, wire));
}

/** An untraced call may be any client's, so model and time are not enough: something more must agree, and nothing differ. */
function corroborated(gateway: Report, wire: Report): boolean {
  const marksOf = ({ runId, fields }: Report) => [runId, fields.upstreamRequestIdHash, fields.usage?.output];
  const theirs = marksOf(wire);
  const compared = marksOf(gateway).flatMap((mark, index) =>
    mark === undefined || theirs[index] === undefined ? [] : mark === theirs[index],
  );
  return compared.length > 0 && compared.every(Boolean);
}
