import { readError } from "./errors.js";
import { type Reply, restate, type WireFormat } from "./format.js";

interface Part {
  text?: string;
  refusal?: string;
}

/** Where an item holds its tool's input: functions, custom tools, then the built-in ones such as shell and search. */
const INPUTS = ["arguments", "input", "code", "queries", "operation", "revised_prompt", "actions", "action"] as const;

interface Item extends Partial<Record<(typeof INPUTS)[number], unknown>> {
  type?: string;
  call_id?: string;
  name?: string;
  content?: Part[];
  summary?: Part[];
}

interface ModelResponse {
  model?: string;
  service_tier?: string;
  status?: string;
  error?: unknown;
  incomplete_details?: { reason?: string };
  output?: Item[];
  usage?: {
    input_tokens?: number;
    output_tokens?: number;
    input_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number };
    output_tokens_details?: { reasoning_tokens?: number };
  };
  tool_usage?: { web_search?: { num_requests?: number } };
}

interface StreamEvent {
  type?: string;
  response?: ModelResponse;
  delta?: string;
  output_index?: number;
  item?: Item;
}

export const openaiResponses: WireFormat<ModelResponse & StreamEvent> = {
  notable: /"(?:response"\s*:|error")/,
  contentMembers: ["output", "instructions", "tools"],
  read(message, reply) {
    const index = message.output_index ?? 0;
    switch (message.type) {
      case undefined:
        readResponse(message, reply);
        message.output?.forEach((item, position) => {
          readItem(item, position, reply);
        });
        return;
      case "response.completed":
      case "response.incomplete":
      case "response.failed":
        reply.finished = true;
        break;
      case "response.output_text.delta":
      case "response.refusal.delta":
        return reply.say("text", message.delta);
      case "response.reasoning_text.delta":
      case "response.reasoning_summary_text.delta":
        return reply.say("thinking", message.delta);
      case "response.output_item.added":
        return message.item && readItem(message.item, index, reply);
      case "response.output_item.done":
        // Built-in tools, and LM Studio's functions, get their input only here.
        if (message.item) readToolCall(message.item, index, reply, true);
        return;
      case "response.function_call_arguments.delta":
      case "response.custom_tool_call_input.delta":
      case "response.mcp_call_arguments.delta":
        return reply.toolCall({ index, input: message.delta });
    }
    if (message.response) readResponse(message.response, reply);
    if (message.type === "response.failed") reply.error ??= {};
  },
};

function readResponse(response: ModelResponse, reply: Reply): void {
  const { usage } = response;
  reply.describe(response.model, response.service_tier);
  reply.finishReason(response.incomplete_details?.reason);
  if (response.error || response.status === "failed") reply.error = readError(response.error);
  restate(reply.usage, {
    input: usage?.input_tokens,
    output: usage?.output_tokens,
    cacheRead: usage?.input_tokens_details?.cached_tokens,
    cacheWrite: usage?.input_tokens_details?.cache_write_tokens,
    reasoning: usage?.output_tokens_details?.reasoning_tokens,
  });
  restate(reply.billing.units, { web_searches: response.tool_usage?.web_search?.num_requests });
}

function readItem(item: Item, index: number, reply: Reply): void {
  readToolCall(item, index, reply);
  for (const part of [...(item.summary ?? []), ...(item.content ?? [])]) {
    reply.say(item.type === "reasoning" ? "thinking" : "text", part.text ?? part.refusal);
  }
}

function readToolCall(item: Item, index: number, reply: Reply, restates = false): void {
  if (!reply.onContent || !/_(?:call|approval_request)$/.test(item.type ?? "")) return;
  const input = INPUTS.map((name) => item[name]).find(Boolean);
  // Built-in tools such as `web_search_call` have no name but their type.
  reply.toolCall({ index, id: item.call_id, name: item.name ?? item.type, input, restates });
}
