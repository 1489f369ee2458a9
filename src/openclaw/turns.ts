import { isRecord, type Json, type TraceContext } from "../hooks/context.js";
import type { Identity, Observation } from "../hooks/observation.js";
import type { RunOutcome, SignalFields } from "../hooks/signals.js";
import { inboundTrace, isSpanId } from "../hooks/trace.js";
import type { AgentEvent } from "./gateway.js";
import { signal } from "./outbox.js";
import { Recent } from "./recent.js";
import { ticks } from "./ticks.js";

const REMEMBERED = 4096;
// The gateway announces a run's end, and only then sends its reply through the delivery hooks.
const QUIET_TICKS = ticks(750);
// A channel that is kept busy must not hold back the end of a run that shares its trace.
const MAX_WAIT_TICKS = ticks(90_000);

// Compaction calls the model under a run id of its own, whose start and end the gateway does not announce.
const COMPACTION = /:compaction:/;

/** Hooks whose decision ends a turn before any model is asked. */
const VERDICTS: Record<string, RunOutcome> = {
  "before_agent_run blocked": "blocked",
  "before_agent_run error": "blocked",
  "before_agent_run timeout": "blocked",
  "before_agent_reply claimed": "claimed",
};

// The hooks that name these need conversation access.
const IDENTITY = ["agentId", "trigger", "channel"] as const;

interface Run extends Partial<Pick<Identity, (typeof IDENTITY)[number]>> {
  trace?: TraceContext | undefined;
  verdict?: RunOutcome | undefined;
  reported?: boolean;
}

interface Ending {
  signal: Observation;
  quietTicks: number;
  waitedTicks: number;
}

/** `agent_end.success` and `run.completed` both call a turn a success when every model failed. This event does not. */
function outcomeOf({ phase, aborted, stopReason, timeoutPhase, livenessState }: Json): RunOutcome {
  if (stopReason === "timeout" || timeoutPhase) return "error";
  if (aborted === true) return "aborted";
  const failed = phase === "error" || stopReason === "error";
  return failed || livenessState === "blocked" || livenessState === "abandoned" ? "error" : "completed";
}

const belongsTo = (line: Observation, { runId, trace }: Observation) =>
  line.runId && runId ? line.runId === runId : trace !== undefined && line.trace?.traceId === trace.traceId;

/** Follows each turn: which trace it is in, and when and how it really ends. */
export class Turns {
  readonly #runs = new Recent<string, Run>(REMEMBERED);
  readonly #runOfSession = new Recent<string, string>(REMEMBERED);
  /** Traces of inbound messages for which no run has begun, each with the run id that a hook gave it, if any. */
  readonly #unanswered = new Recent<string, { runId: string | undefined }>(REMEMBERED);
  readonly #messageOfSession = new Recent<string, TraceContext>(REMEMBERED);
  /** For traces that a client began, the id of its span. */
  readonly #callers = new Recent<string, string>(REMEMBERED);
  readonly #ending = new Map<string, Ending>();

  constructor(
    readonly emit: (observation: Observation) => void,
    /** Whether any line for which `matches` holds is still being made. */
    readonly isBusy: (matches: (line: Observation) => boolean, runId: string | undefined) => boolean,
  ) {}

