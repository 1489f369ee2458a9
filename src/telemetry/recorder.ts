import { HOOK_NAMES, specOf } from "../hooks/catalog.js";
import type { Observation } from "../hooks/observation.js";
import { decidingCall } from "../hooks/outcome.js";
import type { HookSpec } from "../hooks/spec.js";
import { recordDispatch } from "./dispatches.js";
import type { Metrics } from "./metrics/index.js";
import { ModelCalls } from "./model-calls.js";
import type { Run } from "./run.js";
import { Runs } from "./runs.js";
import { recordSignal } from "./signals.js";
import { activeParent, type Parent, type Span, type Spans } from "./spans.js";
import { ToolCalls } from "./tool-calls.js";

const SPAN_NAMES = new Map<string, string>(HOOK_NAMES.map((hook) => [hook, ["hook", hook].join(" ")]));

/** A dispatch whose span is open. */
export interface Opened {
  observation: Observation;
  spec: HookSpec | undefined;
  span: Span;
  run: Run | undefined;
  /** Where a span assembled from this dispatch belongs. */
  parent: Parent | undefined;
}

/** Turns Observations into spans and metrics, whichever way they came in. */
export class Recorder {
  readonly runs: Runs;
  readonly modelCalls: ModelCalls;
  readonly toolCalls: ToolCalls;

  constructor(
    readonly spans: Spans,
    readonly metrics: Metrics,
    readonly everyHandler: boolean,
  ) {
    this.runs = new Runs(spans, metrics);
    this.modelCalls = new ModelCalls(spans, metrics);
    this.toolCalls = new ToolCalls(spans, metrics);
  }

  get waiting(): boolean {
    return this.runs.size + this.modelCalls.size + this.toolCalls.size > 0;
  }

  /**
   * Opens a dispatch's span. What an observed event reports is recorded here, so that a slow observer cannot delay
   * or reorder it. `caller` is the dispatch whose handler caused this one; `posted` means it came as an event line.
   */
  open(observation: Observation, nowMs: number, posted: boolean, caller?: Opened): Opened {
    this.metrics.advance(nowMs);
    const { name, at, runId, trace, root } = observation;
    const spec = specOf(name);
    const inherited = runId === undefined || runId === caller?.run?.runId ? caller : undefined;
    const run = inherited ? inherited.run : this.runs.of(observation, spec, nowMs, caller?.span);
    // A handler that passes its ctx on over HTTP names its own dispatch as the parent.
    const remoteCaller =
      !posted && !caller && observation.callDepth > 0 && trace?.traceId === run?.span.traceId && trace;
    const outside = root ? undefined : (trace ?? (posted ? undefined : activeParent()));
    const parent = inherited?.span ?? (remoteCaller || (run?.span ?? outside));

    let call: Span | undefined;
    if (name === "model_call_started") call = this.modelCalls.started(observation, run, parent, nowMs);
    else if (name === "model_call_ended") call = this.modelCalls.ended(observation, run, parent, nowMs, posted);
    else if (name === "llm_output") this.modelCalls.attemptEnded(observation, run);
    const span = this.spans.start(SPAN_NAMES.get(name) ?? `hook ${name}`, at, call ?? parent);
    if (name === "after_tool_call") this.toolCalls.ended(observation, run, parent ?? span);

    if (run && spec?.phase !== "between") run.lastAt = Math.max(run.lastAt, at);
    if (spec?.kind === "observe") run?.note(observation);
    else if (run) run.dispatching++;
    return { observation, spec, span, run, parent };
  }

  /** Call once the observation has its outcome, time and handlers. */
  close({ observation, spec, span, run, parent }: Opened, nowMs: number): void {
    // Nobody waits for an observer, so its handlers neither lengthen the run nor keep it open.
    if (run && spec?.kind !== "observe") {
      run.dispatching--;
      run.touchedMs = nowMs;
      run.lastAt = Math.max(run.lastAt, observation.at + (observation.durationMs ?? 0));
      run.note(observation);
    }
    const decider = decidingCall(observation.handlers, spec?.closed);
    if (observation.name === "before_tool_call")
      this.toolCalls.gated(observation, run, parent ?? span, nowMs, decider?.plugin);
    if (!run?.ended) span.runId = run?.runId;
    span.subject = observation.fields.model ?? observation.fields.toolName;
    recordDispatch({ observation, span, runId: run?.runId, decider }, this.metrics, this.everyHandler);
  }

  signal(observation: Observation, nowMs: number): void {
    this.metrics.advance(nowMs);
    recordSignal({ recorder: this, observation, run: this.runs.of(observation, undefined, nowMs) });
  }

  /** Closes what has waited long enough, or without a time, everything. */
  sweep(nowMs?: number): void {
    this.metrics.advance(nowMs ?? Date.now());
    this.modelCalls.sweep(nowMs);
    this.toolCalls.sweep(nowMs);
    this.runs.sweep(nowMs);
  }
}
