import type { Capture } from "../capture/writer.js";
import type { ModelCallEnded, ModelCallStarted } from "../hooks/catalog/model.js";
import type { AgentContext, DispatchIds } from "../hooks/context.js";
import type { Observer } from "../hooks/observer.js";
import type { Api } from "../providers/index.js";
import type { PriceList, Seller } from "../providers/prices.js";
import type { HeaderReader } from "./response-headers.js";

/** Where the calls that come one way in are reported. */
export interface Tap {
  via: "proxy" | "fetch";
  runtime: {
    dispatch(
      hook: "model_call_started" | "model_call_ended",
      event: ModelCallStarted | ModelCallEnded,
      ctx: AgentContext,
      onStart?: (ids: DispatchIds) => void,
    ): Promise<unknown>;
    signal: Observer["signal"];
  };
  prices: PriceList;
  capture?: Pick<Capture, "write">;
}

export interface Destination extends Seller {
  hostname: string;
}

export interface CallRequest {
  api: Api;
  destination: Destination;
  /** Without the query. */
  path: string;
  traceparent?: string;
  runId?: string;
  /** How the bytes given to `requestChunk` are compressed. */
  contentEncoding?: string;
}

export interface CallResponse {
  status: number;
  header: HeaderReader;
  headerNames(): Iterable<string>;
  /** How the bytes given to `responseChunk` are compressed. */
  contentEncoding?: string;
}
