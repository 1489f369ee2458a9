import type { Json } from "../hooks/context.js";
import { type Observation, observe } from "../hooks/observation.js";
import { decidingCall } from "../hooks/outcome.js";
import type { SignalFields } from "../hooks/signals.js";
import { timeOf } from "./gateway.js";
import { signal } from "./outbox.js";
import type { Place, Sequence } from "./sequence.js";
import { ticks } from "./ticks.js";

const MAX_FOLLOWED = 4096;
// OpenClaw waits at most ten minutes for a person.
const ANSWER_TICKS = ticks(11 * 60_000);
const BUS_TICKS = ticks(1000);

type Resolution = NonNullable<SignalFields<"approval">["resolution"]>;

/** One tool call's `before_tool_call`. */
interface Gate {
  place: Place;
  /** Set once its handlers have ended with a request for approval. */
  asked?: Observation;
  answer?: { resolution: Resolution; at: number };
  ticksLeft: number;
}

/** The bus does not tell `allow-always` from `allow-once`, nor a timeout that has a `timeoutReason` from a denial. */
function resolutionOf({ type, deniedReason, errorCategory, terminalReason }: Json): Resolution {
  if (type === "tool.execution.blocked" && deniedReason === "plugin-approval") return "deny";
  if (type !== "tool.execution.error" || errorCategory === "tool_preparation") return "allow";
  return terminalReason === "timed_out" ? "timeout" : "cancelled";
}

const keyOf = ({ runId, fields }: Observation) => `${runId} ${fields.toolCallId}`;

/**
 * Makes the wait for a person part of `before_tool_call`, as it is in our own runtime. OpenClaw asks only after that
 * dispatch, so the wait would count as the tool's time and a refusal as its failure. The answer is read from what the
 * diagnostics bus next says of the tool call.
 */
export class Approvals {
  readonly #gates = new Map<string, Gate>();

  constructor(
    readonly sequence: Sequence,
    readonly busIsOn: () => boolean,
  ) {}

  /** The place for a dispatch of `before_tool_call` or `after_tool_call` that is just beginning. */
  reserve(line: Observation): Place {
    const key = keyOf(line);
    const earlier = this.#gates.get(key);
    if (line.name === "after_tool_call") {
      if (earlier?.asked) {
        // The bus is a turn of the event loop behind, and the gate's line must still arrive before this one.
        earlier.place();
        earlier.place = this.sequence.reserve();
        earlier.ticksLeft = BUS_TICKS;
      }
      return this.sequence.reserve();
    }
    // Handlers are called only once a trusted policy's request has been granted.
    if (earlier) this.#answer(key, earlier, "allow", line.at);

    const place = this.sequence.reserve();
    if (!line.fields.toolCallId || this.#gates.size >= MAX_FOLLOWED || !this.busIsOn()) return place;
    const gate: Gate = { place, ticksLeft: ANSWER_TICKS };
    this.#gates.set(key, gate);
    return (complete) => {
      if (complete?.outcome === "approval") gate.asked = complete;
      else place(complete);
      if (!gate.asked || gate.answer) this.#report(key, gate);
    };
  }

  onBusEvent(event: Json): void {
    if (this.#gates.size === 0) return;
    const key = keyOf(observe("before_tool_call", event, {}));
    const gate = this.#gates.get(key);
    if (gate) this.#answer(key, gate, resolutionOf(event), timeOf(event));
  }

  tick(): void {
    for (const [key, gate] of this.#gates) if (gate.asked && --gate.ticksLeft < 0) this.#report(key, gate);
  }

  flush(): void {
    for (const [key, gate] of this.#gates) this.#report(key, gate);
  }

  #answer(key: string, gate: Gate, resolution: Resolution, at: number): void {
    gate.answer ??= { resolution, at };
    if (gate.asked) this.#report(key, gate);
  }

  #report(key: string, gate: Gate): void {
    const { asked, answer, place } = gate;
    if (this.#gates.get(key) === gate) this.#gates.delete(key);
    if (!asked) return;
    if (answer) {
      const { resolution, at } = answer;
      const handlersMs = asked.durationMs ?? 0;
      const durationMs = Math.max(0, at - asked.at - handlersMs);
      asked.durationMs = handlersMs + durationMs;
      if (resolution !== "allow") asked.outcome = "blocked";
      const { toolName } = asked.fields;
      const fields = { plugin: decidingCall(asked.handlers)?.plugin, toolName, resolution, durationMs };
      this.sequence.add({ ...signal("approval", fields, asked), at });
    }
    place(asked);
  }
}
