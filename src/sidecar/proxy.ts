import type { IncomingMessage, ServerResponse } from "node:http";
import { Hono } from "hono";
import { PriceList, type PriceOverrides } from "../providers/prices.js";
import { type Inbound, type Outbound, Relay, refuse } from "../traffic/relay.js";
import type { Tap } from "../traffic/tap.js";
import { Upstream, type UpstreamSetting } from "../traffic/upstream.js";
import { inboundOf, WebOutbound } from "../traffic/web-exchange.js";

export interface ProxyOptions extends Pick<Tap, "runtime" | "capture"> {
  upstreams: Record<string, UpstreamSetting>;
  prices?: PriceOverrides;
}

export interface ModelProxy {
  upstreamNames: string[];
  /** Serves a request whose URL starts with `/proxy/`, straight from `node:http`. It checks no access. */
  handle(request: IncomingMessage, response: ServerResponse): void;
  /** The same for a Hono app, to be mounted at `/proxy`. */
  routes: Hono;
  /** Cuts off the calls in progress, reporting them as terminated, and closes the upstream connections. */
  close(): void;
}

/** The prefix (which a gateway's mount point may lengthen), the upstream's name, the rest of the path, the query. */
const PROXY_URL = /^([^?]*?\/proxy\/([^/?]*))([^?]*)(.*)$/;

export function createProxy({ runtime, capture, prices, upstreams: settings }: ProxyOptions): ModelProxy {
  const upstreams = new Map(Object.entries(settings).map(([name, setting]) => [name, new Upstream(name, setting)]));
  const tap: Tap | undefined =
    upstreams.size > 0 ? { via: "proxy", runtime, capture, prices: new PriceList(prices) } : undefined;
  // Not a Set: its outgrown tables keep finished calls alive until a full collection, which doubles our memory.
  const relays: Relay[] = [];

  function serve(url: string, request: Inbound, client: Outbound): void {
    const [, prefix = "", name = "", rest = "", query = ""] = PROXY_URL.exec(url) ?? [];
    const upstream = upstreams.get(name);
    if (!upstream || !tap) {
      const known =
        upstreams.size > 0 ? `known: ${[...upstreams.keys()].join(", ")}` : "add one with --upstream NAME=URL";
      refuse(client, 404, "unknown_upstream", `no upstream is named "${name}" (${known})`);
      return;
    }
    const path = upstream.pathFor(rest);
    if (path === undefined) {
      refuse(client, 400, "invalid_request_error", 'a proxied path may not contain ".."');
      return;
    }
    try {
      const relay = new Relay(tap, { upstream, prefix, path, query }, request, client);
      relays.push(relay);
      client.once("close", () => relays.splice(relays.indexOf(relay), 1));
    } catch (error) {
      refuse(client, 400, "invalid_request_error", `the request cannot be forwarded: ${(error as Error).message}`);
    }
  }

  return {
    upstreamNames: [...upstreams.keys()],
    handle(request, response) {
      if (response.socket) serve(request.url ?? "", request, response);
      // A pipelined request waits for its turn: until then Node would not tell us that its client has left.
      else response.once("socket", () => serve(request.url ?? "", request, response));
    },
    routes: new Hono().all("/*", ({ req: { raw } }) => {
      const { pathname, search } = new URL(raw.url);
      const client = new WebOutbound(raw.signal);
      serve(pathname + search, inboundOf(raw), client);
      return client.response;
    }),
    close() {
      for (const relay of [...relays]) relay.fail("terminated");
      for (const upstream of upstreams.values()) upstream.close();
    },
  };
}
