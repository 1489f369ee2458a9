import { isCount, type Reply, restate, sum, type WireFormat } from "./format.js";

type ByModality = { modality?: string; tokenCount?: number }[];

interface UsageMetadata {
  promptTokenCount?: number;
  toolUsePromptTokenCount?: number;
  cachedContentTokenCount?: number;
  candidatesTokenCount?: number;
  thoughtsTokenCount?: number;
  promptTokensDetails?: ByModality;
  cacheTokensDetails?: ByModality;
  candidatesTokensDetails?: ByModality;
}

interface Part {
  text?: string;
  thought?: boolean;
  functionCall?: { id?: string; name?: string; args?: unknown; partialArgs?: unknown[] };
}

interface GeminiMessage {
  modelVersion?: string;
  responseId?: string;
  candidates?: { index?: number; finishReason?: string; content?: { parts?: Part[] } }[];
  promptFeedback?: { blockReason?: string };
  usageMetadata?: UsageMetadata;
}

/** A stream is a series of whole responses, as SSE with `alt=sse` and as one JSON array without. */
export const gemini: WireFormat<GeminiMessage> = {
  notable: /"(?:usageMetadata|finishReason|blockReason|error)"|"index"\s*:\s*[1-9]/,
  contentMembers: [],
  read(message, reply, whole) {
    reply.describe(message.modelVersion);
    // Gemini sends no request id header.
    if (typeof message.responseId === "string") reply.requestId = message.responseId;
    if (message.usageMetadata) readUsage(message.usageMetadata, reply);
    // A blocked prompt gets a 200 with no candidates.
    if (message.promptFeedback?.blockReason) reply.progress(0, message.promptFeedback.blockReason, whole);
    message.candidates?.forEach((candidate, position) => {
      const choice = isCount(candidate.index) ? candidate.index : position;
      reply.progress(choice, candidate.finishReason, whole);
      for (const { text, thought, functionCall } of candidate.content?.parts ?? []) {
        reply.say(thought ? "thinking" : "text", text, choice);
        if (!functionCall) continue;
        // Vertex can stream arguments as values at JSON paths, which are passed on as they are, one a line.
        const input = functionCall.args ?? functionCall.partialArgs?.map((arg) => `${JSON.stringify(arg)}\n`).join("");
        reply.toolCall({ ...functionCall, input }, choice);
      }
    });
  },
};

function readUsage(usage: UsageMetadata, reply: Reply): void {
  const { parts } = reply;
  restate(parts, {
    prompt: usage.promptTokenCount,
    toolResults: usage.toolUsePromptTokenCount,
    candidates: usage.candidatesTokenCount,
    thoughts: usage.thoughtsTokenCount,
  });
  // `totalTokenCount` is the sum of all four.
  restate(reply.usage, {
    input: sum(parts.prompt, parts.toolResults),
    output: sum(parts.candidates, parts.thoughts),
    cacheRead: usage.cachedContentTokenCount,
    reasoning: parts.thoughts,
  });
  restate(reply.billing.units, {
    input_audio_tokens: tokensOf("AUDIO", usage.promptTokensDetails),
    cache_audio_read_tokens: tokensOf("AUDIO", usage.cacheTokensDetails),
    output_audio_tokens: tokensOf("AUDIO", usage.candidatesTokensDetails),
    output_image_tokens: tokensOf("IMAGE", usage.candidatesTokensDetails),
  });
}

function tokensOf(modality: string, details: ByModality | undefined): number | undefined {
  return details?.find((detail) => detail.modality === modality)?.tokenCount;
}
