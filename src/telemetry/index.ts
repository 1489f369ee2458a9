import type { TracerProvider } from "@opentelemetry/api";
import { Registry } from "prom-client";
import type { Json, TraceContext } from "../hooks/context.js";
import { type Observation, observe } from "../hooks/observation.js";
import { type Observer, type Traced, unobserved } from "../hooks/observer.js";
import type { SignalFields, SignalName } from "../hooks/signals.js";
import { LiveDispatch } from "./live-dispatch.js";
import { type AnyRegistry, scrape } from "./metrics/exposition.js";
import { type Metrics, metricsIn } from "./metrics/index.js";
import type { Series } from "./metrics/series.js";
import { type Opened, Recorder } from "./recorder.js";
import { type EndedSpan, Spans } from "./spans.js";

const SWEEP_INTERVAL_MS = 500;
const MAX_CLOCK_DRIFT_MS = 20;

export interface TelemetryOptions {
  /** Default: whichever provider is registered globally at the time of each span. */
  tracerProvider?: TracerProvider;
  /** Default: a new prom-client registry, never the global one. */
  registry?: AnyRegistry;
  /** `all` gives every handler a span, not only those that decided, failed or took 1 ms or more. */
  handlerSpans?: "notable" | "all";
}

/** Spans and metrics for a runtime or a sidecar. A fault in here, or in an SDK, is counted and goes no further. */
export class Telemetry implements Observer {
  readonly registry: AnyRegistry;
  readonly metrics: Metrics;
  readonly #recorder: Recorder;
  readonly #dispatching: Series;
  #timer: NodeJS.Timeout | undefined;
  #epochMs = performance.timeOrigin;

  constructor({ tracerProvider, registry = new Registry(), handlerSpans }: TelemetryOptions) {
    this.registry = registry;
    this.metrics = metricsIn(registry);
    this.#dispatching = this.metrics.inFlight.at("dispatch");
    this.#recorder = new Recorder(new Spans(tracerProvider), this.metrics, handlerSpans === "all");
  }

  begin(hook: string, event: Json, ctx: Json, callDepth: number, startedMs: number, parent?: Traced): Traced {
    try {
      const nowMs = Date.now();
      const observation = observe(hook, event, ctx);
      observation.at = this.#wallTime(startedMs, nowMs);
      observation.callDepth = callDepth;
      const caller = parent instanceof LiveDispatch && parent.close === this.#close ? parent.opened : undefined;
      if (parent && !caller) observation.trace = parent;
      const opened = this.#recorder.open(observation, nowMs, false, caller);
      this.#dispatching.add();
      return new LiveDispatch(opened, this.#close);
    } catch {
      this.#fault();
      return unobserved.begin(hook, {}, {}, callDepth, startedMs, parent);
    }
  }

  signal<S extends SignalName>(signal: S, fields: SignalFields<S>, ctx: object = {}): void {
    this.#guard(() => {
      const nowMs = Date.now();
      const observation = observe(signal, fields, ctx as Json, true);
      observation.at = this.#wallTime(performance.now(), nowMs);
      this.#recorder.signal(observation, nowMs);
    });
  }

  /** Records dispatches and signals that happened elsewhere. */
  record(observations: readonly Observation[]): void {
    // OpenClaw names a run some hooks before it names the run's trace. Within a batch, that is known from the start.
    const traces = new Map<string | undefined, TraceContext>();
    for (const { runId, trace } of observations) if (runId && trace && !traces.has(runId)) traces.set(runId, trace);
    const nowMs = Date.now();
    for (const observation of observations) {
      this.#guard(() => {
        if (!observation.fields.callId) observation.trace ??= traces.get(observation.runId);
        if (observation.isSignal) this.#recorder.signal(observation, nowMs);
        else this.#recorder.close(this.#recorder.open(observation, nowMs, true), nowMs);
      });
    }
  }

  /** Calls `listener` with each of our spans as it ends, sampled or not. Returns the function that stops this. */
  onSpan(listener: (span: EndedSpan) => void): () => void {
    const { listeners } = this.#recorder.spans;
    listeners.add(listener);
    return () => listeners.delete(listener);
  }

  /** The registry in Prometheus text format, or in OpenMetrics, which has the exemplars. */
  scrape({ openMetrics = false } = {}): Promise<{ contentType: string; body: string }> {
    return scrape(this.registry, openMetrics);
  }

  /** Ends every open run and call now. Do this before shutting an SDK down; recording may go on afterwards. */
  flush(): void {
    this.#guard(() => this.#recorder.sweep());
  }

  readonly #close = (opened: Opened): void => {
    this.#dispatching.add(-1);
    const { at, durationMs = 0 } = opened.observation;
    try {
      this.#recorder.close(opened, at + durationMs);
    } catch {
      this.#fault();
    }
    this.#watch();
  };

  #guard(record: () => void): void {
    try {
      record();
    } catch {
      this.#fault();
    }
    this.#watch();
  }

  #fault(): void {
    this.metrics.dropped.at("observation", "internal_error").add();
  }

  #watch(): void {
    if (this.#timer || !this.#recorder.waiting) return;
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      this.#guard(() => this.#recorder.sweep(Date.now()));
    }, SWEEP_INTERVAL_MS).unref();
  }

  // The monotonic clock is finer than the wall clock, but stands still while a machine sleeps.
  #wallTime(monotonicMs: number, nowMs: number): number {
    if (Math.abs(this.#epochMs + monotonicMs - nowMs) > MAX_CLOCK_DRIFT_MS) this.#epochMs = nowMs - performance.now();
    return this.#epochMs + monotonicMs;
  }
}

export const createTelemetry = (options: TelemetryOptions = {}): Telemetry => new Telemetry(options);
