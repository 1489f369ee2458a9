import { MAX_HANDLERS_PER_LINE } from "../hooks/event-line.js";
import type { Observation } from "../hooks/observation.js";
import { decidingCall, errorTypeOf, type HandlerObservation, type HandlerOutcome, syncMsOf } from "../hooks/outcome.js";
import { Resumption } from "../hooks/resumption.js";
import type { HookSpec } from "../hooks/spec.js";

const rounded = (ms: number) => Math.round(ms * 1000) / 1000;

/** One call of another plugin's handler. */
export interface Call {
  plugin: string;
  startedMs: number;
  /** When it gave back a promise. No timer can interrupt a handler before that, or one that gives back none. */
  promisedMs?: number;
  budgetMs: number | undefined;
}

const dueMs = ({ startedMs, promisedMs = startedMs, budgetMs = Number.POSITIVE_INFINITY }: Call) =>
  promisedMs + budgetMs;

/** One of the gateway's dispatches, in progress. */
export class Dispatch {
  readonly startedMs = performance.now();
  ageTicks = 0;
  readonly #pending = new Set<Call>();
  readonly #handlers: HandlerObservation[] = [];
  #lastEndMs = this.startedMs;
  #ended = false;
  #resumption: Resumption | undefined;

  constructor(
    readonly observation: Observation,
    readonly spec: HookSpec,
    readonly onEnd: (dispatch: Dispatch) => void,
  ) {}

  get idle(): boolean {
    return this.#pending.size === 0;
  }

  get parallel(): boolean {
    return this.spec.kind === "observe" || this.spec.kind === "evaluate";
  }

  startCall(plugin: string, timeoutMs: number | undefined): Call {
    const startedMs = performance.now();
    // Where handlers take turns, the gateway calls the next before the last has settled only after a timeout.
    if (!this.parallel) this.#abandonCalls(startedMs);
    else if (this.idle) this.#resumption = new Resumption(startedMs);
    const call = { plugin, startedMs, budgetMs: timeoutMs ?? this.spec.timeoutMs };
    if (!this.#ended) this.#pending.add(call);
    return call;
  }

  endCall(call: Call, outcome: HandlerOutcome, thrown?: unknown): void {
    let endedMs = performance.now();
    if (this.parallel && call.promisedMs !== undefined) {
      endedMs -= this.#resumption?.heldUpMs(call.promisedMs) ?? 0;
      if (endedMs > dueMs(call)) {
        this.#record(call, "timeout", dueMs(call));
        return;
      }
    }
    this.#record(call, outcome, endedMs, outcome === "error" ? errorTypeOf(thrown) : undefined);
  }

  /** The gateway has stopped waiting, so a handler that is still running has timed out. */
  end(failed = false): void {
    const nowMs = performance.now();
    this.#abandonCalls(nowMs);
    // The gateway carries on with other work while observers run, and that is no part of their dispatch.
    this.#finish(this.parallel ? this.#lastEndMs : nowMs, failed);
  }

  /** Ends as of the last handler to finish, and says nothing of any that are still running. */
  endAtLastCall(): void {
    this.#pending.clear();
    this.#finish(this.#lastEndMs, false);
  }

  #abandonCalls(nowMs: number): void {
    for (const call of this.#pending)
      this.#record(call, "timeout", this.parallel ? Math.min(nowMs, dueMs(call)) : nowMs);
  }

  #record(call: Call, outcome: HandlerOutcome, endedMs: number, errorType?: string): void {
    if (!this.#pending.delete(call) || this.#handlers.length >= MAX_HANDLERS_PER_LINE) return;
    this.#lastEndMs = Math.max(this.#lastEndMs, endedMs);
    const [offsetMs, durationMs] = [rounded(call.startedMs - this.startedMs), rounded(endedMs - call.startedMs)];
    const syncMs = syncMsOf(this.spec.kind, rounded((call.promisedMs ?? endedMs) - call.startedMs));
    this.#handlers.push({ plugin: call.plugin, outcome, offsetMs, durationMs, syncMs, errorType });
  }

  #finish(endedMs: number, failed: boolean): void {
    if (this.#ended) return;
    this.#ended = true;
    const { observation } = this;
    const decided = decidingCall(this.#handlers, this.spec.closed)?.outcome ?? "ok";
    observation.outcome = failed && decided !== "timeout" ? "error" : decided;
    observation.handlers = this.#handlers;
    observation.durationMs = rounded(endedMs - this.startedMs);
    this.onEnd(this);
  }
}
