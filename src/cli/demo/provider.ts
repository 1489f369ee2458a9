import { randomBytes } from "node:crypto";
import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { listen, urlOf } from "../listen.js";
import { about, MODELS, type Model } from "./models.js";
import { type ToolUse, WIRES } from "./wire.js";

/** Names the cue that a request is to be answered with. */
export const CUE_HEADER = "x-demo-cue";

const REFUSALS = {
  rate_limit: { status: 429, type: "rate_limit_error", message: "Too many requests this minute." },
  overloaded: { status: 529, type: "overloaded_error", message: "Overloaded." },
  server_error: { status: 500, type: "api_error", message: "Internal error." },
  context_overflow: { status: 400, type: "invalid_request_error", message: "The prompt is too long." },
};

/** `cut` drops the connection in the middle of a stream. */
export type Fault = keyof typeof REFUSALS | "cut";

/** How the provider is to answer one call. */
export interface Cue {
  model: Model;
  inputTokens: number;
  tool?: ToolUse;
  fault?: Fault;
}

export const REPLY = "This reply is synthetic: a script wrote it, and no model was called. Write to demo@example.com.";
const LIMITS = { requests: 1000, tokens: 2_000_000 };
const MS_PER_EVENT = 14;

async function answer({ model, inputTokens: input, tool, fault }: Cue, response: ServerResponse): Promise<void> {
  const { upstream, firstChunkMs } = MODELS[model];
  const wire = WIRES[upstream];
  const id = randomBytes(10).toString("hex");
  response.setHeader(wire.requestIdHeader, `req_demo_${id}`);
  for (const resource of ["requests", "tokens"] as const) {
    const limit = LIMITS[resource];
    response.setHeader(wire.rateLimitHeader(resource, "limit"), limit);
    response.setHeader(wire.rateLimitHeader(resource, "remaining"), fault === "rate_limit" ? 0 : about(limit * 0.7));
  }
  if (fault && fault !== "cut") {
    const { status, type, message } = REFUSALS[fault];
    await sleep(about(90));
    response.writeHead(status, { "content-type": "application/json" });
    response.end(JSON.stringify(wire.errorBody(type, message)));
    return;
  }

  const reasoning = model === "demo-reasoner" ? about(900) : 0;
  const [cacheRead, cacheWrite] = [about(input * 0.6), about(input * 0.1)];
  const usage = { input, output: about(tool ? 80 : 350) + reasoning, cacheRead, cacheWrite, reasoning };
  const words = (tool ? "One moment, please." : REPLY).split(/(?= )/);
  const events = wire.events({ id, model, words, tool, usage });
  await sleep(about(firstChunkMs + input / 1000));
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of fault ? events.slice(0, events.length / 2) : events) {
    if (response.destroyed) return;
    response.write(event);
    await sleep(about(MS_PER_EVENT));
  }
  if (fault) response.destroy();
  else response.end();
}

/** A model provider on loopback that streams what it has been cued to, in the wire format of the cued model. */
export async function startProvider() {
  const cues = new Map<unknown, Cue>();
  let cueCount = 0;
  const { server, address } = await listen("127.0.0.1", 0);
  server.on("request", (request, response) => {
    const key = request.headers[CUE_HEADER];
    // Whoever tries the demo's upstreams with a client of their own gets a plain reply.
    const model = request.url?.startsWith(WIRES["demo-anthropic"].path) ? "demo-large" : "demo-small";
    const cue = cues.get(key) ?? { model, inputTokens: about(2000) };
    cues.delete(key);
    request.resume().on("end", () => answer(cue, response));
  });
  return {
    url: urlOf(address.address, address.port),
    /** Returns the value for `CUE_HEADER`. */
    cue(cue: Cue): string {
      const key = String(++cueCount);
      cues.set(key, cue);
      return key;
    },
    close(): void {
      server.close();
      server.closeAllConnections();
    },
  };
}

export type Provider = Awaited<ReturnType<typeof startProvider>>;
