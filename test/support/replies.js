/** Small responses in each wire format. Every one says "Grüße 🌍" and calls `weather` for Zürich, after thinking. */
export const TEXT = "Grüße 🌍";
export const THOUGHT = "hm…";
export const TOOL_INPUT = { city: "Zürich" };
const ARGUMENTS = JSON.stringify(TOOL_INPUT);
const ARGUMENT_PIECES = [ARGUMENTS.slice(0, 5), ARGUMENTS.slice(5)];

export const SSE_HEADERS = { "content-type": "text/event-stream" };
export const JSON_HEADERS = { "content-type": "application/json" };

export const sse = (data) => `data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`;
export const namedSse = (data) => `event: ${data.type}\n${sse(data)}`;

export const CHAT_MODEL = "gpt-4o-mini-2024-07-18";
export const chatChunk = (delta, finish_reason = null) =>
  sse({ id: "c1", model: CHAT_MODEL, choices: [{ index: 0, delta, finish_reason }], usage: null });
export const chatUsage = {
  prompt_tokens: 100,
  completion_tokens: 20,
  total_tokens: 120,
  prompt_tokens_details: { cached_tokens: 60 },
  completion_tokens_details: { reasoning_tokens: 5 },
};
const USAGE = { input: 100, output: 20, cacheRead: 60, reasoning: 5 };
const chatCall = (input) => ({ id: "call_1", type: "function", function: { name: "weather", arguments: input } });
const chat = { api: "openai-chat", path: "/v1/chat/completions", model: CHAT_MODEL, usage: USAGE };

const responsesItems = [
  { type: "reasoning", summary: [{ type: "summary_text", text: THOUGHT }] },
  { type: "message", role: "assistant", content: [{ type: "output_text", text: TEXT, annotations: [] }] },
  { type: "function_call", call_id: "call_1", name: "weather", arguments: ARGUMENTS },
];
export const responsesBody = {
  object: "response",
  model: CHAT_MODEL,
  status: "completed",
  error: null,
  output: responsesItems,
  usage: {
    input_tokens: 100,
    output_tokens: 20,
    input_tokens_details: { cached_tokens: 60 },
    output_tokens_details: { reasoning_tokens: 5 },
  },
};
const responses = { api: "openai-responses", path: "/v1/responses", model: CHAT_MODEL, usage: USAGE };

const CLAUDE = "claude-haiku-4-5-20251001";
const claudeUsage = { input_tokens: 30, cache_read_input_tokens: 60, cache_creation_input_tokens: 10 };
const claudeMessage = { id: "msg_1", type: "message", role: "assistant", model: CLAUDE };
const claudeTool = { type: "tool_use", id: "call_1", name: "weather" };
const claudeBlock = (index, content_block, ...deltas) => [
  { type: "content_block_start", index, content_block },
  ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
  { type: "content_block_stop", index },
];
const anthropic = {
  api: "anthropic-messages",
  path: "/v1/messages",
  model: CLAUDE,
  usage: { input: 100, output: 20, cacheRead: 60, cacheWrite: 10 },
  finishReasons: ["tool_use"],
};

const geminiParts = [
  { text: THOUGHT, thought: true },
  { text: TEXT },
  { functionCall: { name: "weather", args: TOOL_INPUT } },
];
const geminiChunk = (parts, last) => ({
  candidates: [{ content: { role: "model", parts }, finishReason: last ? "STOP" : undefined }],
  usageMetadata: last
    ? { promptTokenCount: 100, cachedContentTokenCount: 60, candidatesTokenCount: 15, thoughtsTokenCount: 5 }
    : { promptTokenCount: 103 },
  modelVersion: "gemini-2.5-flash",
});
const geminiChunks = geminiParts.map((part, index) => geminiChunk([part], index === 2));
const GEMINI_PATH = "/v1beta/models/gemini-2.5-flash";
const gemini = { api: "gemini", model: "gemini-2.5-flash", usage: USAGE, finishReasons: ["STOP"] };

const ollamaCalls = [{ function: { name: "weather", arguments: TOOL_INPUT } }];
const ollamaEnd = { done: true, done_reason: "stop", prompt_eval_count: 100, eval_count: 20 };
const ollamaLine = (message, end = { done: false }) => `${JSON.stringify({ model: "qwen3", message, ...end })}\n`;
const ollama = {
  api: "ollama",
  path: "/api/chat",
  model: "qwen3",
  usage: { input: 100, output: 20 },
  finishReasons: ["stop"],
};