  /** Called as a dispatch begins. `scope` gives the gateway's active trace, if any. */
  begin(line: Observation, scope: () => TraceContext | undefined): void {
    const { runId, name } = line;
    // Only hooks from inside a run name its trace. The active scope may be that of a request to abort it.
    if (runId && line.trace) this.#enter(line, runId, line.trace);
    line.trace ??= (runId && this.#runs.get(runId)?.trace) || scope();
    if (name === "message_received" && line.trace) {
      this.#unanswered.set(line.trace.traceId, { runId });
      if (line.sessionKey) this.#messageOfSession.set(line.sessionKey, line.trace);
    }
    const message = runId && line.trace && this.#unanswered.get(line.trace.traceId);
    if (message) message.runId ??= runId;
    if (runId && COMPACTION.test(runId)) {
      this.#run(runId).trigger = "compaction";
      this.#ending.delete(runId);
      // With no outcome stated, the last model call decides.
      if (name === "model_call_ended") this.#endSoon(runId, signal("run_end", {}, line));
    }
  }

  /** Called as a dispatch ends. One that the turn had to wait for is part of the turn's time. */
  end(line: Observation, awaited: boolean): void {
    const verdict = line.outcome === "ok" ? undefined : VERDICTS[`${line.name} ${line.outcome}`];
    if (verdict && line.runId) this.#run(line.runId).verdict = verdict;
    for (const ending of this.#ending.values()) {
      if (!belongsTo(line, ending.signal)) continue;
      ending.quietTicks = 0;
      if (awaited) ending.signal.at = Date.now();
    }
  }

  /**
   * Called as each line leaves. The gateway's span ids are never exported, not even by its own OTel exporter, so the
   * trace's root is the sidecar's to make. The only real parent is a client's span.
   */
  anchor(line: Observation): void {
    line.root = true;
    const run = line.runId ? this.#runs.get(line.runId) : undefined;
    for (const key of IDENTITY) line[key] ??= run?.[key];
    if (line.trace) line.trace = { ...line.trace, parentSpanId: this.#callers.get(line.trace.traceId) };
  }

  onLifecycle(event: AgentEvent, scope: () => TraceContext | undefined): void {
    const { data } = event;
    const settled = data.executionSettled === true || data.fallbackExhaustedFailure === true || data.aborted === true;
    // Any other error may yet be followed by a retry.
    const over = data.phase === "end" || (data.phase === "error" && settled);
    if (!over && data.phase !== "start") return;
    const end = signal("run_end", { outcome: outcomeOf(data) }, event);
    if (!end.runId) return;
    // A turn that is aborted before its run begins is announced from the scope of the request to abort it.
    const message = data.aborted === true ? this.#unansweredIn(end.sessionKey) : undefined;
    const run = this.#enter(end, end.runId, this.#runs.get(end.runId)?.trace ?? message ?? scope());
    if (!over) {
      run.reported = false;
      this.#ending.delete(end.runId);
    } else if (!run.reported && this.#ending.get(end.runId)?.signal.fields.outcome !== "aborted") {
      end.trace = run.trace;
      end.fields.outcome = run.verdict ?? end.fields.outcome;
      this.#endSoon(end.runId, end);
    }
  }

  onRunStarted(event: Json): void {
    const line = signal("run_end", {}, event);
    if (line.runId) this.#enter(line, line.runId, line.trace);
  }

  /** Ends the turn of a message that a plugin, a command or a run already under way has taken. */
  onMessageProcessed(event: Json): void {
    const trace = inboundTrace(event);
    const message = trace && this.#unanswered.get(trace.traceId);
    if (!message) return;
    this.#unanswered.delete(trace.traceId);
    // No session key: by that, the sidecar could find and end a run that is still going.
    const end = signal("run_end", { outcome: event.outcome === "error" ? "error" : "claimed" }, { trace });
    // The sidecar counts only turns that have an id, and a message that failed is a user without an answer.
    if (event.outcome === "error") end.runId = message.runId ?? trace.traceId;
    this.#endSoon(trace.traceId, end);
  }

  onFailover(event: Json): void {
    const fields = { ...event, provider: event.fromProvider, model: event.fromModel };
    const failover = signal("model_failover", fields as SignalFields<"model_failover">, event);
    const runId = failover.sessionKey && this.#runOfSession.get(failover.sessionKey);
    // A model that is cooling down is passed over before the run begins, when the session still names the turn before.
    const runTrace = runId ? this.#runs.get(runId)?.trace : undefined;
    if (!runTrace || !failover.trace || runTrace.traceId === failover.trace.traceId) failover.runId ??= runId;
    this.emit(failover);
  }

  /** A request's trace has a parent only if its frame had a `traceparent`. */
  onRequest({ trace }: Json): void {
    if (isRecord(trace) && isSpanId(trace.parentSpanId)) this.#callers.set(String(trace.traceId), trace.parentSpanId);
  }

  tick(): void {
    for (const [key, ending] of this.#ending) {
      const busy = this.isBusy((line) => belongsTo(line, ending.signal), ending.signal.runId);
      ending.quietTicks = busy ? 0 : ending.quietTicks + 1;
      if (ending.quietTicks >= QUIET_TICKS || ++ending.waitedTicks > MAX_WAIT_TICKS) this.#report(key, ending);
    }
  }

  flush(): void {
    for (const [key, ending] of this.#ending) this.#report(key, ending);
  }

  #unansweredIn(sessionKey: string | undefined): TraceContext | undefined {
    const trace = sessionKey ? this.#messageOfSession.get(sessionKey) : undefined;
    return trace && this.#unanswered.has(trace.traceId) ? trace : undefined;
  }

  #run(runId: string): Run {
    const run = this.#runs.get(runId) ?? {};
    this.#runs.set(runId, run);
    return run;
  }

  #enter(line: Observation, runId: string, trace: TraceContext | undefined): Run {
    const run = this.#run(runId);
    for (const key of IDENTITY) run[key] ??= line[key];
    run.trace ??= trace && { traceId: trace.traceId, traceFlags: trace.traceFlags };
    if (line.sessionKey) this.#runOfSession.set(line.sessionKey, runId);
    if (trace) {
      this.#unanswered.delete(trace.traceId);
      this.#ending.delete(trace.traceId);
    }
    return run;
  }

  #endSoon(key: string, end: Observation): void {
    this.#ending.set(key, { signal: end, quietTicks: 0, waitedTicks: 0 });
  }

  #report(key: string, { signal: end }: Ending): void {
    this.#ending.delete(key);
    if (end.runId) this.#run(end.runId).reported = true;
    this.emit(end);
  }
}
