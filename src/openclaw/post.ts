import * as http from "node:http";
import * as https from "node:https";

const DEFAULT_URL = "http://127.0.0.1:9470";
const TIMEOUT_MS = 10_000;

/** Where event lines go, given the `url` setting; nothing if that is not an HTTP address. */
export function eventsUrl(setting: string | undefined): URL | undefined {
  const url = URL.parse(setting?.trim() || DEFAULT_URL);
  if (url?.protocol !== "http:" && url?.protocol !== "https:") return undefined;
  url.pathname = `${url.pathname.replace(/\/+$/, "")}/v1/events`;
  return url;
}

/** Posts batches to the sidecar. It stays off `fetch`, which the gateway reroutes through its proxy and its capture. */
export class Poster {
  readonly #client: typeof http | typeof https;
  readonly #agent: http.Agent;
  readonly #headers: http.OutgoingHttpHeaders = { "content-type": "application/x-ndjson" };

  constructor(
    readonly url: URL,
    token: string | undefined,
  ) {
    this.#client = url.protocol === "https:" ? https : http;
    // Idle sockets go before the 5 s after which a Node server closes them, so a batch never meets a closing one.
    this.#agent = new this.#client.Agent({ keepAlive: true, timeout: 4000 });
    if (token?.trim()) this.#headers.authorization = `Bearer ${token.trim()}`;
  }

  /** Resolves to the HTTP status. */
  post(body: string): Promise<number> {
    return new Promise((resolve, reject) => {
      const options = { method: "POST", agent: this.#agent, headers: this.#headers };
      const request = this.#client.request(this.url, options, (response) => {
        response.resume();
        resolve(response.statusCode ?? 0);
      });
      const timer = setTimeout(() => request.destroy(new Error(`no answer in ${TIMEOUT_MS} ms`)), TIMEOUT_MS).unref();
      request.on("close", () => clearTimeout(timer));
      request.on("error", reject).end(body);
    });
  }

  /** Also fails a request in flight. */
  close(): void {
    this.#agent.destroy();
  }
}
