import { once } from "node:events";
import { request } from "node:http";
import { connect, createServer } from "node:net";
import { setTimeout } from "node:timers/promises";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { describe, expect, it, vi } from "vitest";
import { FREE_EXPANSION_BYTES } from "../../src/traffic/body-decoder.js";
import { MAX_COMPRESSED_BYTES, MAX_INFLATED_BYTES } from "../../src/traffic/compressed-request.js";
import { chatChunk, replies } from "../support/replies.js";
import { answering, listen, startUpstream } from "../support/upstream.js";
import { openWay, PROXIES } from "../support/ways-in.js";

const CHAT = "/v1/chat/completions";

/** Sends the path and headers exactly as given, and decodes nothing. */
async function send(baseUrl, path, { body = "{}", ...options } = {}) {
  const { port, pathname } = new URL(baseUrl);
  const outgoing = request({
    host: "127.0.0.1",
    port,
    path: pathname + path,
    method: "POST",
    agent: false,
    ...options,
  });
  const [response] = await once(outgoing.end(body), "response");
  return { status: response.statusCode, headers: response.headers, body: Buffer.concat(await response.toArray()) };
}

describe.each(PROXIES)("the %s", (way) => {
  async function open(answer = answering(replies.chat.events), base = "") {
    const upstream = await startUpstream(answer);
    return { upstream, ...(await openWay(way, upstream.url + base)) };
  }

  it("joins the upstream's base path and query with the client's", async () => {
    const tap = await open(undefined, "/openai/?api-version=1");
    await send(tap.baseUrl, "/a%2Fb/chat/completions?x=%20");
    expect(tap.upstream.requests[0].url).toBe("/openai/a%2Fb/chat/completions?api-version=1&x=%20");
  });

  it("sends nothing outside the base path", async () => {
    const tap = await open(undefined, "/base");
    for (const climb of [
      "/../x",
      "/%2e%2E/x",
      "/.%2e",
      "/..%2fx",
      "/a%2f..%2f..",
      "/..%5cx",
      "/..;/x",
      "/%252e%252e/x",
    ]) {
      expect([400, 404], climb).toContain((await send(tap.baseUrl, climb)).status);
    }
    expect(tap.upstream.requests).toEqual([]);
  });

  it("keeps to the upstream's host whatever the path or Host header say", async () => {
    const other = await startUpstream(answering("other"));
    const { host } = new URL(other.url);
    const tap = await open();
    for (const path of [`//${host}/x`, `@${host}/x`, `/${other.url}`])
      await send(tap.baseUrl, path, { headers: { host } });
    expect(other.requests).toEqual([]);
    expect(tap.upstream.requests.map(({ headers }) => `http://${headers.host}`)).toEqual(
      Array(2).fill(tap.upstream.url),
    );
  });

  it("names the upstreams it has when asked for another", async () => {
    const { status, body } = await send((await open()).baseUrl.replace("mock", "constructor"), CHAT);
    expect([status, JSON.parse(body).error.message]).toEqual([
      404,
      'hookscope: no upstream is named "constructor" (known: mock)',
    ]);
  });

  it("drops the headers that belong to one connection, both ways", async () => {
    const headers = { connection: "x-hop", "x-hop": "1", "set-cookie": ["a=1", "b=2"], "x-end": "1" };
    const tap = await open(answering(replies.chat.events, { headers }));
    const response = await send(tap.baseUrl, CHAT, {
      headers: {
        connection: "close, X-Hop",
        "x-hop": "1",
        expect: "100-continue",
        "proxy-authorization": "p",
        "x-end": "1",
      },
    });
    expect(Object.keys(tap.upstream.requests[0].headers).filter((name) => /^(x-|expect|proxy)/.test(name))).toEqual([
      "x-end",
    ]);
    const { callId, ctx } = await tap.end();
    expect(response.headers).toMatchObject({
      "set-cookie": ["a=1", "b=2"],
      "x-end": "1",
      "x-hookscope-call-id": callId,
      "x-hookscope-trace-id": ctx.traceId,
    });
    expect(response.headers["x-hop"]).toBeUndefined();
  });

  // Mounted, headers that go ahead of their body are encoded by the gateway's server.
  it.each(way === "proxy" ? [0, 50] : [0])(
    "passes on non-ASCII headers that lead the body by %i ms",
    async (pauseMs) => {
      const value = Buffer.from('attachment; filename="résumé 日本.txt"').toString("latin1");
      const tap = await open(async ({ socket }) => {
        const head = `HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Disposition: ${value}\r\n\r\n`;
        socket.write(head, "latin1");
        if (pauseMs) await setTimeout(pauseMs);
        socket.end("ok");
      });
      expect(await send(tap.baseUrl, "/v1/files/1/content")).toMatchObject({
        headers: { "content-disposition": value, "content-length": "2" },
        body: Buffer.from("ok"),
      });
    },
  );

  it("resolves a relative redirect that leaves the base against the upstream, not the sidecar", async () => {
    const tap = await open(answering([], { status: 307, headers: { location: "/proxy/other/x?a=1" } }), "/base");
    expect((await send(tap.baseUrl, CHAT)).headers.location).toBe(`${tap.upstream.url}/proxy/other/x?a=1`);
  });

  it("keeps a chunked body framed on a method that usually has none", async () => {
    const tap = await open();
    await send(tap.baseUrl, "/v1/files/1", {
      method: "DELETE",
      headers: { "transfer-encoding": "chunked" },
      body: "why",
    });
    expect(tap.upstream.requests).toMatchObject([{ method: "DELETE", body: Buffer.from("why") }]);
  });

  it.each([204, 304])("passes on a %i, which has no body", async (status) => {
    expect((await send((await open(answering([], { status }))).baseUrl, "/v1/files")).status).toBe(status);
  });

  it.each([
    ["zstd, br;q=0.9, GZIP", "br;q=0.9, GZIP"],
    ["zstd, *", "identity"],
    [undefined, "identity"],
  ])("given Accept-Encoding %s asks for %s", async (accepted, asked) => {
    const tap = await open();
    await send(tap.baseUrl, CHAT, { headers: accepted && { "accept-encoding": accepted } });
    expect(tap.upstream.requests[0].headers["accept-encoding"]).toBe(asked);
  });

  it.each([
    ["unknown_encoding", "zstd", () => Buffer.from("unasked")],
    ["malformed", "gzip", () => Buffer.from("not gzip at all")],
    ["too_large", "gzip", () => gzipSync(Buffer.alloc(4 * FREE_EXPANSION_BYTES, " "))],
  ])("passes on compressed bytes that it cannot read, and counts them as %s", async (reason, coding, make) => {
    const bytes = make();
    const tap = await open(answering(bytes, { headers: { "content-encoding": coding } }));
    const { headers, body } = await send(tap.baseUrl, CHAT);
    expect([headers["content-encoding"], body.equals(bytes)]).toEqual([coding, true]);
    expect((await tap.end()).outcome).toBe("completed");
    expect(tap.dropped).toEqual([{ kind: "response_body", reason, count: 1 }]);
    expect(tap.lines.at(-1).uncaptured).toBe(reason);
    expect(tap.captured().length).toBeLessThan(2 * FREE_EXPANSION_BYTES);
  });

  it("reads a long compressed stream to its usage", async () => {
    const chunks = Array.from({ length: 150_000 }, (_, index) => chatChunk({ content: `word ${index}` }));
    const text = chunks.join("") + replies.chatStream.events.join("");
    expect(text.length).toBeGreaterThan(FREE_EXPANSION_BYTES);
    const tap = await open(answering(gzipSync(text), { headers: { "content-encoding": "gzip" } }));
    await send(tap.baseUrl, CHAT);
    expect((await tap.end()).usage).toEqual(replies.chat.usage);
  });

  const asking = (chars) => JSON.stringify({ input: "x".repeat(chars), model: "m", stream: true });

  it.each([
    ["gzip", (text) => gzipSync(text, { level: 0 })],
    ["deflate", deflateSync],
    ["br", brotliCompressSync],
    ["identity", Buffer.from],
  ])("reads the model from a request encoded as %s, and sends it on as it came", async (coding, compress) => {
    const body = compress(asking(200_000));
    const tap = await open();
    await send(tap.baseUrl, CHAT, { body, headers: { "content-encoding": coding } });
    expect(await tap.end()).toMatchObject({ model: "m", stream: true, requestPayloadBytes: body.length });
    expect([tap.upstream.requests[0].body.equals(body), tap.dropped]).toEqual([true, []]);
  });

  it.each([
    ["unknown_encoding", "zstd", () => Buffer.from("unreadable")],
    ["malformed", "gzip", () => Buffer.from("not gzip at all")],
    ["too_large", "gzip", () => gzipSync(asking(MAX_INFLATED_BYTES))],
    ["too_large", "deflate", () => deflateSync(asking(MAX_COMPRESSED_BYTES), { level: 0 })],
  ])("counts a request that it cannot inflate as %s (%s), and still sends it", async (reason, coding, make) => {
    const body = make();
    const tap = await open();
    await send(tap.baseUrl, CHAT, { body, headers: { "content-encoding": coding } });
    expect(await tap.end()).toMatchObject({ model: "unknown", outcome: "completed", usage: replies.chat.usage });
    expect(tap.upstream.requests[0].body.equals(body)).toBe(true);
    expect(tap.dropped).toEqual([{ kind: "request_body", reason, count: 1 }]);
  });

  it("answers 502 and names the cause when the upstream is down", async () => {
    const closed = createServer().listen(0, "127.0.0.1");
    await once(closed, "listening");
    const host = `127.0.0.1:${closed.address().port}`;
    const tap = await openWay(way, `http://${host}`);
    await once(closed.close(), "close");
    const response = await tap.post(`${CHAT}?key=SECRET`, { prompt: "x".repeat(1e6), model: "m" });
    expect([response.status, (await response.json()).error]).toEqual([
      502,
      { type: "upstream_unreachable", message: `hookscope: upstream "mock" at ${host} gave no answer (ECONNREFUSED)` },
    ]);
    const ended = await tap.end();
    expect(ended).toMatchObject({ model: "m", outcome: "error", errorType: "unreachable", httpStatus: undefined });
    expect(response.headers.get("x-hookscope-trace-id")).toBe(ended.ctx.traceId);
  });

  it.each([
    "",
    "SSH-2.0\r\n",
    "HTTP/1.1 999 Odd\r\n\r\n",
    "HTTP/1.1 101 Switch\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n",
  ])("answers 502 to an upstream that says %j and hangs up", async (said) => {
    const tap = await open((response) => response.socket.end(said));
    expect((await tap.post(CHAT)).status).toBe(502);
    expect((await tap.end()).outcome).toBe("error");
  });

  it("relays a refusal that comes before the request is whole", async () => {
    const tap = await openWay(way, await listen((_, response) => response.writeHead(413).end("too big")));
    const outgoing = request(tap.baseUrl + CHAT, { method: "POST" });
    outgoing.write('{"model":"m","input":"');
    const [response] = await once(outgoing, "response");
    expect([response.statusCode, (await response.toArray()).join("")]).toEqual([413, "too big"]);
    outgoing.end('"}');
    expect(await tap.end()).toMatchObject({ model: "m", httpStatus: 413 });
  });

  it("makes a client that uploads wait for the upstream", async () => {
    const tap = await openWay(way, await listen(() => {}));
    const outgoing = request(tap.baseUrl + CHAT, { method: "POST" }).on("error", () => {});
    const megabyte = Buffer.alloc(2 ** 20, " ");
    let sentMegabytes = 0;
    const accepted = () => new Promise((resolve) => outgoing.write(megabyte, () => resolve(true)));
    while (sentMegabytes < 200 && (await Promise.race([accepted(), setTimeout(300)]))) sentMegabytes++;
    expect(sentMegabytes).toBeLessThan(64);
    outgoing.destroy();
  });

  it("reports the calls it cuts off when it closes", async () => {
    const tap = await open((response, { url }) => url === CHAT && response.write(replies.chatStream.events[0]));
    const [streaming, waiting] = [await tap.post(CHAT), tap.post("/v1/responses")];
    await vi.waitUntil(() => tap.upstream.requests.length === 2, 30_000);
    tap.proxy.close();
    expect(tap.ended.map(({ failureKind }) => failureKind)).toEqual(["terminated", "terminated"]);
    await expect(streaming.text()).rejects.toThrow();
    expect((await waiting).status).toBe(503);
  });
});

describe("pipelined requests", () => {
  async function pipeline(answer) {
    const upstream = await startUpstream(answer);
    const tap = await openWay("proxy", upstream.url);
    const { port, pathname } = new URL(tap.baseUrl);
    const socket = connect(port, "127.0.0.1");
    socket.write(`POST ${pathname}${CHAT} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n{}`.repeat(2));
    await once(socket, "data");
    return { upstream, tap, socket };
  }

  it("are each answered", async () => {
    const { tap, socket } = await pipeline(answering(replies.chat.events));
    expect((await tap.end(2)).outcome).toBe("completed");
    socket.destroy();
  });

  it("leave no call open when their client goes", async () => {
    const { upstream, tap, socket } = await pipeline(answering(replies.chatStream.events[0], { end: false }));
    socket.destroy();
    await tap.end();
    expect(tap.ended.length).toBe(tap.started.length);
    await Promise.all(upstream.requests.map(({ closed }) => closed));
  });
});
