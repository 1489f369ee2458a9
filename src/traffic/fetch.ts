import { setImmediate } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { type Api, apiOfPath } from "../providers/index.js";
import { PriceList, type PriceOverrides } from "../providers/prices.js";
import { ModelCall } from "./model-call.js";
import { failureOf } from "./outcome.js";
import { OWN_HEADER_PREFIX, RUN_ID_HEADER } from "./own-headers.js";
import type { Destination, Tap } from "./tap.js";
import { tapBody } from "./tapped-body.js";

export interface InstrumentFetchOptions extends Pick<Tap, "runtime" | "capture"> {
  /** Defaults to the global `fetch` as it is now, so the result may replace that. */
  fetch?: typeof fetch;
  /** Defaults to the well-known name of the host, else its address. */
  provider?: string;
  prices?: PriceOverrides;
}

interface Endpoint {
  api: Api;
  path: string;
  destination: Destination;
}

type Input = Parameters<typeof fetch>[0];

const MAX_CACHED_URLS = 200;
/** `fetch` withholds `Authorization` when it follows a redirect to another origin, but passes these on. */
const KEY_HEADERS = ["x-api-key", "api-key", "x-goog-api-key"];
const MAX_REDIRECTS = 5;
/** Where the GenAI conventions name a provider differently from the price library. */
const CONVENTIONAL_NAMES: Record<string, string> = {
  aws: "aws.bedrock",
  azure: "azure.ai.openai",
  google: "gcp.gemini",
  mistral: "mistral_ai",
  "x-ai": "x_ai",
};

/** Returns a `fetch` that reports the model calls made through it. Give it to a provider's SDK. */
export function instrumentFetch(options: InstrumentFetchOptions): typeof fetch {
  const { runtime, capture, provider, fetch: send = globalThis.fetch } = options;
  const tap: Tap = { via: "fetch", runtime, capture, prices: new PriceList(options.prices) };
  const endpoints = new LRUCache<string, Endpoint | false>({
    max: MAX_CACHED_URLS,
    memoMethod: (url) => endpointAt(url, tap.prices, provider),
  });

  return async (input, given) => {
    const request = typeof input === "object" && "url" in input ? input : undefined;
    const { headers, runId, changed } = readHeaders(given?.headers ?? request?.headers);
    const init = changed ? { ...given, headers } : given;
    const url = request?.url ?? String(input);
    const isPost = (init?.method ?? request?.method)?.toUpperCase() === "POST";
    const endpoint = isPost && endpoints.memo(url.split("?", 1)[0] as string);
    if (!endpoint) return send(input, init);

    const { api, path, destination } = endpoint;
    const call = new ModelCall(tap, {
      api,
      path,
      destination,
      runId,
      traceparent: headers.get("traceparent") ?? undefined,
      contentEncoding: headers.get("content-encoding") ?? undefined,
    });
    const signal = init?.signal ?? request?.signal;
    const guarded =
      (init?.redirect ?? request?.redirect ?? "follow") === "follow" && KEY_HEADERS.some((name) => headers.has(name));
    let response: Response;
    try {
      const sent = watchRequest(call, request, init);
      response = await (guarded ? sendWithinOrigin(send, url, input, sent.init) : send(input, sent.init));
      // A body that is not text is read beside the sending, which a quick answer can overtake.
      if (sent.reading) await Promise.race([sent.reading, setImmediate()]);
    } catch (error) {
      call.end(signal?.aborted && signal.reason?.name !== "TimeoutError" ? "aborted" : failureOf(error, false));
      throw error;
    }
    const received = response.headers;
    // `fetch` has already undone any content encoding.
    call.respond({ status: response.status, header: (name) => received.get(name), headerNames: () => received.keys() });
    tapBody(response, call, signal);
    return response;
  };
}

function endpointAt(url: string, prices: PriceList, provider: string | undefined): Endpoint | false {
  const parsed = URL.parse(url);
  const api = parsed && apiOfPath(parsed.pathname);
  if (!api) return false;
  const { hostname, pathname: path } = parsed;
  const listed = prices.providerAt(url);
  const name = provider ?? (listed && (CONVENTIONAL_NAMES[listed] ?? listed)) ?? (api === "ollama" ? api : hostname);
  return { api, path, destination: { provider: name, url, hostname } };
}

/** Takes our own headers out, on a copy. */
function readHeaders(given: RequestInit["headers"]): { headers: Headers; runId?: string; changed: boolean } {
  const all = given instanceof Headers ? given : new Headers(given);
  const own = [...all.keys()].filter((name) => name.startsWith(OWN_HEADER_PREFIX));
  if (own.length === 0) return { headers: all, changed: false };
  const headers = new Headers(all);
  for (const name of own) headers.delete(name);
  return { headers, runId: all.get(RUN_ID_HEADER) ?? undefined, changed: true };
}

/** Shows the call its request body, and returns the options to send it with. */
function watchRequest(call: ModelCall, request: Request | undefined, init: RequestInit | undefined) {
  const body = init?.body;
  if (typeof body === "string") {
    call.requestChunk(body);
    call.start();
    return { init };
  }
  const watcher = new TransformStream<Uint8Array>({
    transform(chunk, controller) {
      call.requestChunk(Buffer.from(chunk));
      controller.enqueue(chunk);
    },
    flush: () => call.start(),
  });
  const watched = (body == null ? request?.clone() : new Response(body))?.body?.pipeThrough(watcher);
  // A stream can be read only once, so it is watched on its way out. Of any other body we read a copy.
  if (body != null && Symbol.asyncIterator in body) return { init: { ...init, body: watched } };
  // Sending meets the same fault in a body, and reports it.
  return { init, reading: watched?.pipeTo(new WritableStream()).catch(() => {}) };
}

/** Follows only the redirects that repeat the request at the same origin. The caller gets any other as the answer. */
async function sendWithinOrigin(send: typeof fetch, url: string, input: Input, given: RequestInit | undefined) {
  const init: RequestInit = { ...given, redirect: "manual" };
  const repeatable = typeof init.body === "string" && init.headers !== undefined;
  let response = await send(input, init);
  for (let hops = 0, at = url; repeatable && hops < MAX_REDIRECTS; hops++) {
    const location = response.status === 307 || response.status === 308 ? response.headers.get("location") : null;
    const next = location && URL.parse(location, at);
    if (!next || next.origin !== new URL(url).origin) break;
    await response.body?.cancel();
    at = next.href;
    response = await send(at, init);
  }
  return response;
}
