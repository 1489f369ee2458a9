import type { Json } from "../../hooks/context.js";
import type { Model } from "./models.js";

export interface ToolUse {
  name: string;
  params: Json;
}

/** What a successful call streams. `input` includes both cache counts and `output` includes `reasoning`. */
export interface Answer {
  id: string;
  model: Model;
  words: string[];
  tool: ToolUse | undefined;
  usage: { input: number; output: number; cacheRead: number; cacheWrite: number; reasoning: number };
}

/** The provider's side of one API. */
interface Wire {
  path: string;
  requestIdHeader: string;
  rateLimitHeader(resource: "requests" | "tokens", figure: "limit" | "remaining"): string;
  errorBody(type: string, message: string): Json;
  events(answer: Answer): string[];
}

const named = (type: string, body: Json = {}) => `event: ${type}\ndata: ${JSON.stringify({ type, ...body })}\n\n`;

const block = (index: number, start: Json, deltas: Json[]) => [
  named("content_block_start", { index, content_block: start }),
  ...deltas.map((delta) => named("content_block_delta", { index, delta })),
  named("content_block_stop", { index }),
];

const anthropic: Wire = {
  path: "/v1/messages",
  requestIdHeader: "request-id",
  rateLimitHeader: (resource, figure) => `anthropic-ratelimit-${resource}-${figure}`,
  errorBody: (type, message) => ({ type: "error", error: { type, message } }),
  events({ id, model, words, tool, usage: { input, output, cacheRead, cacheWrite } }) {
    const usage = {
      input_tokens: input - cacheRead - cacheWrite,
      cache_read_input_tokens: cacheRead,
      cache_creation_input_tokens: cacheWrite,
      output_tokens: 1,
    };
    const text = words.map((word) => ({ type: "text_delta", text: word }));
    const params = [{ type: "input_json_delta", partial_json: JSON.stringify(tool?.params) }];
    return [
      named("message_start", { message: { id, type: "message", role: "assistant", model, content: [], usage } }),
      ...block(0, { type: "text", text: "" }, text),
      ...(tool ? block(1, { type: "tool_use", id: `toolu_${id}`, name: tool.name, input: {} }, params) : []),
      named("message_delta", {
        delta: { stop_reason: tool ? "tool_use" : "end_turn" },
        usage: { output_tokens: output },
      }),
      named("message_stop"),
    ];
  },
};

const openai: Wire = {
  path: "/v1/chat/completions",
  requestIdHeader: "x-request-id",
  rateLimitHeader: (resource, figure) => `x-ratelimit-${figure}-${resource}`,
  errorBody: (type, message) => ({ error: { type, message, code: null } }),
  events({ id, model, words, tool, usage: { input, output, cacheRead, reasoning } }) {
    const chunk = (body: Json) =>
      `data: ${JSON.stringify({ id, object: "chat.completion.chunk", model, ...body })}\n\n`;
    const say = (delta: Json, finish_reason: string | null = null) =>
      chunk({ choices: [{ index: 0, delta, finish_reason }] });
    const called = { name: tool?.name, arguments: JSON.stringify(tool?.params) };
    const usage = {
      prompt_tokens: input,
      completion_tokens: output,
      total_tokens: input + output,
      prompt_tokens_details: { cached_tokens: cacheRead },
      completion_tokens_details: { reasoning_tokens: reasoning },
    };
    return [
      say({ role: "assistant", content: "" }),
      ...words.map((content) => say({ content })),
      ...(tool ? [say({ tool_calls: [{ index: 0, id: `call_${id}`, type: "function", function: called }] })] : []),
      say({}, tool ? "tool_calls" : "stop"),
      chunk({ choices: [], usage }),
      "data: [DONE]\n\n",
    ];
  },
};

export const WIRES = { "demo-anthropic": anthropic, "demo-openai": openai };
