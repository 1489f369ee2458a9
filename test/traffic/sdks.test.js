import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { describe, expect, it } from "vitest";
import { JSON_HEADERS, replies, TEXT, TOOL_INPUT } from "../support/replies.js";
import { answering, startUpstream } from "../support/upstream.js";
import { openWay, WAYS_IN } from "../support/ways-in.js";

const messages = [{ role: "user", content: "Weather?" }];
const parameters = { type: "object", properties: { city: { type: "string" } } };
const chatRequest = {
  model: "gpt-4o-mini",
  messages,
  tools: [{ type: "function", function: { name: "weather", parameters } }],
};
const responsesRequest = {
  model: "gpt-4o-mini",
  input: messages,
  tools: [{ type: "function", name: "weather", parameters }],
};
const claudeRequest = {
  model: "claude-haiku-4-5",
  max_tokens: 99,
  messages,
  tools: [{ name: "weather", input_schema: parameters }],
};

const fromChat = ({ choices: [{ message }] }) => [
  message.content,
  JSON.parse(message.tool_calls[0].function.arguments),
];
const fromResponse = ({ output }) => [output[1].content[0].text, JSON.parse(output[2].arguments)];
const fromClaude = ({ content }) => [content[1].text, content[2].input];

const USES = {
  chat: ({ openai }) => openai.chat.completions.create(chatRequest).then(fromChat),
  chatStream: ({ openai }) => openai.chat.completions.stream(chatRequest).finalChatCompletion().then(fromChat),
  responses: ({ openai }) => openai.responses.create(responsesRequest).then(fromResponse),
  responsesStream: async ({ openai }) => {
    const events = [];
    for await (const event of await openai.responses.create({ ...responsesRequest, stream: true })) events.push(event);
    return fromResponse(events.at(-1).response);
  },
  anthropic: ({ anthropic }) => anthropic.messages.create(claudeRequest).then(fromClaude),
  anthropicStream: ({ anthropic }) => anthropic.messages.stream(claudeRequest).finalMessage().then(fromClaude),
};

describe.each(WAYS_IN)("the official SDKs through the %s", (way) => {
  async function open(answer) {
    const tap = await openWay(way, (await startUpstream(answer)).url);
    const options = { apiKey: "k", fetch: tap.fetch };
    const openai = new OpenAI({ ...options, baseURL: `${tap.baseUrl}/v1` });
    return { ...tap, openai, anthropic: new Anthropic({ ...options, baseURL: tap.baseUrl }) };
  }

  it.each(Object.keys(USES))("get text and a tool call from %s", async (name) => {
    const { events, headers, usage, stream } = replies[name];
    const tap = await open(answering(events, { headers }));
    expect(await USES[name](tap)).toEqual([TEXT, TOOL_INPUT]);
    expect(await tap.end()).toMatchObject({ outcome: "completed", usage, stream, costUsd: expect.any(Number) });
  });

  it("retry a 429, which counts as an error and not as an abort", async () => {
    const answers = [
      answering('{"error":{"message":"slow down"}}', {
        status: 429,
        headers: { ...JSON_HEADERS, "retry-after-ms": "1" },
      }),
      answering(replies.chat.events, { headers: JSON_HEADERS }),
    ];
    const tap = await open((response) => answers.shift()(response));
    await USES.chat(tap);
    await tap.end(2);
    expect(tap.ended.map(({ httpStatus, outcome, failureKind }) => [httpStatus, outcome, failureKind]).sort()).toEqual([
      [200, "completed", undefined],
      [429, "error", undefined],
    ]);
  });

  it("abort the call when the loop over a stream is left", async () => {
    const tap = await open(answering(replies.chatStream.events.slice(0, 2), { end: false }));
    for await (const _ of await tap.openai.chat.completions.create({ ...chatRequest, stream: true })) break;
    expect((await tap.end()).failureKind).toBe("aborted");
  });
});
