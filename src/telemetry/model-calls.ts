import { SpanKind } from "@opentelemetry/api";
import { LRUCache } from "lru-cache";
import { type Observation, reportedAt } from "../hooks/observation.js";
import { Attempt } from "./attempt.js";
import { DUPLICATE, modelAttributes, OUTCOME, RUN_ID } from "./attributes.js";
import type { Metrics } from "./metrics/index.js";
import { ModelJoin } from "./model-join.js";
import {
  countCall,
  countUsage,
  errorTypeOfCall,
  firstChunkSeconds,
  operationOf,
  outcomeOfCall,
} from "./model-metrics.js";
import type { Report } from "./model-report.js";
import type { Run } from "./run.js";
import type { Parent, Span, Spans } from "./spans.js";
import { MAX_UNFINISHED, UNFINISHED_MS, Unfinished } from "./unfinished.js";

const STRAY_CALL_MS = 10_000;

// Our own call ids are unique.
const keyOf = ({ fields, runId }: Observation): string =>
  fields.via ? `${fields.callId}` : `${runId} ${fields.callId}`;

/** Turns the two `model_call_*` hooks into a `chat` span and the model metrics. */
export class ModelCalls {
  readonly join: ModelJoin;
  /** When each model last reported usage on the wire, outside any run. */
  readonly #strayCalls = new LRUCache<string, number>({ max: 256 });
  /** A gateway may give all calls of a turn one span id, which only the first span can have. */
  readonly #takenSpanIds = new LRUCache<string, true>({ max: MAX_UNFINISHED });
  readonly #started: Unfinished<{ report: Report; run: Run | undefined; dueMs: number }>;

  constructor(
    readonly spans: Spans,
    readonly metrics: Metrics,
  ) {
    this.join = new ModelJoin(
      metrics,
      (report) => this.#count(report),
      (report) => this.#endSpan(report, { duplicate: true }),
    );
    this.#started = new Unfinished(metrics.inFlight.at("model_call"), ({ report, run }, reason) => {
      run?.callEnded();
      this.join.running(report, -1);
      metrics.dropped.at("model_call", reason).add();
      this.#endSpan(report, { outcome: "incomplete" });
    });
  }

  get size(): number {
    return this.#started.size + this.join.size;
  }

  /** Both return the call's own span where it is a trace by itself, for the hook's span to go under. */
  started(observation: Observation, run: Run | undefined, parent: Parent | undefined, nowMs: number) {
    const key = keyOf(observation);
    if (this.#started.overtaken(key, observation.at)) return undefined;
    const report = this.#report(observation, observation.at, run, parent, false);
    // The wire always reports an end, however long a model thinks.
    const dueMs = observation.fields.via ? Number.MAX_VALUE : nowMs + UNFINISHED_MS;
    // OpenClaw restarts `callId` at each retry, but gives every call its own span id.
    const other = this.#started.peek(key)?.report;
    const shared = other && other.callSpanId !== report.callSpanId;
    this.#started.add(shared ? `${key} ${report.callSpanId}` : key, { report, run, dueMs });
    this.join.running(report, 1);
    if (run) run.awaiting++;
    return report.span;
  }

  ended(observation: Observation, run: Run | undefined, parent: Parent | undefined, nowMs: number, posted: boolean) {
    const { at, fields } = observation;
    const start = this.#takeStart(observation);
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
    if (run) run.attempt = attempt.next(at);
    // The attempt's calls went through the proxy or the wrapper, but did not say which run they belong to.
    const since = Math.min(run?.span.startAt ?? at, at - STRAY_CALL_MS);
    if (attempt.empty && (this.#strayCalls.get(String(fields.model)) ?? Number.NEGATIVE_INFINITY) >= since) return;
    attempt.close(fields, (rest) => countUsage(this.metrics, rest, agentId ?? run?.agentId));
  }

  sweep(nowMs?: number): void {
    this.#started.sweep(nowMs);
    this.join.sweep(nowMs);
  }

  #takeStart(observation: Observation) {
    const key = keyOf(observation);
    const spanId = observation.trace?.spanId;
    const first = this.#started.peek(key);
    if (first && first.report.callSpanId === spanId) return this.#started.take(key);
    const start = this.#started.take(`${key} ${spanId}`);
    if (start) return start;
    this.#started.endedEarly(key, observation.at);
    // A traced HTTP client gives each request a span id of its own, so one call's two hooks can differ in it.
    return observation.root ? undefined : this.#started.take(key);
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
    const begunIn = start?.attempt && start.startAt <= start.attempt.endAt ? start.attempt : undefined;
    const report: Report = {
      fields: start ? { ...start.fields, ...fields } : fields,
      startAt,
      endAt: at,
      runId: run?.runId,
      namedRunId: observation.runId,
      agentId: observation.agentId ?? run?.agentId,
      attempt: begunIn ?? run?.attempt.at(reportedAt(observation)),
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
    const spanId = root && callSpanId && !this.#takenSpanIds.has(callSpanId) ? callSpanId : undefined;
    if (spanId) this.#takenSpanIds.set(spanId, true);
    return this.spans.start(name, startAt, parent, SpanKind.CLIENT, spanId);
  }

  #endSpan(report: Report, { outcome = outcomeOfCall(report.fields) as string, duplicate = false } = {}): Span {
    const { fields } = report;
    const span = report.span ?? this.#startSpan(report);
    const attributes = modelAttributes(operationOf(fields), fields, firstChunkSeconds(fields));
    attributes[OUTCOME] = outcome;
    attributes[RUN_ID] = report.runId;
    if (duplicate) attributes[DUPLICATE] = true;
    span.end(report.endAt, attributes, outcome === "error" ? errorTypeOfCall(fields) : undefined);
    // The report is remembered for a partner that may yet come.
    report.span?.keepIdsOnly();
    return span;
  }

  #count(report: Report): void {
    const span = this.#endSpan(report);
    countCall(this.metrics, report.fields, span.exemplar);
    if (!report.attempt?.covered) countUsage(this.metrics, report.fields, report.agentId);
    report.attempt?.counted(report.fields);
  }
}
