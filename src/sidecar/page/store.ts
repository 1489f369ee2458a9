import type { EndedSpan } from "../../telemetry/spans.js";
import type { SpanKind } from "./browser/view.js";
import { Shelf } from "./shelf.js";
import { errorOf, outcomeOf, pluginOf } from "./span-facts.js";
import { Trace } from "./trace.js";

const DEFAULT_MAX_SPANS = 20_000;
const RECENT_SHARE = 0.25;
const MAX_NAMED_SHELVES = 64;
/** The fullest shelf gives up this share at a time, so that it need not be looked for at every trace. */
const TRIM_SHARE = 1 / 32;

/** Traces are alike if they have the same trouble, or none, and durations within a factor of four. */
function likeness({ trouble, open, startAt, endAt }: Trace, byName: boolean): string | number {
  const size = (32 - Math.clz32(Math.min((endAt - startAt) / 16, 2 ** 31))) >> 1;
  if (!trouble) return open ? "open" : size;
  return `${size} ${outcomeOf(trouble)} ${byName ? `${errorOf(trouble)} ${pluginOf(trouble) ?? trouble.name}` : ""}`;
}

/**
 * The latest traces, and behind them older ones on shelves by likeness. Room is made on the fullest shelf, so a flood
 * pushes out its own kind, whether that is healthy or failing, and the rare slow or failed turn stays.
 */
export class TraceStore {
  readonly traces = new Map<string, Trace>();
  readonly #recent = new Shelf("recent");
  readonly #shelves = new Map<string | number, Shelf>();
  readonly #maxRecentWeight: number;
  readonly #maxShelvedWeight: number;
  #shelvedWeight = 0;
  #latest: Trace | undefined;

  constructor(maxSpans = DEFAULT_MAX_SPANS) {
    this.#maxRecentWeight = maxSpans * RECENT_SHARE;
    this.#maxShelvedWeight = maxSpans - this.#maxRecentWeight;
  }

  add(span: EndedSpan, kind: SpanKind): void {
    const recent = this.#recent;
    const latest = this.#latest;
    const trace = latest?.id === span.traceId && latest.shelf === recent ? latest : this.#bringForward(span.traceId);
    const weightBefore = trace.weight;
    trace.add(span, kind);
    recent.weight += trace.weight - weightBefore;
    while (recent.weight > this.#maxRecentWeight) this.#shelve(recent.oldest as Trace);
  }

  #bringForward(traceId: string): Trace {
    let trace = this.traces.get(traceId);
    if (!trace) {
      trace = new Trace(traceId);
      this.traces.set(traceId, trace);
    }
    if (trace.shelf !== this.#recent) {
      if (trace.shelf) this.#takeDown(trace);
      this.#recent.push(trace);
    }
    this.#latest = trace;
    return trace;
  }

  #shelve(trace: Trace): void {
    this.#recent.remove(trace);
    // Names can be junk without end, while sizes and outcomes are few.
    const shelf =
      this.#shelves.get(likeness(trace, true)) ?? this.#shelf(likeness(trace, this.#shelves.size < MAX_NAMED_SHELVES));
    shelf.push(trace);
    this.#shelvedWeight += trace.weight;
    while (this.#shelvedWeight > this.#maxShelvedWeight) this.#trimFullest();
  }

  #shelf(key: string | number): Shelf {
    const shelf = this.#shelves.get(key) ?? new Shelf(key);
    this.#shelves.set(key, shelf);
    return shelf;
  }

  #trimFullest(): void {
    let fullest: Shelf | undefined;
    for (const shelf of this.#shelves.values()) if (shelf.weight > (fullest?.weight ?? 0)) fullest = shelf;
    const targetWeight = (fullest?.weight ?? 0) * (1 - TRIM_SHARE);
    while (fullest?.oldest && fullest.weight > targetWeight) {
      this.traces.delete(fullest.oldest.id);
      this.#takeDown(fullest.oldest);
    }
  }

  #takeDown(trace: Trace): void {
    const shelf = trace.shelf as Shelf;
    shelf.remove(trace);
    this.#shelvedWeight -= trace.weight;
    if (!shelf.oldest) this.#shelves.delete(shelf.key);
  }
}
