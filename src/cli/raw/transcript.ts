import { asNumber, asString, type Call } from "../../capture/call.js";
import type { Fields } from "../../capture/entries.js";
import { type ContentEvent, isApi, type ProviderError, ResponseReader } from "../../providers/index.js";
import { plural } from "./format.js";

/** Over ten times the longest answer that a model gives today. */
const MAX_CONTENT_CHARS = 8 * 1024 * 1024;
const MAX_STALLS = 1000;
const BODY_SAMPLE_CHARS = 2000;
const STALL_CONTEXT_CHARS = 30;

export interface Answer {
  text: string;
  thinking: string;
  toolCalls: { id?: string; name?: string; arguments: string }[];
}

export interface Stall {
  /** When the silence began, counted from the call's first line. */
  atMs: number;
  durationMs: number;
  /** What the model had last said. */
  after: string;
}

/** A call and what the model said in it. The answer at the top level is the first choice. */
export interface ShownCall extends Call, Answer {
  otherChoices?: Answer[];
  responseModel?: string;
  finishReasons?: string[];
  error?: ProviderError;
  firstChunkMs?: number;
  stalls: Stall[];
  /** The start of a body that could not be decoded, or of a refusal in which no message was found. */
  body?: string;
  /** What a reader should know before trusting the rest. */
  notes: string[];
}

/** Decodes one call from its lines, as they come. */
export class Transcript {
  readonly #call: Call;
  readonly #stallMs: number;
  readonly #choices = new Map<number, Answer>();
  readonly #toolCalls = new Map<string, Answer["toolCalls"][number]>();
  readonly #stalls: Stall[] = [];
  #reader?: ResponseReader;
  #contentChars = 0;
  #lastSaid = "";
  #bodySample = "";
  #firstChunkTs?: number;
  #latestTs?: number;
  #deltasDiffer = false;

  constructor(call: Call, stallMs: number) {
    this.#call = call;
    this.#stallMs = stallMs;
    if (call.api !== undefined && isApi(call.api)) this.#reader = new ResponseReader(call.api, (e) => this.#add(e));
  }

  take(line: Fields): void {
    if (line.event === "call_start") return;
    this.#time(asNumber(line.ts), line.event === "chunk" || Boolean(line.delta));
    if (line.event === "chunk") {
      const data = asString(line.data) ?? "";
      this.#bodySample += data.slice(0, BODY_SAMPLE_CHARS - this.#bodySample.length);
      this.#reader?.write(data);
    } else if (line.event === "assistant_message_end") {
      this.#restate("text", asString(line.rawText));
      this.#restate("thinking", asString(line.rawThinking));
    } else if (line.event !== "call_end") {
      const type = line.event === "assistant_thinking_stream" ? "thinking" : "text";
      this.#add({ type, choice: 0, text: asString(line.delta) ?? "" });
    }
  }

