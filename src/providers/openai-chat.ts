import { readError } from "./errors.js";
import { isCount, type Reply, restate, type WireFormat } from "./format.js";

interface ChatUsage {
  prompt_tokens?: number;
  completion_tokens?: number;
  total_tokens?: number;
  prompt_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number; audio_tokens?: number };
  completion_tokens_details?: { reasoning_tokens?: number; audio_tokens?: number };
  /** DeepSeek. */
  prompt_cache_hit_tokens?: number;
  /** Moonshot. */
  cached_tokens?: number;
  /** Mistral. */
  num_cached_tokens?: number;
  /** OpenRouter. With the customer's own key, `cost` is only OpenRouter's fee. */
  cost?: number;
  is_byok?: boolean;
}

interface Said {
  /** Mistral sends parts when its model thinks. */
  content?: string | Part[];
  refusal?: string;
  /** Compatible hosts send thinking under either name. */
  reasoning?: string;
  reasoning_content?: string;
  tool_calls?: { index?: number; id?: string; function?: Called; custom?: Called }[];
  function_call?: Called;
}

interface Part {
  text?: string;
  thinking?: Part[] | string;
}

interface Called {
  name?: string;
  arguments?: string;
  input?: string;
}

interface ChatMessage {
  model?: string;
  service_tier?: string;
  choices?: {
    index?: number;
    delta?: Said;
    message?: Said;
    finish_reason?: string;
    error?: unknown;
    usage?: ChatUsage;
  }[];
  usage?: ChatUsage;
  x_groq?: { usage?: ChatUsage; error?: unknown };
}

/** Chat Completions, as sent by OpenAI, Azure and the many compatible hosts. */
export const openaiChat: WireFormat<ChatMessage> = {
  // Without the start of `"finish_reason"`, V8 can skip ahead in the search: a fifth of the time.
  notable: /(?:_reason|"usage|"error)"\s*(?::\s*[{"]|[,}])|"index"\s*:\s*[1-9]/,
  contentMembers: [],
  read(message, reply, whole) {
    reply.describe(message.model, message.service_tier);
    readUsage(message.usage ?? message.x_groq?.usage ?? message.choices?.[0]?.usage, reply);
    if (message.x_groq?.error) reply.error = readError(message.x_groq.error);
    message.choices?.forEach((choice, position) => {
      const index = isCount(choice.index) ? choice.index : position;
      // Several compatible hosts never send `[DONE]`.
      reply.progress(index, choice.finish_reason, whole);
      if (choice.error || choice.finish_reason === "error") reply.error ??= readError(choice.error);
      // Perplexity sends both: an empty delta in a whole response, and the text so far beside each streamed one.
      const said = whole ? (choice.message ?? choice.delta) : (choice.delta ?? choice.message);
      if (said && reply.onContent) readContent(said, index, reply);
    });
  },
};

function readUsage(usage: ChatUsage | undefined, reply: Reply): void {
  if (!usage) return;
  const { prompt_tokens: input, completion_tokens: output, prompt_tokens_details: details } = usage;
  // xAI and Gemini leave reasoning out of `completion_tokens`, which shows in their totals.
  const apart = Math.max(0, (usage.total_tokens ?? 0) - (input ?? Number.POSITIVE_INFINITY) - (output ?? 0));
  restate(reply.usage, {
    input,
    output: apart ? (output ?? 0) + apart : output,
    cacheRead:
      details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.cached_tokens ?? usage.num_cached_tokens,
    cacheWrite: details?.cache_write_tokens,
    reasoning: usage.completion_tokens_details?.reasoning_tokens ?? (apart || undefined),
  });
  restate(reply.billing.units, {
    input_audio_tokens: details?.audio_tokens,
    output_audio_tokens: usage.completion_tokens_details?.audio_tokens,
  });
  if (usage.is_byok === false && typeof usage.cost === "number" && usage.cost >= 0) reply.billing.costUsd = usage.cost;
}

function readContent(said: Said, choice: number, reply: Reply): void {
  reply.say("thinking", said.reasoning_content ?? said.reasoning, choice);
  for (const { text, thinking } of asParts(said.content)) {
    for (const thought of asParts(thinking)) reply.say("thinking", thought.text, choice);
    reply.say("text", text, choice);
  }
  reply.say("text", said.refusal, choice);
  for (const call of said.tool_calls ?? []) {
    const called = call.function ?? call.custom;
    reply.toolCall({ ...call, name: called?.name, input: called?.arguments ?? called?.input }, choice);
  }
  // Snowflake sends a blank one with every answer.
  const { name, arguments: input } = said.function_call ?? {};
  if (name || input) reply.toolCall({ index: 0, name, input }, choice);
}

function asParts(content: Said["content"]): Part[] {
  return Array.isArray(content) ? content : [{ text: content }];
}
