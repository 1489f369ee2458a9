import http from "node:http";
import https from "node:https";
import { urlToHttpOptions } from "node:url";
import type { Destination } from "./tap.js";

export type UpstreamSetting = string | { url: string; provider?: string };

/** Also closes idle connections, well before a NAT would silently forget them. A call in progress has no limit. */
const CONNECT_TIMEOUT_MS = 30_000;

/** A `..` segment, in any spelling that a server might decode or normalise into one. */
const CLIMB = /(?:[/\\]|%(?:25)*(?:2f|5c))(?:\.|%(?:25)*2e){2}(?:$|[/\\;#]|%(?:25)*(?:2f|5c|3b|00))/i;

/** One configured provider: its address, and the connections kept open to it. */
export class Upstream implements Destination {
  readonly provider: string;
  readonly url: string;
  readonly hostname: string;
  /** With the port, as in a `Host` header. */
  readonly host: string;
  readonly #base: URL;
  readonly #basePath: string;
  readonly #client: typeof http | typeof https;
  readonly #agent: http.Agent;

  constructor(
    readonly name: string,
    setting: UpstreamSetting,
  ) {
    const { url, provider = name } = typeof setting === "string" ? { url: setting } : setting;
    this.#base = new URL(url);
    this.#basePath = this.#base.pathname.replace(/\/+$/, "");
    this.provider = provider;
    this.url = this.#base.origin + this.#base.pathname;
    this.hostname = urlToHttpOptions(this.#base).hostname as string;
    this.host = this.#base.host;
    this.#client = this.#base.protocol === "https:" ? https : http;
    this.#agent = new this.#client.Agent({ keepAlive: true, timeout: CONNECT_TIMEOUT_MS });
  }

  /** The upstream's path for `rest`, which is empty or starts with a slash. Undefined if it would leave the base. */
  pathFor(rest: string): string | undefined {
    return CLIMB.test(rest) ? undefined : this.#basePath + rest || "/";
  }

  /** `headers` alternate names and values. Throws if the path or a header holds a character that HTTP forbids. */
  request(method: string, path: string, query: string, headers: string[]): http.ClientRequest {
    const { port, search } = this.#base;
    const request = this.#client.request({
      agent: this.#agent,
      host: this.hostname,
      port,
      method,
      path: path + (search && query ? `${search}&${query.slice(1)}` : search || query),
      headers,
    });
    return request.on("timeout", () => {
      if (request.socket?.connecting) request.destroy(Object.assign(new Error("no connection"), { code: "ETIMEDOUT" }));
    });
  }

  /**
   * Where a redirect from `path` should send the client: back to `prefix` if it stays under the base, else to a whole
   * URL, since the client would resolve a relative one against the sidecar.
   */
  locationFor(location: string, path: string, prefix: string): string {
    const target = URL.parse(location, this.#base.origin + path);
    if (target?.origin !== this.#base.origin) return location;
    if (!`${target.pathname}/`.startsWith(`${this.#basePath}/`)) return target.href;
    return prefix + target.pathname.slice(this.#basePath.length) + target.search;
  }

  close(): void {
    this.#agent.destroy();
  }
}
