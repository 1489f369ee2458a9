import { SpanKind } from "@opentelemetry/api";
import { LRUCache } from "lru-cache";
import type { Observation } from "../hooks/observation.js";
import { Attempt } from "./attempt.js";
import { modelAttributes, OUTCOME, RUN_ID } from "./attributes.js";
import type { Metrics } from "./metrics/index.js";
import { ModelJoin, type Report } from "./model-join.js";
import {
  countCall,
  countUsage,
  errorTypeOfCall,
  firstChunkSeconds,
  operationOf,
  outcomeOfCall,
} from "./model-metrics.js";
import type { Run } from "./run.js";
import type { Parent, Span, Spans } from "./spans.js";
import { UNFINISHED_MS, Unfinished } from "./unfinished.js";

const STRAY_CALL_MS = 10_000;

// OpenClaw restarts `callId` at each retry, but gives every call its own span id. Our own call ids are unique.
const keyOf = ({ fields, runId, trace }: Observation): string =>
  fields.via ? `${fields.callId}` : `${runId} ${fields.callId} ${trace?.spanId}`;

/** Turns the two `model_call_*` hooks into a `chat` span and the model metrics. */
export class ModelCalls {
  readonly join: ModelJoin;
  /** When each model last reported usage on the wire, outside any run. */
  readonly #strayCalls = new LRUCache<string, number>({ max: 256 });
  readonly #started: Unfinished<{ report: Report; run: Run | undefined; dueMs: number }>;

  constructor(
    readonly spans: Spans,
    readonly metrics: Metrics,
  ) {
    this.join = new ModelJoin(metrics, (report) => this.#count(report));
    this.#started = new Unfinished(metrics.inFlight.at("model_call"), ({ report, run }, reason) => {
      run?.callEnded();
      this.join.running(report, -1);
      metrics.dropped.at("model_call", reason).add();
      this.#endSpan(report, "incomplete");
    });
  }

  get size(): number {
    return this.#started.size + this.join.size;
  }

  /** Both return the call's own span where it is a trace by itself, for the hook's span to go under. */
  started(observation: Observation, run: Run | undefined, parent: Parent | undefined, nowMs: number) {
    const report = this.#report(observation, observation.at, run, parent, false);
    // The wire always reports an end, however long a model thinks.
    const dueMs = observation.fields.via ? Number.MAX_VALUE : nowMs + UNFINISHED_MS;
    this.#started.add(keyOf(observation), { report, run, dueMs });
    this.join.running(report, 1);
    if (run) run.awaiting++;
    return report.span;
  }

  ended(observation: Observation, run: Run | undefined, parent: Parent | undefined, nowMs: number, posted: boolean) {
    const { at, fields } = observation;
    const start = this.#started.take(keyOf(observation));
    if (start) this.join.running(start.report, -1);
    start?.run?.callEnded();
    const startAt = fields.durationMs === undefined ? (start?.report.startAt ?? at) : at - fields.durationMs;
    const report = this.#report(observation, startAt, run, parent, posted, start?.report);
    if (!run && fields.via && fields.usage) this.#strayCalls.set(String(fields.model), at);
    this.join.add(report, nowMs);
    return report.span;
  }

  attemptEnded({ at, fields, agentId }: Observation, run: Run | undefined): void {
    const attempt = run?.attempt ?? new Attempt();
    if (run) run.attempt = new Attempt();
    // The attempt's calls went through the proxy or the wrapper, but did not say which run they belong to.
    const since = Math.min(run?.span.startAt ?? at, at - STRAY_CALL_MS);
    if (attempt.empty && (this.#strayCalls.get(String(fields.model)) ?? Number.NEGATIVE_INFINITY) >= since) return;
    attempt.close(fields, (rest) => countUsage(this.metrics, rest, agentId ?? run?.agentId));
  }

  sweep(nowMs?: number): void {
    this.#started.sweep(nowMs);
    this.join.sweep(nowMs);
  }

  #report(
    observation: Observation,
    startAt: number,
    run: Run | undefined,
    parent: Parent | undefined,
    posted: boolean,
    start?: Report,
  ): Report {
    const { at, fields, trace, root } = observation;
    const report: Report = {
      fields: start ? { ...start.fields, ...fields } : fields,
      startAt,
      endAt: at,
      runId: run?.runId,
      agentId: observation.agentId ?? run?.agentId,
      attempt: run?.attempt,
      parent: run || !start ? parent : start.parent,
      span: start?.span,
      callSpanId: start ? start.callSpanId : trace?.spanId,
      root,
      posted,
    };
    if (!parent) report.span ??= this.#startSpan(report);
    return report;
  }

  #startSpan({ fields, startAt, parent, root, callSpanId }: Report): Span {
    const name = fields.model ? `${operationOf(fields)} ${fields.model}` : operationOf(fields);
    // Whatever received the gateway's traceparent, our proxy included, names this id as its parent.
    return this.spans.start(name, startAt, parent, SpanKind.CLIENT, root ? callSpanId : undefined);
  }

  #endSpan(report: Report, outcome: string): Span {
    const { fields } = report;
    const span = report.span ?? this.#startSpan(report);
    const attributes = modelAttributes(operationOf(fields), fields, firstChunkSeconds(fields));
    attributes[OUTCOME] = outcome;
    attributes[RUN_ID] = report.runId;
    span.end(report.endAt, attributes, outcome === "error" ? errorTypeOfCall(fields) : undefined);
    return span;
  }

  #count(report: Report): void {
    const span = this.#endSpan(report, outcomeOfCall(report.fields));
    countCall(this.metrics, report.fields, report.agentId, span.exemplar);
    report.attempt?.counted(report.fields);
  }
}
