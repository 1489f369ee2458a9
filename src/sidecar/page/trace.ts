import type { EndedSpan } from "../../telemetry/spans.js";
import type { SpanKind } from "./browser/view.js";
import type { Shelf } from "./shelf.js";
import { CALL_ENDED, CALL_STARTED, durationMsOf, errorOf, outcomeOf, runIdOf, SLOW_HANDLER_MS } from "./span-facts.js";

/** A long trace stops taking hooks that did nothing, then all that went well, so that trouble still finds room. */
const MAX_SPANS = { idle: 500, routine: 1500, any: 2000 };
/** A trace counts as at least this many spans, which bounds the number of traces too. */
const MIN_WEIGHT = 20;

/** The spans of one trace so far. `add` is on the hot path: it notes only what deciding to keep the trace needs. */
export class Trace {
  readonly spans: EndedSpan[] = [];
  omittedSpans = 0;
  startAt = Number.POSITIVE_INFINITY;
  endAt = 0;
  /** The first span that failed, blocked or was a slow handler. */
  trouble: EndedSpan | undefined;
  /** Runs whose hooks have arrived, and whether their own span has. */
  #runs: Map<string, boolean> | undefined;
  #latestRunId: string | undefined;
  #openRuns = 0;
  #openCalls = 0;

  shelf: Shelf | undefined;
  older: Trace | undefined;
  newer: Trace | undefined;

  constructor(readonly id: string) {}

  get weight(): number {
    return Math.max(this.spans.length, MIN_WEIGHT);
  }

  get version(): number {
    return this.spans.length + this.omittedSpans;
  }

  /** A run, or a model call outside any run, has begun and not ended. */
  get open(): boolean {
    return (this.#runs ? this.#openRuns : this.#openCalls) > 0;
  }

  add(span: EndedSpan, kind: SpanKind): void {
    const outcome = outcomeOf(span);
    const durationMs = durationMsOf(span);
    const troubled =
      outcome === "blocked" ||
      (outcome !== "ok" && errorOf(span) !== undefined) ||
      (kind === "handler" && durationMs >= SLOW_HANDLER_MS);
    if (troubled) this.trouble ??= span;
    if (span.startAt < this.startAt) this.startAt = span.startAt;
    if (span.endAt > this.endAt) this.endAt = span.endAt;

    const idle = kind === "hook" && outcome === "ok" && durationMs < 1;
    const full = this.spans.length >= MAX_SPANS[troubled || kind === "run" ? "any" : idle ? "idle" : "routine"];
    if (full) this.omittedSpans++;
    else this.spans.push(span);

    const { runId } = span;
    if (kind === "run") this.#endRun(runIdOf(span) ?? "");
    else if (runId === undefined) this.#countCalls(span, kind, outcome);
    else if (runId !== this.#latestRunId && !full) this.#beginRun(runId);
  }

  #beginRun(runId: string): void {
    this.#latestRunId = runId;
    this.#runs ??= new Map();
    if (this.#runs.has(runId)) return;
    this.#runs.set(runId, false);
    this.#openRuns++;
  }

  #endRun(runId: string): void {
    if (this.#runs?.get(runId) !== false) return;
    this.#runs.set(runId, true);
    this.#openRuns--;
  }

  #countCalls(span: EndedSpan, kind: SpanKind, outcome: string): void {
    if (span.name === CALL_STARTED) this.#openCalls++;
    else if (span.name === CALL_ENDED || (kind === "model" && outcome === "incomplete")) this.#openCalls--;
  }
}
