import { LRUCache } from "lru-cache";
import { type Observation, reportedAt } from "../hooks/observation.js";
import type { RunOutcome } from "../hooks/signals.js";
import type { HookSpec } from "../hooks/spec.js";
import { OUTCOME, runAttributes } from "./attributes.js";
import type { Metrics } from "./metrics/index.js";
import { QUIET_MS, Run } from "./run.js";
import { activeParent, type Parent, type Span, type Spans } from "./spans.js";

export const MAX_OPEN_RUNS = 5000;
const MAX_REMEMBERED_RUNS = 10_000;
/** An event that names a run this long after its end begins a new run. */
const REMEMBER_MS = 60 * 60_000;

/** After a run's end signal, one of these is not late: the host is using the id again. */
const BEGINS_A_RUN = new Set([
  "before_agent_reply",
  "before_model_resolve",
  "agent_turn_prepare",
  "before_prompt_build",
]);
const OPENS_A_TURN = new Set(["inbound_claim", "message_received", "before_dispatch"]);

/** Gathers events into runs, so that a turn is one trace under one `invoke_agent` span. */
export class Runs {
  readonly #open = new Set<Run>();
  readonly #byId = new LRUCache<string, Run>({ max: MAX_REMEMBERED_RUNS });
  readonly #byTrace = new LRUCache<string, Run>({ max: MAX_REMEMBERED_RUNS });
  readonly #bySession = new LRUCache<string, Run>({ max: MAX_REMEMBERED_RUNS });

  constructor(
    readonly spans: Spans,
    readonly metrics: Metrics,
  ) {}

  get size(): number {
    return this.#open.size;
  }

  /** The observation's run: by its id, else by its trace, else its session's. Opens one for a new run id. */
  of(observation: Observation, spec: HookSpec | undefined, nowMs: number, caller?: Span): Run | undefined {
    // A run that fails before its first hook is known only by its end signal.
    const between = observation.isSignal ? observation.name !== "run_end" : spec?.phase === "between";
    let run = this.#find(observation, spec, nowMs);
    if (!run && !between && (observation.runId || (observation.root && OPENS_A_TURN.has(observation.name)))) {
      run = this.#start(observation, caller);
    }
    if (!run) return undefined;

    const { runId, sessionKey, trace } = observation;
    if (runId && !run.runId) this.#byId.set(runId, run);
    if (sessionKey && sessionKey !== run.sessionKey && !between && !run.ended && (runId || !run.runId)) {
      run.sessionKey = sessionKey;
      this.#bySession.set(sessionKey, run);
    }
    if (trace && run.link(observation) && !this.#byTrace.has(trace.traceId)) this.#byTrace.set(trace.traceId, run);
    run.identify(observation);
    if (!run.ended) run.touchedMs = nowMs;
    return run;
  }

  end(run: Run, outcome: RunOutcome = run.settled ? run.outcome : "incomplete"): void {
    if (!this.#open.delete(run)) return;
    run.ended = true;
    const { span, agentId = "" } = run;
    const { metrics } = this;
    metrics.inFlight.at("run").add(-1);
    // A message that never led to a run, such as a command, has a trace but is not counted.
    if (run.runId) {
      metrics.runs.at(agentId, run.trigger ?? "", outcome).add();
      if (outcome !== "incomplete")
        metrics.runDuration.at(agentId).observe((run.lastAt - span.startAt) / 1000, span.exemplar);
    }
    if (agentId) span.rename(`invoke_agent ${agentId}`);
    span.end(run.lastAt, { ...runAttributes(run), [OUTCOME]: outcome }, outcome === "error" ? "_OTHER" : undefined);
    span.keepIdsOnly();
  }

  /** Ends the runs that are over, or without a time, all of them. */
  sweep(nowMs?: number): void {
    for (const run of this.#open) if (nowMs === undefined || run.isOver(nowMs)) this.end(run);
  }

  #find(observation: Observation, spec: HookSpec | undefined, nowMs: number) {
    const { name, runId, trace, sessionKey, at, isSignal } = observation;
    const recent = (run: Run | undefined) =>
      run && (!run.ended || nowMs - run.touchedMs < REMEMBER_MS) ? run : undefined;
    const named = runId ? recent(this.#byId.get(runId)) : undefined;
    if (named) {
      const afterEnd = named.signalledAt !== undefined && reportedAt(observation) >= named.signalledAt;
      return afterEnd && BEGINS_A_RUN.has(name) ? undefined : named;
    }

    const ofSession = sessionKey ? this.#bySession.get(sessionKey) : undefined;
    // A subagent shares its parent's trace, and the session tells the two apart.
    const ofTrace =
      trace && recent(ofSession?.span.traceId === trace.traceId ? ofSession : this.#byTrace.get(trace.traceId));
    if (runId) return ofTrace && !ofTrace.runId && !ofTrace.ended ? ofTrace : undefined;
    if (ofTrace) return ofTrace;

    // An event with a trace of its own belongs there, and one that follows a finished turn begins the next.
    if (!ofSession || ofSession.ended || (trace && !isSignal) || spec?.phase === "between") return undefined;
    return ofSession.settled && (spec?.phase === "inbound" || at - ofSession.lastAt > QUIET_MS) ? undefined : ofSession;
  }

  #parentOf({ trace, root, requesterSessionKey }: Observation, caller: Span | undefined): Parent | undefined {
    const requester = requesterSessionKey ? this.#bySession.get(requesterSessionKey) : undefined;
    if (requester && !requester.ended) return requester.span;
    if (!trace) return caller ?? activeParent();
    const sharing = this.#byTrace.get(trace.traceId);
    if (root)
      return sharing?.span ?? { traceId: trace.traceId, spanId: trace.parentSpanId, traceFlags: trace.traceFlags };
    // Two runs under one span of the caller's are siblings. Otherwise a run in a running one's trace is its subagent.
    return sharing && !sharing.ended && sharing.span.parentSpanId !== trace.spanId ? sharing.span : trace;
  }

  #start(observation: Observation, caller: Span | undefined): Run {
    if (this.#open.size >= MAX_OPEN_RUNS) this.#evict();
    // An event that reports an end, such as a model call's, says how long before it the work began.
    const startAt = observation.at - (observation.fields.durationMs ?? 0);
    const span = this.spans.start("invoke_agent", startAt, this.#parentOf(observation, caller));
    const run = new Run(span, observation.root);
    this.#open.add(run);
    this.metrics.inFlight.at("run").add();
    if (!this.#byTrace.has(span.traceId)) this.#byTrace.set(span.traceId, run);
    return run;
  }

  #evict(): void {
    for (const oldest of this.#open) {
      if (!oldest.settled) this.metrics.dropped.at("run", "too_many_open").add();
      this.end(oldest);
      return;
    }
  }
}
