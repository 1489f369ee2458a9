import { Readable, Writable } from "node:stream";
import type { Inbound, Outbound } from "./relay.js";

const STATUSES_WITHOUT_BODY = [204, 205, 304];

/** Presents a web `Request` as `node:http` would. */
export function inboundOf({ method, headers: given, body }: Request): Inbound {
  const headers = Object.fromEntries(given);
  if (body && !headers["content-length"]) headers["transfer-encoding"] = "chunked";
  return Object.assign(Readable.from(body ?? [], { objectMode: false }), {
    method,
    headers,
    rawHeaders: [...given].flat(),
  });
}

/** Takes what would be written to a `node:http` response and offers it as a web `Response`. */
export class WebOutbound extends Writable implements Outbound {
  readonly response: Promise<Response>;
  #respond!: (response: Response) => void;
  #body?: ReadableStreamDefaultController<Uint8Array>;
  #awaitingRead?: () => void;

  constructor(signal: AbortSignal) {
    super();
    this.response = new Promise((resolve) => {
      this.#respond = resolve;
    });
    if (signal.aborted) this.destroy();
    // The server cancels the body of a client that left. Failing it first would put a stack in the server's log.
    else signal.addEventListener("abort", () => setImmediate(() => this.destroy()), { once: true });
  }

  writeHead(status: number, list: string[]): void {
    const headers = new Headers();
    for (let at = 0; at < list.length; at += 2) headers.append(list[at] as string, list[at + 1] as string);
    // Without this, Hono's Node server reads ahead to find a length, and sends a body that fails early as a whole one.
    if (!headers.has("content-length")) headers.set("transfer-encoding", "chunked");
    this.#respond(new Response(STATUSES_WITHOUT_BODY.includes(status) ? null : this.#openBody(), { status, headers }));
  }

  override _write(chunk: Buffer, _encoding: string, written: () => void): void {
    if (chunk.length > 0) this.#body?.enqueue(chunk);
    if ((this.#body?.desiredSize ?? 0) < 0) this.#awaitingRead = written;
    // The server gets a turn to send what it has read before a failure can follow.
    else setImmediate(written);
  }

  override _final(done: () => void): void {
    this.#body?.close();
    this.#body = undefined;
    done();
  }

  override _destroy(_error: Error | null, done: () => void): void {
    this.#body?.error(new Error("hookscope: the response was cut short"));
    // For a client that left before any answer: nginx's code for that.
    this.#respond(new Response(null, { status: 499 }));
    done();
  }

  #openBody(): ReadableStream<Uint8Array> {
    return new ReadableStream(
      {
        start: (controller) => {
          this.#body = controller;
        },
        pull: () => {
          const written = this.#awaitingRead;
          this.#awaitingRead = undefined;
          written?.();
        },
        cancel: () => {
          this.#body = undefined;
          this.destroy();
        },
      },
      { highWaterMark: 0 },
    );
  }
}
