import { setTimeout as sleep } from "node:timers/promises";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { expect, test } from "vitest";
import { capturePath, eventually, parseLines, raw, startReplay, storedLines } from "../../support/raw-stream.js";
import { JSON_HEADERS, replies, SSE_HEADERS, sse, TEXT, THOUGHT, TOOL_INPUT } from "../../support/replies.js";
import { startSidecar } from "../../support/sidecar.js";
import { answering, cutAt, startUpstream } from "../../support/upstream.js";

const TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736";
const client = {
  apiKey: "sk-fake",
  maxRetries: 0,
  defaultHeaders: { traceparent: `00-${TRACE_ID}-00f067aa0ba902b7-01` },
};
const messages = [{ role: "user", content: "Weather?" }];
const openai = (url) => new OpenAI({ ...client, baseURL: `${url}/v1` });
const chat = (stream) => (url) => openai(url).chat.completions.create({ model: "gpt-4o-mini", messages, stream });
const responses = (url) => openai(url).responses.create({ model: "gpt-4o-mini", input: "Weather?", stream: true });
const claude = (stream) => (url) =>
  new Anthropic({ ...client, baseURL: url }).messages.create({
    model: "claude-haiku-4-5",
    max_tokens: 9,
    messages,
    stream,
  });

/** Everything that an SDK hands its caller. */
async function resultOf(call) {
  const result = { events: [] };
  try {
    const { data, request_id } = await call.withResponse();
    result.requestId = request_id;
    for await (const event of data[Symbol.asyncIterator] ? data : [data]) result.events.push(event);
  } catch (error) {
    const { message, status, requestID } = error;
    result.error = {
      name: error.constructor.name,
      message,
      status,
      requestID,
      retry: error.headers?.get("retry-after"),
    };
  }
  return result;
}

async function capturingProxy(answer) {
  const path = capturePath();
  const upstream = await startUpstream(answer);
  const sidecar = await startSidecar(["--upstream", `mock=${upstream.url}`, "--raw-stream-path", path]);
  const ended = (calls) =>
    eventually(() => expect(storedLines(path).filter((line) => line.event === "call_end")).toHaveLength(calls));
  return { path, sidecar, url: `${sidecar.url}/proxy/mock`, ended };
}

const ids = { "x-request-id": "req_1", "request-id": "req_1" };
const pieces = (events) => cutAt(Buffer.from(events.join("")), [7, 150, 301, 302, 640]);
const whole = ({ events, headers }) => answering(pieces(events), { headers: { ...headers, ...ids } });
const limited = answering('{"type":"error","error":{"type":"rate_limit_error","message":"Slow down."}}', {
  status: 429,
  headers: { ...JSON_HEADERS, ...ids, "retry-after": "7" },
});
const severed = (reply) => async (response) => {
  await answering(reply.events.slice(0, 2), { headers: SSE_HEADERS, end: false })(response);
  await sleep(500);
  response.destroy();
};
const errorEvent = whole({
  headers: SSE_HEADERS,
  events: [replies.chatStream.events[0], sse({ error: { message: "Overloaded" } })],
});

test.each([
  ["openai, whole", chat(false), whole(replies.chat), 1],
  ["openai, streamed", chat(true), whole(replies.chatStream), 6],
  ["openai, Responses", responses, whole(replies.responsesStream), 7],
  ["openai, 429", chat(true), limited, 0, "RateLimitError"],
  ["openai, an error in the stream", chat(true), errorEvent, 1, "APIError"],
  ["openai, severed", chat(true), severed(replies.chatStream), 2, "TypeError"],
  ["Anthropic, whole", claude(false), whole(replies.anthropic), 1],
  ["Anthropic, streamed", claude(true), whole(replies.anthropicStream), 13],
  ["Anthropic, 429", claude(true), limited, 0, "RateLimitError"],
  ["Anthropic, severed", claude(true), severed(replies.anthropicStream), 2, "APIConnectionError"],
])("a replay gives the SDK what the original call did: %s", async (_, call, answer, events, errorName) => {
  const proxy = await capturingProxy(answer);
  const original = await resultOf(call(proxy.url));
  expect([original.events.length, original.error?.name]).toEqual([events, errorName]);
  await proxy.ended(1);
  await proxy.sidecar.stop();
  const replay = await startReplay(proxy.path, TRACE_ID);
  expect(await resultOf(call(`${replay.url}/proxy/mock`))).toEqual(original);
  replay.child.kill();
});

test("the request id in an SDK's error leads to the trace, and so does the hash on the exemplar", async () => {
  const proxy = await capturingProxy(limited);
  const { error } = await resultOf(chat(true)(proxy.url));
  await proxy.ended(1);
  const scrape = await proxy.sidecar.request("/metrics", { headers: { accept: "application/openmetrics-text" } });
  const [, hash] = /upstream_request_id_hash="([^"]+)"/.exec(await scrape.text());
  for (const id of [error.requestID, hash]) {
    const { stdout } = await raw(proxy.path, "find", id, "--json");
    expect(parseLines(stdout)).toMatchObject([{ traceId: TRACE_ID, outcome: "error", httpStatus: 429 }]);
  }
});

test("show reads every wire format that the proxy captures", async () => {
  const all = Object.values(replies);
  const proxy = await capturingProxy((response, { body }) => whole(all[JSON.parse(body).index])(response));
  for (const [index, { path }] of all.entries()) {
    const request = { method: "POST", headers: client.defaultHeaders, body: JSON.stringify({ index }) };
    await (await fetch(proxy.url + path, request)).text();
  }
  await proxy.ended(all.length);
  const shown = parseLines((await raw(proxy.path, "show", TRACE_ID, "--json")).stdout);
  const toolCalls = [{ name: "weather", arguments: JSON.stringify(TOOL_INPUT) }];
  expect(shown).toMatchObject(all.map(({ usage }) => ({ text: TEXT, thinking: THOUGHT, toolCalls, usage, notes: [] })));
});
