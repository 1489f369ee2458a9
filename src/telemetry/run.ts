import { type Identity, type Observation, reportedAt } from "../hooks/observation.js";
import { isFailure } from "../hooks/outcome.js";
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
  /** The time of its end signal. */
  signalledAt: number | undefined;
  attempt = new Attempt();
  #links: string[] | undefined;
  /** How its latest model call or gate ended, and whether its latest `agent_end` denied success. */
  #latest: RunOutcome = "completed";
  #failed = false;
  /** By the sender's clock, so that an event which arrives after a newer one undoes nothing. */
  #latestAt = 0;
  #settledAt = 0;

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

  /** `agent_end.success` is believed only when false: it is true after every model failed. */
  get outcome(): RunOutcome {
    return this.#failed && this.#latest === "completed" ? "error" : this.#latest;
  }

  /** Follows the outcome, and whether more is to come. */
  note(observation: Observation): void {
    const { name, fields, outcome, at } = observation;
    if (name === "model_call_ended") {
      this.#conclude(observation, outcomeOfCall(fields));
    } else if (name === "llm_input" || name === "model_call_started") {
      if (reportedAt(observation) >= this.#settledAt) this.settled = this.#failed = false;
    } else if (name === "llm_output" && fields.stopReason) {
      const { stopReason } = fields;
      this.#conclude(observation, stopReason === "error" || stopReason === "aborted" ? stopReason : "completed");
    } else if (name === "agent_end") {
      if (reportedAt(observation) >= this.#settledAt) this.#failed = fields.success === false;
      this.#settle(at);
    } else if (
      outcome === "claimed" ||
      (name === "before_agent_run" && (outcome === "blocked" || isFailure(outcome)))
    ) {
      this.#conclude(observation, outcome === "claimed" ? outcome : "blocked");
      this.#settle(at);
    } else if (fields.kind === "final" || name === "subagent_ended") {
      this.#settle(at);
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

  #conclude(observation: Observation, outcome: RunOutcome): void {
    if (reportedAt(observation) < this.#latestAt) return;
    this.#latest = outcome;
    this.#latestAt = observation.at;
  }

  #settle(at: number): void {
    this.settled = true;
    this.#settledAt = Math.max(this.#settledAt, at);
    this.awaiting = 0;
  }
}
