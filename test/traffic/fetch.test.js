import { Readable } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { expect, it, vi } from "vitest";
import { JSON_HEADERS, replies } from "../support/replies.js";
import { answering, startUpstream } from "../support/upstream.js";
import { openWay } from "../support/ways-in.js";

const CHAT = "/v1/chat/completions";
const BODY = '{"model":"gpt-4o"}';
const [REPLY] = replies.chat.events;

async function open(answer = answering(REPLY, { headers: JSON_HEADERS })) {
  const upstream = await startUpstream(answer);
  return { upstream, url: upstream.url + CHAT, ...(await openWay("fetch", upstream.url)) };
}

const post = (body) => ({ method: "post", body, duplex: "half", headers: [["X-Hookscope-Run-Id", "r1"]] });

it.each([
  ["a URL and bytes", (url) => [new URL(url), post(Buffer.from(BODY))]],
  ["a blob", (url) => [url, post(new Blob([BODY]))]],
  ["a stream", (url) => [url, post(new Blob([BODY]).stream())]],
  ["a Request", (url) => [new Request(url, post(BODY))]],
])("reads the model from %s and still sends it", async (_, argumentsFor) => {
  const tap = await open();
  await (await tap.fetch(...argumentsFor(tap.url))).text();
  expect(await tap.end()).toMatchObject({ model: "gpt-4o", runId: "r1", requestPayloadBytes: BODY.length });
  const [{ body, headers }] = tap.upstream.requests;
  expect([body.toString(), headers["x-hookscope-run-id"]]).toEqual([BODY, undefined]);
});

it.each([
  ["json", async (response) => JSON.stringify(await response.json(), null, 2)],
  ["bytes", async (response) => Buffer.from(await response.bytes()).toString()],
  ["blob", async (response) => (await response.blob()).text()],
  ["body", (response) => new Response(response.body).text()],
  ["iteration", async (response) => Buffer.concat(await Readable.from(response.body).toArray()).toString()],
  ["a Node stream", async (response) => Buffer.concat(await Readable.fromWeb(response.body).toArray()).toString()],
  [
    "piping",
    async (response) => (await Readable.from(response.body.pipeThrough(new TextDecoderStream())).toArray()).join(""),
  ],
  ["clone", async (response) => (await Promise.all([response.clone().text(), response.text()]))[0]],
])("gives a response that reads once by %s, like any other", async (_, read) => {
  const tap = await open();
  const response = await tap.post(CHAT);
  expect([response instanceof Response, response.url, response.bodyUsed]).toEqual([true, tap.url, false]);
  expect(await read(response)).toBe(REPLY);
  expect(response.bodyUsed).toBe(true);
  await expect(response.text()).rejects.toThrow(TypeError);
  expect([(await tap.end()).usage, tap.ended.length]).toEqual([replies.chat.usage, 1]);
});

it("ends the call of a response that is dropped unread, but not of one that is still being read", async () => {
  const tap = await open();
  const reader = await tap.post(CHAT, { model: "held" }).then((response) => response.body.getReader());
  await tap.post(CHAT, { model: "dropped" }).then(() => {});
  await vi.waitUntil(() => gc() ?? tap.ended.length > 0, 30_000);
  expect(tap.ended).toMatchObject([{ model: "dropped", failureKind: "aborted" }]);
  expect(Buffer.from((await reader.read()).value).toString()).toBe(REPLY);
});

it.each([200, 500])("keeps the body of a %i, and of its clone, through a garbage collection", async (status) => {
  const tap = await open(answering(REPLY, { status }));
  const [response, cloned] = [await tap.post(CHAT), await tap.post(CHAT)];
  await cloned.clone().text();
  for (let round = 0; round < 3; round++) await setTimeout(10).then(() => gc());
  expect([await response.text(), await cloned.text()]).toEqual([REPLY, REPLY]);
});

it("lets a response through whose body is not a web stream, and counts the miss", async () => {
  const foreign = { ok: true, status: 200, headers: new Headers(), body: Readable.from([REPLY]) };
  const tap = await openWay("fetch", "http://127.0.0.1", { fetch: async () => foreign });
  expect(await (await tap.post(CHAT)).body.toArray()).toEqual([REPLY]);
  expect((await tap.end()).outcome).toBe("completed");
  expect(tap.dropped).toEqual([{ kind: "response_body", reason: "unreadable_stream", count: 1 }]);
});

it("tells a timeout from an abort", async () => {
  const tap = await open(() => {});
  await expect(tap.post(CHAT, undefined, { signal: AbortSignal.timeout(30) })).rejects.toMatchObject({
    name: "TimeoutError",
  });
  expect((await tap.end()).failureKind).toBe("timeout");
});

it("rethrows the very error of a connection that was never made", async () => {
  const error = new TypeError("fetch failed", { cause: { code: "ECONNREFUSED" } });
  const tap = await openWay("fetch", "http://127.0.0.1", { fetch: () => Promise.reject(error) });
  await expect(tap.post(CHAT)).rejects.toBe(error);
  expect(await tap.end()).toMatchObject({ outcome: "error", errorType: "unreachable", httpStatus: undefined });
});

it.each([
  [`https://api.groq.com/openai${CHAT}`, "groq"],
  ["http://gpu.example/api/chat", "ollama"],
  [`http://gpu.example:8000${CHAT}`, "gpu.example"],
])("names the provider of %s %s", async (url, provider) => {
  const tap = await openWay("fetch", url, { provider: undefined, fetch: async () => new Response(REPLY) });
  await (await tap.post("")).text();
  expect((await tap.end()).provider).toBe(provider);
});

it("reports an error whose body never ends, and leaves that body to the caller", async () => {
  const tap = await open(answering("partial", { status: 500, end: false }));
  const response = await tap.post(CHAT);
  const { outcome, httpStatus, failureKind } = await tap.end();
  expect([outcome, httpStatus, failureKind]).toEqual(["error", 500, undefined]);
  expect(Buffer.from((await response.body.getReader().read()).value).toString()).toBe("partial");
});
