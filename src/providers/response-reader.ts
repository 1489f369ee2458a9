import { createParser, type ParseError } from "eventsource-parser";
import { APIS, type Api } from "./apis.js";
import { readError } from "./errors.js";
import {
  asText,
  type Billing,
  type ContentEvent,
  type ProviderError,
  Reply,
  type Usage,
  type WireFormat,
} from "./format.js";
import { JsonSplitter } from "./json-splitter.js";

/** The most we hold of one stream event or JSON response. Events with generated images reach about 25 million. */
export const MAX_MESSAGE_CHARS = 32 * 1024 * 1024;

/** What a response came to. A member is absent when the response does not state it. */
export interface ResponseSummary {
  model?: string;
  usage?: Usage;
  /** In the provider's words, in choice order. */
  finishReasons?: string[];
  error?: ProviderError;
  /** A request id stated in the body. */
  requestId?: string;
  billing: Billing;
  /** The format's terminal event came. */
  finished: boolean;
  /** The body was readable and stopped before its terminal event. */
  truncated: boolean;
  /** Why some or all of the body could not be read. */
  unreadable?: "malformed" | "too_large";
}

/**
 * Reads a response body, streamed or whole, from its text cut anywhere. No input makes it throw.
 * Without `onContent` it skips the events and members that hold only content.
 */
export class ResponseReader {
  readonly #format: WireFormat;
  readonly #reply: Reply;
  #feed?: (text: string) => void;
  #splitter?: JsonSplitter;
  #strayJson?: JsonSplitter;
  /** The body, if it is one JSON object. */
  #whole?: object;
  #unreadable?: ResponseSummary["unreadable"];
  #readAny = false;
  #ending = false;

  constructor(api: Api, onContent?: (event: ContentEvent) => void) {
    this.#format = APIS[api].format;
    this.#reply = new Reply(onContent);
  }

  write(text: string): void {
    if (this.#unreadable === "too_large") return;
    if (this.#feed) this.#feed(text);
    else this.#begin(text.trimStart());
  }

  #begin(start: string): void {
    // The body says how it is framed. Content types do not: some hosts stream under none, or under JSON's.
    if (start === "") return;
    this.#feed = start[0] === "{" || start[0] === "[" ? this.#jsonFeed(start[0] === "[") : this.#eventFeed();
    this.#feed(start);
  }

  end(status = 200): ResponseSummary {
    this.#ending = true;
    // Some hosts leave out the blank line after their last event.
    this.write("\n\n");
    if (this.#splitter && !this.#readAny) this.#unreadable ??= "malformed";
    // Cerebras, Bedrock and FastAPI servers state a refusal at the top level, with no `error` member.
    if (status >= 400 && this.#whole) this.#reply.error ??= readError(this.#whole);
    const { model, usage, finishReasons, error, requestId, billing } = this.#reply;
    const finished = this.#reply.finished && !this.#splitter?.open;
    const unreadable = this.#unreadable;
    return {
      model,
      usage: Object.keys(usage).length > 0 ? usage : undefined,
      finishReasons: finishReasons.length > 0 ? finishReasons.filter(Boolean) : undefined,
      error,
      requestId,
      billing,
      finished,
      truncated: !finished && !error && (!unreadable || (unreadable === "malformed" && this.#readAny)),
      unreadable,
    };
  }

  #jsonFeed(isArray: boolean): (text: string) => void {
    const splitter = new JsonSplitter({
      keeps: (name) => this.#reply.onContent !== undefined || !this.#format.contentMembers.includes(name),
      onObject: (json) => {
        // A lone object is a whole response, unless its format says otherwise.
        if (this.#readAny || isArray) this.#readEvent(json);
        else this.#read(json, true);
      },
      maxChars: MAX_MESSAGE_CHARS,
    });
    this.#splitter = splitter;
    return (text) => {
      splitter.write(text);
      if (splitter.overflowed) this.#unreadable = "too_large";
    };
  }

  #eventFeed(): (text: string) => void {
    return createParser({
      maxBufferSize: MAX_MESSAGE_CHARS,
      onEvent: ({ event, data }) => {
        if (event === "error") this.#readErrorEvent(data);
        else if (data.startsWith("[DONE]")) {
          // Gateways also send this after other formats' events, where it proves nothing.
          this.#reply.finished ||= this.#format === APIS["openai-chat"].format;
        } else if (data !== "") this.#readEvent(data);
      },
      onError: (fault) => {
        if (fault.type === "max-buffer-size-exceeded") this.#unreadable = "too_large";
        else this.#readStrayLine(fault);
      },
    }).feed;
  }

  /** Some hosts leave SSE to report an error: llama.cpp with an `error:` line, and Gemini with bare JSON. */
  #readStrayLine({ field, value = "", line = "" }: ParseError): void {
    if (field === "error") this.#readErrorEvent(value);
    // Lines that are not SSE before any that is: an HTML error page, say.
    else if (!this.#readAny) this.#unreadable ??= "malformed";
    else {
      this.#strayJson ??= new JsonSplitter({
        keeps: (name) => name === "error",
        onObject: (json) => parseObject(json)?.error && this.#readErrorEvent(json),
        maxChars: MAX_MESSAGE_CHARS,
      });
      this.#strayJson.write(line);
    }
  }

  #readErrorEvent(data: string): void {
    const message = parseObject(data);
    this.#reply.error = readError(message?.error ?? message ?? data);
  }

  #readEvent(json: string): void {
    const reply = this.#reply;
    if (reply.onContent || reply.model === undefined || this.#format.notable.test(json)) this.#read(json, false);
  }

  #read(json: string, whole: boolean): void {
    const reply = this.#reply;
    try {
      const message = JSON.parse(json);
      if (message.error) reply.error = readError(message.error);
      else if (message.type === "error" || message.object === "error") reply.error ??= readError(message);
      if (whole) this.#whole = message;
      reply.requestId = asText(message.request_id) ?? reply.requestId;
      reply.finished ||= whole;
      this.#format.read(message as never, reply, whole);
      this.#readAny = true;
    } catch {
      // Half an event at the very end is a cut, which `truncated` reports.
      if (!this.#ending) this.#unreadable ??= "malformed";
    }
  }
}

function parseObject(json: string): { error?: unknown } | undefined {
  try {
    return JSON.parse(json) ?? undefined;
  } catch {
    return undefined;
  }
}
