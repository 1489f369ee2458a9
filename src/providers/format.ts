/** Token counts as the GenAI conventions define them. An absent count was not stated; it is never zero by default. */
export interface Usage {
  /** Includes `cacheRead` and `cacheWrite`. */
  input?: number;
  /** Includes `reasoning`. */
  output?: number;
  cacheRead?: number;
  cacheWrite?: number;
  reasoning?: number;
}

/**
 * A piece of what the model said. `choice` tells alternative answers apart. A tool call arrives in pieces that share
 * `choice` and `index`: `id` and `name` come at least once, and the `arguments` join to its JSON text, unless a piece
 * `restates` them all.
 */
export type ContentEvent =
  | { type: "text" | "thinking"; choice: number; text: string }
  | {
      type: "tool_call";
      choice: number;
      index: number;
      id?: string;
      name?: string;
      arguments: string;
      restates?: boolean;
    };

/** A tool call, or a piece of one, as a format finds it. */
interface StatedCall {
  index?: number;
  id?: unknown;
  name?: unknown;
  input?: unknown;
  restates?: boolean;
}

/** An error as a provider states it. The message is free text, so it is for capture and terminals only. */
export interface ProviderError {
  code?: string;
  /** The HTTP status the provider gives this error, also when it arrives inside a 200 stream. */
  status?: number;
  message?: string;
}

/** What changes a call's price besides its `Usage`. */
export interface Billing {
  /** Counts under the price library's names, such as `web_searches`. */
  units: Record<string, number>;
  serviceTier?: string;
  /** What the provider says it charged. */
  costUsd?: number;
}

/** One provider's way of answering. */
export interface WireFormat<Message = never> {
  /** Matches every stream event that could state usage, a further choice, an ending or an error. The rest need no parsing. */
  notable: RegExp;
  /** Top-level members that can be large and hold only content. */
  contentMembers: readonly string[];
  /** Reads a whole response or one stream event. It may throw on a shape the provider never sends. */
  read(message: Message, reply: Reply, whole: boolean): void;
}

/** OpenAI allows 128 choices, the most of any provider. */
const MAX_CHOICES = 128;
/** Room for the longest model names, which are Bedrock ARNs and Vertex resource paths. */
const MAX_MODEL_CHARS = 256;
const WORD = /^[\w.-]{1,64}$/;

export function isCount(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

export function asText(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

export function asModel(value: unknown): string | undefined {
  return typeof value === "string" && value.length <= MAX_MODEL_CHARS ? asText(value) : undefined;
}

/** Adds the counts that were stated; undefined when none was. */
export function sum(...counts: (number | undefined)[]): number | undefined {
  let total: number | undefined;
  for (const count of counts) if (count !== undefined) total = (total ?? 0) + count;
  return total;
}

/** Streams repeat running totals, so a count replaces the earlier one and is never added to it. */
export function restate<Key extends string>(counts: { [K in Key]?: number }, stated: { [K in Key]?: unknown }): void {
  for (const key in stated) {
    const value = stated[key];
    if (isCount(value)) counts[key] = value;
  }
}

/** What one response has said so far. Formats write to it; every value is checked here, since none can be trusted. */
export class Reply {
  model?: string;
  error?: ProviderError;
  requestId?: string;
  /** Whether the format's terminal event has come. */
  finished = false;
  readonly usage: Usage = {};
  /** Counts that a format states separately and that add up to one of `usage`. */
  readonly parts: Record<string, number | undefined> = {};
  readonly billing: Billing = { units: {} };
  readonly finishReasons: string[] = [];
  #unnumberedCalls = 0;
  /** Whether each choice has ended, up to the highest that was seen. */
  readonly #choicesEnded: boolean[] = [];

  constructor(readonly onContent?: (event: ContentEvent) => void) {}

  describe(model: unknown, serviceTier?: unknown): void {
    this.model = asModel(model) ?? this.model;
    this.billing.serviceTier = asText(serviceTier) ?? this.billing.serviceTier;
  }

  finishReason(reason: unknown, choice = 0): void {
    if (typeof reason !== "string" || !WORD.test(reason)) return;
    if (isCount(choice) && choice < MAX_CHOICES) this.finishReasons[choice] = reason;
  }

  /** For a format whose choices end one by one: a stream is finished while none is still going. */
  progress(choice: number, finishReason: unknown, whole: boolean): void {
    if (choice >= MAX_CHOICES) return;
    this.finishReason(finishReason, choice);
    const ended = this.#choicesEnded;
    while (ended.length <= choice) ended.push(false);
    if (finishReason) ended[choice] = true;
    this.finished = whole || ended.every(Boolean);
  }

  say(type: "text" | "thinking", text: unknown, choice = 0): void {
    if (typeof text === "string" && text !== "") this.onContent?.({ type, choice, text });
  }

  /** Without an `index`, a name starts the next call and any other piece continues the last. */
  toolCall(call: StatedCall, choice = 0): void {
    if (!isCount(call.index) && call.name) this.#unnumberedCalls++;
    this.onContent?.({
      type: "tool_call",
      choice,
      index: isCount(call.index) ? call.index : Math.max(0, this.#unnumberedCalls - 1),
      id: asText(call.id),
      name: asText(call.name),
      arguments: typeof call.input === "string" ? call.input : call.input == null ? "" : JSON.stringify(call.input),
      restates: call.restates,
    });
  }
}
