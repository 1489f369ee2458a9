import type { Identity, Observation } from "../hooks/observation.js";
import type { RunOutcome } from "../hooks/signals.js";
import { Attempt } from "./attempt.js";
import { outcomeOfCall } from "./model-metrics.js";
import type { Span } from "./spans.js";

const MAX_LINKS = 8;

/** `agent_end` fires for each attempt, so a run is over only when no retry follows. */
export const QUIET_MS = 5000;
/** A gateway that sends end signals backs off for longer than that between retries. */
const RETRY_QUIET_MS = 60_000;
export const RUN_IDLE_MS = 5 * 60_000;

/** One agent run: every attempt of one turn. */
export class Run implements Identity {
  runId: string | undefined;
  sessionId: string | undefined;
  agentId: string | undefined;
  jobId: string | undefined;
  trigger: string | undefined;
  channel: string | undefined;
  sessionKey: string | undefined;
  /** The time of its latest event, by the sender's clock, and when we received that event, by ours. */
  lastAt: number;
  touchedMs = 0;
  /** Dispatches in progress in our own runtime. */
  dispatching = 0;
  /** Model and tool calls of this attempt that have not ended. */
  awaiting = 0;
  /** It has reached something that usually ends a run. */
  settled = false;
  ended = false;
  signalledEnd = false;
  outcome: RunOutcome = "completed";
  attempt = new Attempt();
  #links: string[] | undefined;

  /** `signalsEnd`: its gateway will say when it is over. */
  constructor(
    readonly span: Span,
    readonly signalsEnd: boolean,
  ) {
    this.lastAt = span.startAt;
  }

  identify(observation: Observation): void {
    this.runId ??= observation.runId;
    this.sessionId ??= observation.sessionId;
    this.agentId ??= observation.agentId;
    this.jobId ??= observation.jobId;
    this.trigger ??= observation.trigger;
    this.channel ??= observation.channel;
  }

  /** Links a second trace that the run's events name. False if that is nothing new. */
  link({ trace }: Observation): boolean {
    if (!trace || trace.traceId === this.span.traceId || this.ended) return false;
    this.#links ??= [];
    if (this.#links.length >= MAX_LINKS || this.#links.includes(trace.traceId)) return false;
    this.#links.push(trace.traceId);
    this.span.link(trace);
    return true;
  }

  /** Follows the outcome. `agent_end.success` is believed only when false: it is true after every model failed. */
  note({ name, fields, outcome }: Observation): void {
    if (name === "model_call_ended") {
      this.outcome = outcomeOfCall(fields);
    } else if (name === "llm_input" || name === "model_call_started") {
      this.settled = false;
    } else if (name === "llm_output" && fields.stopReason) {
      this.outcome = fields.stopReason === "error" || fields.stopReason === "aborted" ? fields.stopReason : "completed";
    } else if (name === "agent_end") {
      this.#settle(fields.success === false && this.outcome === "completed" ? "error" : this.outcome);
    } else if (name === "before_agent_run" && outcome !== "ok") {
      this.#settle("blocked");
    } else if (outcome === "claimed") {
      this.#settle("claimed");
    } else if (fields.kind === "final" || name === "subagent_ended") {
      this.#settle(this.outcome);
    }
  }

  isOver(nowMs: number): boolean {
    if (this.dispatching > 0 || this.awaiting > 0) return false;
    const quietMs = this.signalsEnd && this.outcome === "error" ? RETRY_QUIET_MS : QUIET_MS;
    return nowMs - this.touchedMs >= (this.settled ? quietMs : RUN_IDLE_MS);
  }

  callEnded(): void {
    if (this.awaiting > 0) this.awaiting--;
  }

  #settle(outcome: RunOutcome): void {
    this.settled = true;
    this.outcome = outcome;
    this.awaiting = 0;
  }
}
