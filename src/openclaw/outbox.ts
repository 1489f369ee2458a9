import { createHmac, randomBytes, randomUUID } from "node:crypto";
import { toEventLine } from "../hooks/event-line.js";
import { type Observation, observe } from "../hooks/observation.js";
import type { SignalFields, SignalName } from "../hooks/signals.js";
import type { Logger } from "./gateway.js";
import type { Poster } from "./post.js";
import { ticks } from "./ticks.js";

export const MAX_BACKLOG_CHARS = 16 * 2 ** 20;
const MAX_BATCH_CHARS = 256 * 2 ** 10;
// A request costs the gateway more than all the lines of a turn.
const PAUSE_TICKS = ticks(1000);
const MAX_BACKOFF_TICKS = ticks(4000);
// These say that the batch itself is at fault, so sending it again would block all that follows.
const REFUSALS = [400, 413, 415, 422];

export type DropReason = "buffer_full" | "refused" | "too_late" | "internal_error" | "gateway_queue_full";

/** What a gateway process has yet to deliver. Plain data, so that a reloaded plugin can take it over. */
export interface Backlog {
  source: string;
  /** For session aliases. It never leaves the process, so a guessed phone number cannot be checked against one. */
  salt: string;
  seq: number;
  lines: string[];
  chars: number;
  /** Numbered and sent, perhaps received: it goes again, unchanged, until the sidecar has answered. */
  batch: { body: string; count: number } | undefined;
  dropped: Map<DropReason, number>;
}

export const newBacklog = (): Backlog => ({
  source: `openclaw-${randomUUID()}`,
  salt: randomBytes(16).toString("hex"),
  seq: 0,
  lines: [],
  chars: 0,
  batch: undefined,
  dropped: new Map(),
});

export function signal<S extends SignalName>(name: S, fields: SignalFields<S>, ctx: object = {}): Observation {
  return Object.assign(observe(name, fields, { ...ctx }, true), { at: Date.now() });
}

/** Delivers lines in order, one batch at a time, and holds a bounded backlog while the sidecar is away. */
export class Outbox {
  #sending: Promise<void> | undefined;
  #failures = 0;
  #restTicks = 0;
  #lastAlias = { key: "", alias: "" };

  constructor(
    readonly backlog: Backlog,
    readonly poster: Poster,
    readonly logger: Logger,
    /** Called when the sidecar answers after failures: it may be a new process that knows nothing of us. */
    readonly onReturn: () => void,
  ) {}

  add(observation: Observation): void {
    const { backlog } = this;
    const line = this.#serialize(observation);
    backlog.lines.push(line);
    backlog.chars += line.length;
    // A sixteenth at a time: taking lines off the front one by one would move the whole array for each.
    if (backlog.chars > MAX_BACKLOG_CHARS) this.drop("buffer_full", this.#takeOldest(MAX_BACKLOG_CHARS / 16).length);
  }

  drop(reason: DropReason, count = 1): void {
    this.backlog.dropped.set(reason, (this.backlog.dropped.get(reason) ?? 0) + count);
  }

  tick(): void {
    if (--this.#restTicks <= 0) this.#send();
  }

  /** Tries once more to deliver everything. What is left stays in the backlog. */
  async close(withinMs: number): Promise<void> {
    let late = false;
    const deadline = setTimeout(() => {
      late = true;
      this.poster.close();
    }, withinMs);
    await this.#sending;
    if (!late) await this.#send();
    clearTimeout(deadline);
    this.poster.close();
    const left = this.backlog.lines.length + (this.backlog.batch?.count ?? 0);
    if (left > 0) this.logger.warn(`hookscope: ${left} events are undelivered, and are lost if the gateway now exits`);
  }

  #send(): Promise<void> {
    this.#sending ??= this.#drain().finally(() => {
      this.#sending = undefined;
    });
    return this.#sending;
  }

  async #drain(): Promise<void> {
    const { backlog, poster } = this;
    while (backlog.batch || backlog.lines.length > 0 || backlog.dropped.size > 0) {
      backlog.batch ??= this.#nextBatch();
      this.#restTicks = PAUSE_TICKS;
      const answer = await poster.post(backlog.batch.body).catch((error: Error) => error);
      if (typeof answer !== "number") return this.#fail((answer as NodeJS.ErrnoException).code ?? answer.message);
      if (REFUSALS.includes(answer)) {
        this.drop("refused", backlog.batch.count);
        backlog.batch = undefined;
      }
      if (answer >= 300) return this.#fail(`HTTP ${answer}${answer === 401 ? "; check the setting `token`" : ""}`);
      backlog.batch = undefined;
      if (this.#failures === 0) continue;
      this.#failures = 0;
      this.logger.info(`hookscope: the sidecar at ${poster.url.origin} is taking events`);
      this.onReturn();
    }
  }

  #fail(cause: string): void {
    if (this.#failures === 0) {
      this.logger.warn(`hookscope: cannot deliver to ${this.poster.url.origin} (${cause}); buffering and retrying`);
    }
    this.#restTicks = Math.min(2 ** this.#failures++, MAX_BACKOFF_TICKS);
  }

  #nextBatch(): NonNullable<Backlog["batch"]> {
    const { backlog } = this;
    const lines = this.#takeOldest(MAX_BATCH_CHARS);
    let count = lines.length;
    for (const [reason, dropped] of backlog.dropped) {
      lines.push(this.#serialize(signal("dropped", { kind: "event", reason, count: dropped })));
      // If this batch is refused too, the losses that it reports must still be reported.
      count += dropped;
    }
    backlog.dropped.clear();
    const numbered = lines.map((line) => `{"source":"${backlog.source}","seq":${++backlog.seq},${line.slice(1)}\n`);
    return { body: numbered.join(""), count };
  }

  #takeOldest(chars: number): string[] {
    const { backlog } = this;
    const remainingChars = backlog.chars - chars;
    let count = 0;
    for (const line of backlog.lines) {
      if (backlog.chars <= remainingChars) break;
      backlog.chars -= line.length;
      count++;
    }
    return backlog.lines.splice(0, count);
  }

  #serialize(observation: Observation): string {
    return JSON.stringify(toEventLine(observation, this.#alias));
  }

  readonly #alias = (key: string): string => {
    if (key !== this.#lastAlias.key) {
      this.#lastAlias = { key, alias: createHmac("sha256", this.backlog.salt).update(key).digest("hex").slice(0, 24) };
    }
    return this.#lastAlias.alias;
  };
}
