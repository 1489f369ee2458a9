import { restate, type WireFormat } from "./format.js";

interface OllamaMessage {
  model?: string;
  /** From `/api/chat`. */
  message?: {
    content?: string;
    thinking?: string;
    tool_calls?: { id?: string; function?: { name?: string; arguments?: unknown } }[];
  };
  /** From `/api/generate`. */
  response?: string;
  thinking?: string;
  done?: boolean;
  done_reason?: string;
  prompt_eval_count?: number;
  prompt_eval_cached_count?: number;
  eval_count?: number;
}

/** A stream is one JSON object a line, and a whole response looks like its last line. */
export const ollama: WireFormat<OllamaMessage> = {
  notable: /"done"\s*:\s*true|"error"/,
  contentMembers: ["context"],
  read(line, reply) {
    reply.describe(line.model);
    reply.finished = line.done !== false;
    reply.finishReason(line.done_reason);
    restate(reply.usage, {
      input: line.prompt_eval_count,
      output: line.eval_count,
      cacheRead: line.prompt_eval_cached_count,
    });
    reply.say("thinking", line.message?.thinking ?? line.thinking);
    reply.say("text", line.message?.content ?? line.response);
    for (const call of line.message?.tool_calls ?? []) {
      reply.toolCall({ id: call.id, name: call.function?.name, input: call.function?.arguments });
    }
  },
};
