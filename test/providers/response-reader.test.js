import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { ResponseReader } from "../../src/providers/index.js";
import { MAX_MESSAGE_CHARS } from "../../src/providers/response-reader.js";
import {
  chatChunk,
  chatUsage,
  namedSse,
  replies,
  responsesBody,
  sse,
  TEXT,
  THOUGHT,
  TOOL_INPUT,
} from "../support/replies.js";
import { cutAt } from "../support/upstream.js";

const SEEDED = { seed: 20270102, numRuns: 100 };
const APIS = ["openai-chat", "openai-responses", "openai-embeddings", "anthropic-messages", "gemini", "ollama"];

function read(api, pieces, onContent) {
  const reader = new ResponseReader(api, onContent);
  for (const piece of [pieces].flat()) reader.write(typeof piece === "string" ? piece : JSON.stringify(piece));
  return reader.end();
}

describe.each(Object.entries(replies))("%s", (_, { api, events, model, usage, finishReasons, stream }) => {
  const body = events.join("");

  it("gives the same summary however it is cut, with or without a content listener", () => {
    const summary = read(api, body);
    expect(summary).toEqual({ model, usage, finishReasons, billing: { units: {} }, finished: true, truncated: false });
    expect(read(api, [...body])).toEqual(summary);
    fc.assert(
      fc.property(fc.array(fc.nat(), { maxLength: 40 }), fc.boolean(), (offsets, listening) => {
        expect(read(api, cutAt(body, offsets), listening ? () => {} : undefined)).toEqual(summary);
      }),
      SEEDED,
    );
  });

  it("yields thinking, text and the tool call", () => {
    const content = [];
    read(api, [...body], (event) => content.push(event));
    const joined = (type, key) => content.flatMap((event) => (event.type === type && event[key]) || []).join("");
    expect([joined("thinking", "text"), joined("text", "text")]).toEqual([THOUGHT, TEXT]);
    expect([joined("tool_call", "name"), JSON.parse(joined("tool_call", "arguments"))]).toEqual([
      "weather",
      TOOL_INPUT,
    ]);
  });

  it("reads the same after a byte order mark, with CRLF, and without the last blank line", () => {
    expect(read(api, `\uFEFF${body.replace(/\r?\n/g, "\r\n").trimEnd()}`)).toEqual(read(api, body));
  });

  if (stream)
    it("is truncated when it stops before its terminal event, between events or inside one", () => {
      for (const rest of ["", events[2].slice(0, -9)]) {
        expect(read(api, [events[0], events[1], rest])).toMatchObject({ truncated: true, unreadable: undefined });
      }
    });

  it("never throws when parts of it are replaced by other JSON", () => {
    const values = [...body.matchAll(/(?<=": ?)(?:"[^"]*"|\d+|null|\[|\{)/g)];
    fc.assert(
      fc.property(fc.constantFrom(...values), fc.json({ maxDepth: 2 }), (match, json) => {
        const isNested = "[{".includes(match[0]);
        const rest = body.slice(match.index + (isNested ? 0 : match[0].length));
        const summary = read(
          api,
          `${body.slice(0, match.index)}${json}${isNested ? ',"moved":' : ""}${rest}`,
          () => {},
        );
        for (const count of Object.values(summary.usage ?? {}))
          expect(Number.isSafeInteger(count) && count >= 0).toBe(true);
      }),
      SEEDED,
    );
  });
});

it("never throws on arbitrary bytes, and reads them alike however they are cut", () => {
  const syntax = [
    "data: ",
    "event: error",
    "\n",
    "\n\n",
    "\r",
    "{",
    "}",
    "[",
    "]",
    '"',
    "\\",
    ",",
    ":",
    '"usage"',
    "null",
  ];
  const bytes = fc.uint8Array().map((array) => Buffer.from(array).toString());
  const text = fc.array(fc.oneof(bytes, fc.constantFrom(...syntax), fc.constantFrom(...syntax), fc.json()), {
    maxLength: 30,
  });
  fc.assert(
    fc.property(fc.constantFrom(...APIS), text, (api, pieces) => {
      expect(read(api, pieces)).toEqual(read(api, pieces.join("")));
    }),
    { ...SEEDED, numRuns: 1500 },
  );
});

describe("errors inside a 200 response", () => {
  const { anthropicStream, responsesStream, geminiArray, ollamaStream, chatStream } = replies;
  const failed = { ...responsesBody, status: "failed", error: { code: "server_error", message: "no" } };
  it.each([
    ["Anthropic's error event", anthropicStream, namedSse({ type: "error", error: { type: "overloaded_error" } }), 529],
    ["response.failed", responsesStream, namedSse({ type: "response.failed", response: failed }), 500],
    ["a Responses error event", responsesStream, sse({ type: "error", code: "rate_limit_exceeded" }), 429],
    ["an element of Gemini's array", geminiArray, ',{"error":{"code":503,"status":"UNAVAILABLE"}}]', 503],
    ["an Ollama line", ollamaStream, '{"error":"out of memory"}\n', undefined],
    ["a chat chunk", chatStream, sse({ error: { code: 502, message: "no" } }), 502],
    ["a choice that finishes with an error", chatStream, chatChunk({}, "error"), undefined],
    ["a chunk that is an error object", chatStream, `${sse({ object: "error", code: 500 })}data: [DONE]\n\n`, 500],
    ["a chunk of the type error", chatStream, `${sse({ code: 429, type: "error" })}data: [DONE]\n\n`, 429],
    ["llama.cpp's error line", chatStream, 'error: {"code":400,"message":"no"}\n\ndata: [DONE]\n\n', 400],
    ["bare JSON among events", replies.geminiStream, JSON.stringify({ error: { code: 503 } }, null, 2), 503],
    ["an error event that is not JSON", chatStream, "event: error\ndata: boom\n\n", undefined],
  ])("finds %s", (_, { api, events }, last, status) => {
    const { error, truncated } = read(api, [events[0], last]);
    expect([error.status, truncated]).toEqual([status, false]);
  });

  it("does not take a model that says the word, or a stray line that states none, for an error", () => {
    const pieces = [chatChunk({ content: "error" }), '{"error":null}\nping\n\n', chatChunk({}, "stop")];
    expect(read("openai-chat", pieces)).toMatchObject({ error: undefined, finished: true, unreadable: undefined });
  });

  it("does not take model text about errors or usage for either", () => {
    const quoted = chatChunk({ content: '{"error":{"code":500},"usage":{"prompt_tokens":1}}' });
    expect(read("openai-chat", [quoted, chatChunk({}, "stop")])).toMatchObject({ error: undefined, usage: undefined });
  });
});

describe("endings that are not errors", () => {
  it("counts Anthropic's compaction, and reasoning that shows only in a chat total", () => {
    const iterations = [
      { type: "compaction", input_tokens: 180_000, output_tokens: 3500 },
      { type: "message", input_tokens: 23_000, output_tokens: 1000 },
    ];
    const compacted = { usage: { input_tokens: 23_000, output_tokens: 1000, iterations } };
    expect(read("anthropic-messages", compacted).usage).toEqual({ input: 203_000, output: 4500 });
    const thought = { choices: [], usage: { prompt_tokens: 15, completion_tokens: 19, total_tokens: 820 } };
    expect(read("openai-chat", thought).usage).toEqual({ input: 15, output: 805, reasoning: 786 });
  });

  it("gives the reason of an incomplete Responses answer, with its usage", () => {
    const response = { ...responsesBody, status: "incomplete", incomplete_details: { reason: "max_output_tokens" } };
    expect(read("openai-responses", namedSse({ type: "response.incomplete", response }))).toMatchObject({
      finishReasons: ["max_output_tokens"],
      usage: { output: 20 },
      finished: true,
      error: undefined,
    });
  });

  it("gives the reason Gemini blocked a prompt, and no output count", () => {
    const blocked = { promptFeedback: { blockReason: "SAFETY" }, usageMetadata: { promptTokenCount: 9 } };
    const { finishReasons, usage, truncated } = read("gemini", sse(blocked));
    expect([finishReasons, usage, truncated]).toEqual([["SAFETY"], { input: 9 }, false]);
  });

  it("accepts a chat stream with a finish reason and no [DONE]", () => {
    expect(read("openai-chat", chatChunk({}, "stop")).truncated).toBe(false);
  });

  it.each([
    ["openai-chat", (index, finish_reason) => sse({ model: "m", choices: [{ index, delta: {}, finish_reason }] })],
    ["gemini", (index, finishReason) => sse({ modelVersion: "m", candidates: [{ index, finishReason }] })],
  ])("takes a %s stream for whole only when every choice that began has ended", (api, chunk) => {
    const truncated = (...chunks) => read(api, chunks).truncated;
    expect(truncated(chunk(0), chunk(1), chunk(0, "stop"))).toBe(true);
    expect(truncated(chunk(1), chunk(0), chunk(1, "stop"))).toBe(true);
    expect(truncated(chunk(0, "stop"), chunk(1))).toBe(true);
    expect(truncated(chunk(0), chunk(1), chunk(1, "stop"), chunk(0, "stop"), chunk(1))).toBe(false);
  });

  it("believes [DONE] and a whole response over a choice without a finish reason", () => {
    const choices = [{ index: 0, finish_reason: "stop" }, { index: 1 }];
    expect(read("openai-chat", [sse({ choices }), "data: [DONE]\n\n"]).truncated).toBe(false);
    expect(read("openai-chat", { choices }).truncated).toBe(false);
    expect(read("gemini", { candidates: [{ finishReason: "STOP" }, { index: 1 }] }).truncated).toBe(false);
  });
});

describe("usage", () => {
  it.each([
    ["xAI's reasoning, counted apart", { ...chatUsage, total_tokens: 125 }, { output: 25, reasoning: 5 }],
    ["Mistral's cache hits", { prompt_tokens: 9, num_cached_tokens: 4 }, { input: 9, cacheRead: 4 }],
    ["DeepSeek's cache hits", { prompt_tokens: 9, prompt_cache_hit_tokens: 4 }, { input: 9, cacheRead: 4 }],
  ])("includes %s", (_, usage, expected) => {
    expect(read("openai-chat", { usage }).usage).toMatchObject(expected);
  });

  it("includes the tool results that Gemini fed back to itself", () => {
    const usageMetadata = { promptTokenCount: 10, toolUsePromptTokenCount: 30, candidatesTokenCount: 2 };
    expect(read("gemini", { usageMetadata }).usage).toEqual({ input: 40, output: 2 });
  });

  it("ignores counts that are negative, fractional or text", () => {
    const usage = { prompt_tokens: -1, completion_tokens: "7", prompt_tokens_details: { cached_tokens: 0.5 } };
    expect(read("openai-chat", { usage }).usage).toBeUndefined();
  });
});

describe("limits", () => {
  const filler = "1,".repeat(512 * 1024);
  const pastTheLimit = Array(MAX_MESSAGE_CHARS / filler.length + 1).fill(filler);

  it("reads the usage after embeddings of any size", () => {
    const pieces = ['{"data":[{"embedding":[', ...pastTheLimit, '1]}],"model":"e","usage":{"prompt_tokens":7}}'];
    expect(read("openai-embeddings", pieces)).toMatchObject({ usage: { input: 7 }, unreadable: undefined });
  });

  it.each(["data: ", '{"choices":['])("gives up on one oversized message that starts %s", (start) => {
    expect(read("openai-chat", [start, ...pastTheLimit])).toMatchObject({ unreadable: "too_large", truncated: false });
  });

  it.each(["<html>\n<h1>Welcome</h1>", '{"choices": nope}', '{"choices":[', "data: nope\n\n"])(
    "calls %j malformed",
    (body) => {
      expect(read("openai-chat", body)).toMatchObject({ unreadable: "malformed", truncated: false });
    },
  );

  it("holds no reasons for absurd choice numbers", () => {
    const choices = [{ index: 4e9, finish_reason: "stop" }];
    expect(read("openai-chat", { choices }).finishReasons).toBeUndefined();
  });
});