const whole = (body) => ({ stream: false, headers: JSON_HEADERS, events: [JSON.stringify(body, null, 2)] });
const streamed = (events, headers = SSE_HEADERS) => ({ stream: true, headers, events });

export const replies = {
  chat: {
    ...chat,
    finishReasons: ["tool_calls"],
    ...whole({
      model: CHAT_MODEL,
      choices: [
        {
          index: 0,
          message: { role: "assistant", reasoning_content: THOUGHT, content: TEXT, tool_calls: [chatCall(ARGUMENTS)] },
          finish_reason: "tool_calls",
        },
      ],
      usage: chatUsage,
    }),
  },
  chatStream: {
    ...chat,
    finishReasons: ["tool_calls"],
    ...streamed([
      chatChunk({ role: "assistant", reasoning_content: THOUGHT }),
      chatChunk({ content: TEXT }),
      chatChunk({ tool_calls: [{ index: 0, ...chatCall(ARGUMENT_PIECES[0]) }] }),
      chatChunk({ tool_calls: [{ index: 0, function: { arguments: ARGUMENT_PIECES[1] } }] }),
      chatChunk({}, "tool_calls"),
      sse({ id: "c1", model: CHAT_MODEL, choices: [], usage: chatUsage }),
      sse("[DONE]"),
    ]),
  },
  responses: { ...responses, ...whole(responsesBody) },
  responsesStream: {
    ...responses,
    ...streamed(
      [
        { type: "response.created", response: { ...responsesBody, status: "in_progress", output: [], usage: null } },
        { type: "response.reasoning_summary_text.delta", output_index: 0, delta: THOUGHT },
        { type: "response.output_text.delta", output_index: 1, delta: TEXT },
        { type: "response.output_item.added", output_index: 2, item: { ...responsesItems[2], arguments: "" } },
        ...ARGUMENT_PIECES.map((delta) => ({ type: "response.function_call_arguments.delta", output_index: 2, delta })),
        { type: "response.completed", response: responsesBody },
      ].map(namedSse),
    ),
  },
  anthropic: {
    ...anthropic,
    ...whole({
      ...claudeMessage,
      content: [
        { type: "thinking", thinking: THOUGHT },
        { type: "text", text: TEXT },
        { ...claudeTool, input: TOOL_INPUT },
      ],
      stop_reason: "tool_use",
      usage: { ...claudeUsage, output_tokens: 20 },
    }),
  },
  anthropicStream: {
    ...anthropic,
    ...streamed(
      [
        {
          type: "message_start",
          message: { ...claudeMessage, content: [], usage: { ...claudeUsage, output_tokens: 1 } },
        },
        ...claudeBlock(0, { type: "thinking", thinking: "" }, { type: "thinking_delta", thinking: THOUGHT }),
        ...claudeBlock(1, { type: "text", text: "" }, { type: "text_delta", text: TEXT }),
        ...claudeBlock(
          2,
          { ...claudeTool, input: {} },
          ...ARGUMENT_PIECES.map((partial_json) => ({ type: "input_json_delta", partial_json })),
        ),
        { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { input_tokens: 30, output_tokens: 20 } },
        { type: "message_stop" },
      ].map(namedSse),
    ),
  },
  gemini: { ...gemini, path: `${GEMINI_PATH}:generateContent`, ...whole(geminiChunk(geminiParts, true)) },
  geminiStream: {
    ...gemini,
    path: `${GEMINI_PATH}:streamGenerateContent?alt=sse`,
    ...streamed(geminiChunks.map((chunk) => `data: ${JSON.stringify(chunk)}\r\n\r\n`)),
  },
  geminiArray: {
    ...gemini,
    path: `${GEMINI_PATH}:streamGenerateContent`,
    ...streamed(
      [...geminiChunks.map((chunk, index) => (index ? ",\r\n" : "[") + JSON.stringify(chunk, null, 2)), "]"],
      JSON_HEADERS,
    ),
  },
  ollama: {
    ...ollama,
    ...whole({ model: "qwen3", message: { thinking: THOUGHT, content: TEXT, tool_calls: ollamaCalls }, ...ollamaEnd }),
  },
  ollamaStream: {
    ...ollama,
    ...streamed(
      [
        ollamaLine({ thinking: THOUGHT }),
        ollamaLine({ content: TEXT }),
        ollamaLine({ tool_calls: ollamaCalls }),
        ollamaLine({ content: "" }, ollamaEnd),
      ],
      { "content-type": "application/x-ndjson" },
    ),
  },
};
