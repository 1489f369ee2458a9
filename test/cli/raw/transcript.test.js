import { expect, test } from "vitest";
import { Transcript } from "../../../src/cli/raw/transcript.js";
import { chatChunk, sse } from "../../support/replies.js";

function decoded(api, chunks) {
  const transcript = new Transcript({ source: "hookscope", callId: "c", api, outcome: "completed", bytes: 1 }, 1000);
  for (const data of chunks) transcript.take({ event: "chunk", data });
  const { text, thinking, toolCalls } = transcript.end();
  return { text, thinking, toolCalls };
}

const whole = (message, rest) => JSON.stringify({ choices: [{ message, ...rest }] });
const called = (call, name, input) => chatChunk({ tool_calls: [{ ...call, function: { name, arguments: input } }] });
const item = (stage, item) => sse({ type: `response.output_item.${stage}`, output_index: 0, item });
const geminiCall = (functionCall) => sse({ candidates: [{ content: { parts: [{ functionCall }] } }] });
const find = { type: "function_call", call_id: "a", name: "find" };

test.each([
  [
    "content in parts",
    "openai-chat",
    [whole({ content: [{ thinking: [{ text: "Add." }] }, { text: "4" }] })],
    { thinking: "Add.", text: "4" },
  ],
  [
    "a message beside an empty delta",
    "openai-chat",
    [whole({ content: "4" }, { delta: { content: "" } })],
    { text: "4" },
  ],
  [
    "deltas beside the message so far",
    "openai-chat",
    ["a", "ab"].map((content) => sse({ choices: [{ message: { content }, delta: { content: content.at(-1) } }] })),
    { text: "ab" },
  ],
  ["a blank function call as none", "openai-chat", [whole({ function_call: { name: "", arguments: "" } })], {}],
  [
    "parallel calls that share an index",
    "openai-chat",
    [called({ index: 0, id: "a" }, "find", "{}"), called({ index: 0, id: "b" }, "find", "[]")],
    {
      toolCalls: [
        { id: "a", name: "find", arguments: "{}" },
        { id: "b", name: "find", arguments: "[]" },
      ],
    },
  ],
  [
    "pieces of a call that have no index",
    "openai-chat",
    [called({ id: "a" }, "find", "{"), called({}, undefined, "}")],
    { toolCalls: [{ id: "a", name: "find", arguments: "{}" }] },
  ],
  [
    "arguments and an id that come only when the item is done",
    "openai-responses",
    [item("added", { ...find, call_id: "provisional", arguments: "" }), item("done", { ...find, arguments: "{}" })],
    { toolCalls: [{ id: "a", name: "find", arguments: "{}" }] },
  ],
  [
    "arguments that come as deltas and again whole, once",
    "openai-responses",
    [
      item("added", find),
      sse({ type: "response.function_call_arguments.delta", output_index: 0, delta: "{}" }),
      item("done", { ...find, arguments: "{}" }),
    ],
    { toolCalls: [{ id: "a", name: "find", arguments: "{}" }] },
  ],
  [
    "a built-in tool's input",
    "openai-responses",
    [
      item("added", { type: "shell_call", action: { commands: [] } }),
      item("done", { type: "shell_call", action: { commands: ["ls"] } }),
    ],
    { toolCalls: [{ name: "shell_call", arguments: '{"commands":["ls"]}' }] },
  ],
  [
    "a call that awaits approval",
    "openai-responses",
    [JSON.stringify({ output: [{ type: "mcp_approval_request", name: "find", arguments: "{}" }] })],
    { toolCalls: [{ name: "find", arguments: "{}" }] },
  ],
  [
    "a streamed call that starts whole",
    "anthropic-messages",
    [sse({ type: "content_block_start", content_block: { type: "tool_use", name: "find", input: { n: 1 } } })],
    { toolCalls: [{ name: "find", arguments: '{"n":1}' }] },
  ],
  [
    "arguments streamed by path as one call",
    "gemini",
    [{ name: "find" }, { partialArgs: [{ jsonPath: "$.n", numberValue: 1 }] }, {}].map(geminiCall),
    { toolCalls: [{ name: "find", arguments: '{"jsonPath":"$.n","numberValue":1}\n' }] },
  ],
])("decodes %s", (_, api, chunks, expected) => {
  expect(decoded(api, chunks)).toEqual({ text: "", thinking: "", toolCalls: [], ...expected });
});
