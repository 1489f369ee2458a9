import type { Fields } from "../hooks/fields.js";
import type { Attempt } from "./attempt.js";
import { outcomeOfCall } from "./model-metrics.js";
import type { Parent, Span } from "./spans.js";

/** One account of a finished model call: a gateway's, or ours from the wire (it has `fields.via`). */
export interface Report {
  fields: Fields;
  startAt: number;
  endAt: number;
  /** Of the run that it joined, and as its sender named it. */
  runId: string | undefined;
  namedRunId: string | undefined;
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
