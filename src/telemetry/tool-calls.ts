import { LRUCache } from "lru-cache";
import type { Observation } from "../hooks/observation.js";
import { isFailure } from "../hooks/outcome.js";
import { OUTCOME, PLUGIN, RUN_ID, toolAttributes } from "./attributes.js";
import type { Metrics } from "./metrics/index.js";
import type { Run } from "./run.js";
import type { Parent, Spans } from "./spans.js";
import { MAX_UNFINISHED, UNFINISHED_MS, Unfinished } from "./unfinished.js";

interface ToolCall {
  observation: Observation;
  run: Run | undefined;
  parent: Parent;
  startAt: number;
  dueMs: number;
}

const keyOf = ({ runId, fields }: Observation) => `${runId} ${fields.toolCallId ?? fields.toolName}`;

/** Turns `before_tool_call` and `after_tool_call` into an `execute_tool` span and the tool metrics. */
export class ToolCalls {
  readonly #started: Unfinished<ToolCall>;
  /** Blocked or given up, so that an `after_tool_call`, which only some hosts then fire, adds nothing. */
  readonly #counted = new LRUCache<string, true>({ max: MAX_UNFINISHED });

  constructor(
    readonly spans: Spans,
    readonly metrics: Metrics,
  ) {
    this.#started = new Unfinished(metrics.inFlight.at("tool_call"), (call) => {
      call.run?.callEnded();
      this.#counted.set(keyOf(call.observation), true);
      this.#finish(call, "incomplete");
    });
  }

  get size(): number {
    return this.#started.size;
  }

  /** The gates have decided. Without a `toolCallId`, a start cannot be matched and only the end is recorded. */
  gated(observation: Observation, run: Run | undefined, parent: Parent, nowMs: number, decider?: string): void {
    const { at, durationMs = 0, outcome } = observation;
    const key = keyOf(observation);
    if (this.#started.overtaken(key, at)) return;
    const call = { observation, run, parent, startAt: at + durationMs, dueMs: nowMs + UNFINISHED_MS };
    if (outcome === "blocked" || isFailure(outcome)) {
      this.#counted.set(key, true);
      this.#finish(call, "blocked", undefined, decider);
      return;
    }
    if (observation.fields.toolCallId) {
      this.#started.add(key, call);
      if (run) run.awaiting++;
    }
    this.#counted.delete(key);
  }

  ended(observation: Observation, run: Run | undefined, parent: Parent): void {
    const { at, fields } = observation;
    const key = keyOf(observation);
    if (this.#counted.delete(key)) return;
    const start = this.#started.take(key);
    if (!start && fields.toolCallId) this.#started.endedEarly(key, at);
    start?.run?.callEnded();
    // A gateway's `durationMs` includes the gates. Where those were timed, their share is left out.
    const sinceGates = start && Math.max(0, at - start.startAt);
    const gatesMs = start?.observation.durationMs ?? 0;
    const stated = fields.durationMs;
    const durationMs =
      stated === undefined ? sinceGates : Math.max(stated - gatesMs, Math.min(stated, sinceGates ?? 0));
    const call = { observation, run, parent, startAt: at - (durationMs ?? 0), dueMs: 0 };
    this.#finish(call, fields.failed ? "error" : "completed", durationMs);
  }

  sweep(nowMs?: number): void {
    this.#started.sweep(nowMs);
  }

  #finish({ observation, parent, startAt }: ToolCall, outcome: string, durationMs?: number, blocker?: string): void {
    const { fields, runId } = observation;
    const tool = fields.toolName ?? "unknown";
    const span = this.spans.start(`execute_tool ${tool}`, startAt, parent);
    const attributes = toolAttributes(fields);
    attributes[OUTCOME] = outcome;
    attributes[PLUGIN] = blocker;
    attributes[RUN_ID] = runId;
    span.end(startAt + (durationMs ?? 0), attributes, outcome === "error" ? "_OTHER" : undefined);
    this.metrics.toolCalls.at(tool, outcome).add();
    if (durationMs !== undefined) this.metrics.toolDuration.at(tool).observe(durationMs / 1000, span.exemplar);
  }
}