  end(): ShownCall {
    const call = this.#call;
    const summary = this.#reader?.end(call.httpStatus);
    const undecoded = call.source === "hookscope" && call.bytes > 0 && (!summary || summary.unreadable !== undefined);
    const unexplained = summary?.error !== undefined && !summary.error.message && (call.httpStatus ?? 0) >= 400;
    const first = this.#answer(0);
    const others = [...this.#choices].filter(([choice]) => choice !== 0).sort(([a], [b]) => a - b);
    const timed = call.source === "hookscope" && call.api !== undefined && call.ts !== undefined;
    const notes = [
      ...(call.source === "openclaw" ? this.#openClawNotes() : ownNotes(call)),
      undecoded && "the body could not be decoded in full; --body prints it as it came",
      call.bytes > 0 && !call.uncaptured && summary?.truncated && "the body stops before the provider's last event",
      this.#contentChars > MAX_CONTENT_CHARS && `the content is cut at ${MAX_CONTENT_CHARS} characters; try --body`,
      this.#stalls.length === MAX_STALLS && `only the first ${MAX_STALLS} stalls are listed`,
    ];
    return {
      ...call,
      usage: call.usage ?? (summary?.usage && { ...summary.usage }),
      responseModel: summary?.model,
      finishReasons: summary?.finishReasons,
      error: summary?.error,
      firstChunkMs: timed && this.#firstChunkTs !== undefined ? this.#firstChunkTs - (call.ts ?? 0) : undefined,
      stalls: this.#stalls,
      ...first,
      otherChoices: others.length > 0 ? others.map(([, answer]) => answer) : undefined,
      body: undecoded || unexplained ? this.#bodySample : undefined,
      notes: notes.filter((note) => typeof note === "string"),
    };
  }

  /** A stall is a silence after the first chunk. The one before the call's end counts: a timeout looks like that. */
  #time(ts: number | undefined, isChunk: boolean): void {
    if (ts === undefined) return;
    const since = this.#latestTs;
    if (since !== undefined && ts - since >= this.#stallMs && this.#stalls.length < MAX_STALLS) {
      this.#stalls.push({ atMs: since - (this.#call.ts ?? since), durationMs: ts - since, after: this.#lastSaid });
    }
    if (isChunk) this.#firstChunkTs ??= ts;
    if (this.#firstChunkTs !== undefined) this.#latestTs = Math.max(since ?? ts, ts);
  }

  #add(event: ContentEvent): void {
    const whole = event.type === "tool_call" ? event.arguments : event.text;
    const room = MAX_CONTENT_CHARS - this.#contentChars;
    // A tool call takes room even with no arguments.
    this.#contentChars += whole.length || Number(event.type === "tool_call");
    if (room <= 0) return;
    const piece = whole.slice(0, room);
    this.#lastSaid = (this.#lastSaid + piece.slice(-STALL_CONTEXT_CHARS)).slice(-STALL_CONTEXT_CHARS);
    const answer = this.#answer(event.choice);
    if (event.type !== "tool_call") {
      answer[event.type] += piece;
      return;
    }
    const key = `${event.choice}:${event.index}`;
    let toolCall = this.#toolCalls.get(key);
    // Some compatible hosts give every parallel call the same index.
    const another = !event.restates && event.name && event.id && event.id !== (toolCall?.id ?? event.id);
    if (!toolCall || another) {
      toolCall = { id: event.id, name: event.name, arguments: "" };
      this.#toolCalls.set(key, toolCall);
      answer.toolCalls.push(toolCall);
    }
    // The id that a client must answer to is the last: OpenAI's tool search starts under another.
    toolCall.id = event.restates ? (event.id ?? toolCall.id) : (toolCall.id ?? event.id);
    toolCall.name ??= event.name;
    if (event.restates && whole !== "") {
      this.#contentChars -= toolCall.arguments.length;
      toolCall.arguments = piece;
    } else toolCall.arguments += piece;
  }

  /** OpenClaw's last line holds the whole text, and is right even when its deltas were written out of order. */
  #restate(type: "text" | "thinking", whole: string | undefined): void {
    const answer = this.#answer(0);
    if (!whole) return;
    // OpenClaw trims the whole text, but not the deltas.
    this.#deltasDiffer ||= answer[type] !== "" && answer[type].trim() !== whole.trim();
    answer[type] = whole;
  }

  #answer(choice: number): Answer {
    const answer = this.#choices.get(choice) ?? { text: "", thinking: "", toolCalls: [] };
    this.#choices.set(choice, answer);
    return answer;
  }

  #openClawNotes(): (string | false | undefined)[] {
    const incomplete = this.#call.outcome === "incomplete";
    return [
      incomplete && "no last line: the text is the deltas in file order, which OpenClaw does not always keep",
      !incomplete &&
        (this.#deltasDiffer || this.#call.reordered) &&
        "OpenClaw wrote this reply's lines out of order or in part; the text is from its last line, times are rough",
      "OpenClaw records no tool calls, usage or errors, so an empty reply may be a tool call or a failure",
    ];
  }
}

function ownNotes(call: Call): (string | false)[] {
  return [
    call.outcome === "incomplete" && "no call_end line: the call is still running, or the process stopped",
    call.missingLines !== undefined && `the capture lacks ${plural(call.missingLines, "line")} of this call`,
    call.uncaptured !== undefined && `the body was not captured in full (${call.uncaptured})`,
  ];
}
