import type { ClientRequest, IncomingMessage } from "node:http";
import type { Readable, Writable } from "node:stream";
import { apiOfPath } from "../providers/index.js";
import { type Head, requestHeaders, responseHeaders, single } from "./forwarded-headers.js";
import { ModelCall } from "./model-call.js";
import { type Failure, failureOf } from "./outcome.js";
import { CALL_ID_HEADER, RUN_ID_HEADER, TRACE_ID_HEADER } from "./own-headers.js";
import type { Tap } from "./tap.js";
import type { Upstream } from "./upstream.js";

/** The parts of `node:http`'s request and response that relaying needs. */
export type Inbound = Readable & Head & { method?: string };
export type Outbound = Writable & { writeHead(status: number, headers: string[]): unknown };

/** Writing this sends the headers as they came. `flushHeaders` and an empty string would re-encode them as UTF-8. */
const NO_BYTES = Buffer.alloc(0);

export interface Route {
  upstream: Upstream;
  /** The part of the client's path that stands for the upstream's base, such as `/proxy/openai`. */
  prefix: string;
  /** The path at the upstream. */
  path: string;
  /** With its question mark, or empty. */
  query: string;
}

/** Answers in the shape whose message the providers' SDKs show. */
export function refuse(client: Outbound, status: number, type: string, message: string, headers: string[] = []): void {
  const body = JSON.stringify({ type: "error", error: { type, message: `hookscope: ${message}` } });
  client.writeHead(status, ["Content-Type", "application/json", "X-Content-Type-Options", "nosniff", ...headers]);
  client.end(body);
}

/** Carries one request to an upstream and its answer back: bytes unchanged, at once, at the slower side's pace. */
export class Relay {
  readonly #outgoing: ClientRequest;
  readonly #call?: ModelCall;
  #response?: IncomingMessage;
  readonly #arrived: Buffer[] = [];
  #turnEnd?: NodeJS.Immediate;
  #over = false;

  /** Throws, having sent nothing, if the request cannot be written as HTTP. */
  constructor(
    tap: Tap,
    private readonly route: Route,
    private readonly request: Inbound,
    private readonly client: Outbound,
  ) {
    const { upstream, path, query } = route;
    const { method = "GET", headers } = request;
    const outgoing = upstream.request(method, path, query, requestHeaders(request, upstream.host));
    const api = method === "POST" ? apiOfPath(path) : undefined;
    const call =
      api &&
      new ModelCall(tap, {
        api,
        path,
        destination: upstream,
        traceparent: single(headers, "traceparent"),
        runId: single(headers, RUN_ID_HEADER),
        contentEncoding: headers["content-encoding"],
      });
    this.#outgoing = outgoing;
    this.#call = call;

    outgoing.on("response", (response) => this.#relayResponse(response));
    outgoing.on("error", (error) => this.#upstreamFailed(error));
    // Node drops a connection that answers with a protocol switch, and says nothing else.
    outgoing.on("close", () => this.#response || this.#upstreamFailed({ code: "EPIPE" }));
    outgoing.on("drain", () => request.resume());
    request.on("data", (chunk: Buffer) => {
      if (!outgoing.destroyed && !outgoing.write(chunk)) request.pause();
      call?.requestChunk(chunk);
    });
    request.on("end", () => {
      outgoing.end();
      call?.start();
    });
    request.on("error", () => this.fail("aborted"));
    client.on("close", () => this.fail("aborted"));
  }

  /** Ends the exchange early, so that neither side can take it for complete. Does nothing once it is over. */
  fail(failure: Failure, cause: string = failure): void {
    if (this.#over) return;
    const { client, route } = this;
    const last = this.#takeArrived();
    this.#outgoing.destroy();
    this.#finish(failure);
    if (failure === "aborted") client.destroy();
    // Destroying at once would discard bytes that the client has yet to be sent.
    else if (this.#response) client.write(last ?? NO_BYTES, () => client.destroy());
    else if (failure === "terminated") {
      refuse(client, 503, "shutting_down", "the sidecar is stopping", this.#callHeaders());
    } else {
      const message = `upstream "${route.upstream.name}" at ${route.upstream.host} gave no answer (${cause})`;
      refuse(client, 502, "upstream_unreachable", message, this.#callHeaders());
    }
  }

  #upstreamFailed(error: Partial<NodeJS.ErrnoException>): void {
    const response = this.#response;
    // Hanging up on the rest of an upload takes nothing from an answer that is whole.
    if (this.#over || response?.complete) return;
    const fail = () => this.fail(failureOf(error, response !== undefined), error.code);
    if (response || this.request.readableEnded) fail();
    else {
      // The model's name may be yet to come, and many clients read no answer until they have sent everything.
      this.#outgoing.destroy();
      this.request.once("end", fail).resume();
    }
  }

  #relayResponse(response: IncomingMessage): void {
    const { client } = this;
    const call = this.#call;
    const { statusCode: status = 0, headers } = response;
    response.on("error", (error) => this.fail(failureOf(error, true)));
    if (status < 200 || status > 599) {
      this.fail("connection_closed", `status ${status}`);
      return;
    }
    call?.respond({
      status,
      header: (name) => single(headers, name),
      headerNames: () => Object.keys(headers),
      contentEncoding: headers["content-encoding"],
    });
    const returned = responseHeaders(response);
    if (headers.location) this.#translateLocation(returned);
    returned.push(...this.#callHeaders());
    client.writeHead(status, returned);
    this.#response = response;

    // Headers ride with the first bytes if those are here already, and go alone if the model is still thinking.
    this.#turnEnd = setImmediate(this.#sendArrived);
    client.on("drain", () => response.resume());
    response.on("data", (chunk: Buffer) => {
      this.#arrived.push(chunk);
      this.#turnEnd ??= setImmediate(this.#sendArrived);
    });
    response.on("end", () => {
      if (this.#over) return;
      client.end(this.#takeArrived());
      // An upstream that answers early, with a 413 say, will not read the rest.
      if (!this.request.readableEnded) this.#outgoing.destroy();
      this.#finish();
    });
  }

  /** Chunks that arrive in one turn of the event loop leave as one: most of a chunk's cost is the same at any size. */
  readonly #sendArrived = (): void => {
    if (this.#over) return;
    if (!this.client.write(this.#takeArrived() ?? NO_BYTES)) this.#response?.pause();
  };

  #takeArrived(): Buffer | undefined {
    clearImmediate(this.#turnEnd);
    this.#turnEnd = undefined;
    const chunks = this.#arrived.splice(0);
    const bytes = chunks.length > 1 ? Buffer.concat(chunks) : chunks[0];
    if (bytes) this.#call?.responseChunk(bytes);
    return bytes;
  }

  /** We follow no redirect, but the client may. */
  #translateLocation(headers: string[]): void {
    const { upstream, prefix, path } = this.route;
    const at = headers.findIndex((name, index) => index % 2 === 0 && name.toLowerCase() === "location") + 1;
    if (at > 0) headers[at] = upstream.locationFor(headers[at] as string, path, prefix);
  }

  #finish(failure?: Failure): void {
    this.#over = true;
    this.request.resume();
    this.#call?.end(failure);
  }

  #callHeaders(): string[] {
    return this.#call ? [CALL_ID_HEADER, this.#call.callId, TRACE_ID_HEADER, this.#call.traceId] : [];
  }
}
