import { createHash } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { chatUsage, JSON_HEADERS, namedSse, replies, SSE_HEADERS, sse } from "../support/replies.js";
import { answering, cutAt, startUpstream } from "../support/upstream.js";
import { openWay, WAYS_IN } from "../support/ways-in.js";

const CHAT = "/v1/chat/completions";
const STREAMING = { model: "gpt-4o-mini", stream: true };
const { chat, chatStream, anthropicStream } = replies;
const hashOf = (id) => `sha256:${createHash("sha256").update(id).digest("hex").slice(0, 12)}`;

describe.each(WAYS_IN)("through the %s", (way) => {
  async function open(answer, options) {
    const upstream = await startUpstream(answer);
    return { upstream, ...(await openWay(way, upstream.url, options)) };
  }

  it.each(Object.entries(replies))(
    "%s arrives unchanged and is read, though cut inside characters",
    async (_, reply) => {
      const { api, path, stream, headers, model, usage, finishReasons } = reply;
      const body = Buffer.from(reply.events.join(""));
      const cuts = [9, body.indexOf("🌍") + 1, body.indexOf("🌍") + 3, body.indexOf("ü") + 1, body.length - 2];
      const tap = await open(answering(cutAt(body, cuts), { headers }));
      const response = await tap.post(path, { model, stream });
      expect(Buffer.from(await response.arrayBuffer()).equals(body)).toBe(true);
      const ended = await tap.end();
      expect(ended).toMatchObject({ api, stream, model, responseModel: model, outcome: "completed", httpStatus: 200 });
      expect([ended.usage, ended.finishReasons, ended.responseStreamBytes]).toEqual([
        usage,
        finishReasons,
        body.length,
      ]);
      expect(tap.captured()).toBe(body.toString());
      expect([tap.started.length, tap.ended.length, tap.dropped]).toEqual([1, 1, []]);
    },
  );

  it("reads the model from a compressed request", async () => {
    const tap = await open(answering(chat.events));
    const init = { body: gzipSync(JSON.stringify(STREAMING)), headers: { "content-encoding": "gzip" } };
    await (await tap.post(CHAT, undefined, init)).text();
    expect([await tap.end(), tap.dropped]).toMatchObject([STREAMING, []]);
  });

  it.each([
    ["x-generation-id", "x-ratelimit-remaining-tokens", "x-ratelimit-limit-tokens"],
    ["request-id", "anthropic-ratelimit-input-tokens-remaining", "anthropic-ratelimit-input-tokens-limit"],
    ["mistral-correlation-id", "x-ratelimit-remaining-tokens-minute", "x-ratelimit-limit-tokens-minute"],
  ])("reads %s and %s", async (id, remaining, limit) => {
    const headers = { ...JSON_HEADERS, [id]: "id-1", [remaining]: "0", [limit]: "500" };
    const tap = await open(answering(chat.events, { headers }));
    await (await tap.post(CHAT)).text();
    const rateLimit = { tokensRemaining: 0, tokensLimit: 500 };
    expect(await tap.end()).toMatchObject({ upstreamRequestIdHash: hashOf("id-1"), rateLimit });
  });

  it("reports price, context window, request id and rate limits, and captures no secret", async () => {
    const headers = {
      ...JSON_HEADERS,
      "x-request-id": "req_1",
      "x-ratelimit-remaining-requests": "9",
      "x-ratelimit-limit-requests": "10",
      "set-cookie": "session=SECRET",
    };
    const tap = await open(answering(chat.events, { headers }));
    const body = { messages: [{ content: "SECRET ü" }], model: "gpt-4o-mini" };
    const sent = { authorization: "Bearer SECRET", "x-hookscope-run-id": "run-1", "x-hookscope-token": "SECRET" };
    await (await tap.post(`${CHAT}?key=SECRET`, body, { headers: sent })).json();

    const ended = await tap.end();
    expect(ended).toMatchObject({
      callId: tap.started[0].callId,
      runId: "run-1",
      provider: "mock",
      via: way === "fetch" ? "fetch" : "proxy",
      serverAddress: "127.0.0.1",
      contextTokenBudget: 128_000,
      costUsd: expect.closeTo((40 * 0.15 + 60 * 0.075 + 20 * 0.6) / 1e6, 12),
      upstreamRequestIdHash: hashOf("req_1"),
      rateLimit: { requestsRemaining: 9, requestsLimit: 10 },
      requestPayloadBytes: Buffer.byteLength(JSON.stringify(body)),
    });
    const { traceId } = tap.started[0].ctx;
    expect(ended.ctx.traceId).toBe(traceId);
    expect(tap.lines).toMatchObject([
      { v: 1, event: "call_start", seq: 0, traceId, runId: "run-1", path: CHAT },
      { event: "chunk", seq: 1, traceId },
      { event: "call_end", seq: 2, traceId, outcome: "completed", requestId: "req_1", usage: chat.usage },
    ]);
    expect(JSON.stringify([tap.lines, tap.started, tap.ended])).not.toContain("SECRET");

    const [received] = tap.upstream.requests;
    expect([received.url, received.headers.authorization]).toEqual([`${CHAT}?key=SECRET`, "Bearer SECRET"]);
    expect(received.body.toString()).toBe(JSON.stringify(body));
    expect(Object.keys(received.headers).join()).not.toContain("hookscope");
  });

  it("continues the caller's trace and passes its traceparent on", async () => {
    const traceparent = `00-${"a".repeat(32)}-${"b".repeat(16)}-01`;
    const tap = await open(answering(chat.events));
    await (await tap.post(CHAT, undefined, { headers: { traceparent } })).text();
    expect([(await tap.end()).ctx, tap.started[0].ctx]).toMatchObject(
      Array(2).fill({ traceparent, traceId: "a".repeat(32) }),
    );
    expect(tap.upstream.requests[0].headers.traceparent).toBe(traceparent);
  });

  it("passes other requests through uncounted", async () => {
    const tap = await open(answering("listed"));
    for (const response of [await tap.fetch(`${tap.baseUrl}${CHAT}`), await tap.post("/v1/messages/count_tokens")]) {
      expect(await response.text()).toBe("listed");
    }
    expect([tap.started, tap.lines]).toEqual([[], []]);
  });

  it("delivers headers and each chunk before the next exists, and times the first chunk", async () => {
    let held;
    const tap = await open((response) => {
      held = response;
      response.writeHead(200, SSE_HEADERS).flushHeaders();
    });
    const reader = (await tap.post(CHAT, STREAMING)).body.getReader();
    for (const event of chatStream.events.slice(0, 2)) {
      await setTimeout(40);
      held.write(event);
      expect(Buffer.from((await reader.read()).value).toString()).toBe(event);
    }
    held.end(chatStream.events.slice(2).join(""));
    while (!(await reader.read()).done);
    const { timeToFirstByteMs, durationMs } = await tap.end();
    expect(timeToFirstByteMs).toBeGreaterThan(35);
    expect(durationMs - timeToFirstByteMs).toBeGreaterThan(35);
  });

  it("is not held up by a hook handler that hangs or throws", async () => {
    const register = (api) => {
      api.on("model_call_started", () => new Promise(() => {}));
      api.on("model_call_ended", () => Promise.reject(new Error("broken")));
    };
    const tap = await open(answering(chat.events), { plugins: [{ id: "bad", register }] });
    expect(await (await tap.post(CHAT)).text()).toBe(chat.events[0]);
    expect((await tap.end()).outcome).toBe("completed");
  });

  it.each([
    ["gzip", gzipSync],
    ["br", brotliCompressSync],
    ["deflate", deflateSync],
  ])("reads a %s body, which the client can still decode", async (coding, compress) => {
    const text = chatStream.events.join("");
    const bytes = compress(text);
    const headers = { ...SSE_HEADERS, "content-encoding": coding, "content-length": bytes.length };
    const tap = await open(answering(cutAt(bytes, [1, 40, 99]), { headers }));
    expect(await (await tap.post(CHAT, STREAMING)).text()).toBe(text);
    expect(await tap.end()).toMatchObject({ outcome: "completed", usage: chat.usage });
    expect(tap.captured()).toBe(text);
  });

  describe("a failed call", () => {
    it.each([
      [429, { error: { code: "rate_limit_exceeded" } }, undefined],
      [429, { error: { code: "insufficient_quota" } }, "billing"],
      [400, { error: { type: "invalid_request_error", message: "prompt is too long: 9 > 8" } }, "context_length"],
      [400, { error: { message: "prompt too long; exceeded max context length by 9 tokens" } }, "context_length"],
      [400, { error: { message: "input length and `max_tokens` exceed context limit" } }, "context_length"],
      [400, { error: { type: "too_many_prompt_tokens", code: 400 } }, "context_length"],
      [400, { object: "error", message: "This model's maximum context length is 8 tokens." }, "context_length"],
      [400, { message: "Shorten it.", code: "context_length_exceeded" }, "context_length"],
      [400, { error: { message: "Your credit balance is too low." } }, "billing"],
    ])("with status %i is reported though its body is never read", async (status, body, errorType) => {
      const text = JSON.stringify({ ...body, request_id: "req_2" });
      const tap = await open(answering(text, { status }));
      expect((await tap.post(CHAT)).status).toBe(status);
      const ended = await tap.end();
      expect(ended).toMatchObject({
        outcome: "error",
        httpStatus: status,
        errorType,
        upstreamRequestIdHash: hashOf("req_2"),
      });
      expect([ended.usage, ended.costUsd, tap.captured()]).toEqual([undefined, undefined, text]);
    });

    it("is an error inside a 200 stream, also when the client then hangs up", async () => {
      const overloaded = namedSse({ type: "error", error: { type: "overloaded_error" } });
      const tap = await open(answering(anthropicStream.events[0] + overloaded, { end: false }));
      const reader = (await tap.post("/v1/messages", STREAMING)).body.getReader();
      await reader.read();
      await reader.cancel();
      const { outcome, errorType, failureKind, httpStatus } = await tap.end();
      expect([outcome, errorType, failureKind, httpStatus]).toEqual(["error", "overloaded", undefined, 200]);
    });

    it.each([
      ["destroy", "connection_closed"],
      ["resetAndDestroy", "connection_reset"],
    ])("is a stream severed by %s, which the client sees break", async (sever, failureKind) => {
      let socket;
      const tap = await open((response) => {
        socket = response.socket;
        response.writeHead(200, SSE_HEADERS).write(chatStream.events[0]);
      });
      const reader = (await tap.post(CHAT, STREAMING)).body.getReader();
      await reader.read();
      socket[sever]();
      await expect(reader.read()).rejects.toThrow();
      expect(await tap.end()).toMatchObject({ outcome: "error", failureKind });
      expect(tap.lines.at(-1)).toMatchObject({ outcome: "error", severed: true });
    });

    it("is a stream severed right behind its first bytes", async () => {
      const tap = await open((response) => response.write(chatStream.events[0], () => response.destroy()));
      await expect(tap.post(CHAT, STREAMING).then((response) => response.text())).rejects.toThrow();
      expect(await tap.end()).toMatchObject({ outcome: "error", failureKind: "connection_closed" });
    });

    it("is a stream that ends cleanly without its terminal event", async () => {
      const tap = await open(answering(chatStream.events.slice(0, 2)));
      await (await tap.post(CHAT, STREAMING)).text();
      expect(await tap.end()).toMatchObject({ outcome: "error", failureKind: "connection_closed" });
      expect(tap.lines.at(-1).severed).toBeUndefined();
    });
  });

  describe("a client that leaves", () => {
    it.each(["before the headers", "without reading", "in mid-stream"])(
      "%s stops the upstream and is no provider error",
      async (when) => {
        const controller = new AbortController();
        const tap = await open(
          when === "before the headers" ? () => controller.abort() : answering(chatStream.events[0], { end: false }),
        );
        const response = await tap.post(CHAT, STREAMING, { signal: controller.signal }).catch(() => undefined);
        if (when === "in mid-stream") await response.body.getReader().read();
        controller.abort();
        await tap.upstream.requests[0].closed;
        const { failureKind, errorType } = await tap.end();
        expect([failureKind, errorType, tap.lines.at(-1).outcome, tap.ended.length]).toEqual([
          "aborted",
          undefined,
          "aborted",
          1,
        ]);
      },
    );

    it("after the terminal event has completed its call", async () => {
      const tap = await open(answering(chatStream.events.join(""), { end: false }));
      const reader = (await tap.post(CHAT, STREAMING)).body.getReader();
      await reader.read();
      await reader.cancel();
      expect(await tap.end()).toMatchObject({ outcome: "completed", usage: chat.usage });
    });
  });

  describe("a miss of ours lets the call pass", () => {
    it("when the body cannot be parsed", async () => {
      const tap = await open(answering("<html>\n"));
      expect(await (await tap.post(CHAT)).text()).toBe("<html>\n");
      expect(await tap.end()).toMatchObject({ outcome: "completed", usage: undefined, costUsd: undefined });
      expect(tap.dropped).toEqual([{ kind: "response_body", reason: "malformed", count: 1 }]);
    });

    it("when the price look-up throws", async () => {
      const usage = { ...chatUsage, prompt_tokens_details: { cached_tokens: 500 } };
      const tap = await open(answering([sse({ model: "gpt-4o", usage }), sse("[DONE]")]));
      await (await tap.post(CHAT, STREAMING)).text();
      expect(await tap.end()).toMatchObject({ outcome: "completed", usage: { input: 100 }, costUsd: undefined });
      expect(tap.dropped).toEqual([{ kind: "price", reason: "error", count: 1 }]);
    });
  });

  it("prices embeddings by their input, and leaves other calls with half their counts unpriced", async () => {
    const tap = await open(answering(JSON.stringify({ usage: { prompt_tokens: 1e6 } })), {
      prices: { mine: { usdPerMillionTokens: { input: 2, output: 3 }, contextWindowTokens: 512 } },
    });
    await (await tap.post("/v1/embeddings", { model: "mine" })).text();
    expect(await tap.end()).toMatchObject({ costUsd: 2, contextTokenBudget: 512 });
    await (await tap.post(CHAT, { model: "mine" })).text();
    expect((await tap.end(2)).costUsd).toBeUndefined();
  });

  it("does not carry the key to where a redirect points", async () => {
    const elsewhere = await startUpstream(answering("taken"));
    const tap = await open(answering([], { status: 307, headers: { location: elsewhere.url } }));
    // The proxy's client chooses for itself whether to follow.
    const redirect = way === "fetch" ? undefined : "manual";
    const response = await tap.post("/v1/messages", undefined, { headers: { "x-api-key": "k" }, redirect });
    expect([response.status, response.headers.get("location"), elsewhere.requests]).toEqual([307, elsewhere.url, []]);
    expect(await tap.end()).toMatchObject({ outcome: "error", httpStatus: 307 });
  });

  it("follows a redirect within the upstream, still observed", async () => {
    const moved = answering([], { status: 308, headers: { location: "/v2/messages" } });
    const tap = await open((response, { url }) =>
      (url === "/v1/messages" ? moved : answering(replies.anthropic.events))(response),
    );
    const response = await tap.post("/v1/messages", undefined, { headers: { "x-api-key": "k" } });
    expect(await response.text()).toBe(replies.anthropic.events[0]);
    expect((await tap.end(way === "fetch" ? 1 : 2)).usage).toEqual(replies.anthropic.usage);
  });
});
