import type { Json } from "../hooks/context.js";
import type { Deadlines, Waiter } from "./deadlines.js";
import { HandlerTimeout } from "./failure.js";
import type { Handler } from "./registry.js";

export const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as PromiseLike<unknown> | undefined)?.then === "function";

/** One call of one handler. Whatever the handler does ends up in `state` and `value`; nothing here throws. */
export class Call implements Waiter {
  state: "pending" | "returned" | "error" | "timeout" = "pending";
  /** The result, or what was thrown. */
  value: unknown;
  endedMs = 0;
  /** When it gave back a promise, if it did. */
  promisedMs: number | undefined;
  position = 0;
  timer: NodeJS.Timeout | undefined;
  #timeoutMs = 0;
  #deadlines: Deadlines | undefined;
  #onEnd: ((call: Call) => void) | undefined;

  constructor(
    readonly handler: Handler,
    readonly startedMs = performance.now(),
  ) {}

  /** Leaves the call pending if the handler returns one. */
  start(event: Json, ctx: Json): void {
    const { run } = this.handler;
    try {
      const returned = run(event, ctx);
      if (isThenable(returned)) {
        Promise.resolve(returned).then(
          (value) => this.end("returned", value),
          (error) => this.end("error", error),
        );
      } else {
        this.end("returned", returned);
      }
    } catch (error) {
      this.end("error", error);
    }
  }

  /** Waits for a pending call. The budget starts here, once the handler's synchronous part has returned. */
  wait(deadlines: Deadlines, timeoutMs: number, onEnd: (call: Call) => void): void {
    this.promisedMs = performance.now();
    this.#timeoutMs = timeoutMs;
    this.#deadlines = deadlines;
    this.#onEnd = onEnd;
    deadlines.add(this);
  }

  /** When it last gave the thread back, unless that left a result or a failure to deal with. */
  get leftIdleMs(): number | undefined {
    if (this.state === "pending") return this.promisedMs;
    return this.state === "returned" && this.value === undefined ? this.endedMs : undefined;
  }

  get dueMs(): number {
    return (this.promisedMs ?? this.startedMs) + this.#timeoutMs;
  }

  expire(): void {
    this.end("timeout", new HandlerTimeout(this.#timeoutMs));
  }

  /** Turns a returned call into a failed one, for a result that cannot be read or merged. */
  fail(error: unknown): void {
    this.state = "error";
    this.value = error;
  }

  /** The first ending counts: a late value or rejection is discarded. */
  end(state: "returned" | "error" | "timeout", value: unknown): void {
    if (this.state !== "pending") return;
    this.state = state;
    this.value = value;
    this.endedMs = performance.now();
    const onEnd = this.#onEnd;
    this.#deadlines?.remove(this);
    // A plugin may keep a hung promise for ever, and with it this call. The dispatch must not stay with it.
    this.#onEnd = this.timer = undefined;
    onEnd?.(this);
  }
}
