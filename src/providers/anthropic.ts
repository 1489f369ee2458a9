import { type Reply, restate, sum, type WireFormat } from "./format.js";

interface Block {
  type?: string;
  text?: string;
  thinking?: string;
  id?: string;
  name?: string;
  input?: unknown;
}

interface Counts {
  input_tokens?: number;
  output_tokens?: number;
  cache_read_input_tokens?: number;
  cache_creation_input_tokens?: number;
}

interface Message {
  model?: string;
  content?: Block[];
  stop_reason?: string;
  usage?: Counts & {
    iterations?: (Counts & { type?: string })[];
    cache_creation?: { ephemeral_1h_input_tokens?: number };
    output_tokens_details?: { thinking_tokens?: number };
    server_tool_use?: { web_search_requests?: number };
  };
}

interface StreamEvent {
  type?: string;
  index?: number;
  message?: Message;
  content_block?: Block;
  delta?: Block & { partial_json?: string; stop_reason?: string };
}

export const anthropicMessages: WireFormat<Message & StreamEvent> = {
  notable: /"(?:message_(?:start|delta|stop)|error)"/,
  contentMembers: ["content"],
  read(event, reply) {
    const { index = 0, delta } = event;
    switch (event.type) {
      case undefined:
      case "message":
        return readMessage(event, reply);
      case "message_start":
        return event.message && readMessage(event.message, reply);
      case "message_delta":
        return readMessage({ usage: event.usage, stop_reason: delta?.stop_reason }, reply);
      case "message_stop":
        reply.finished = true;
        return;
      case "content_block_start": {
        // A streamed tool call starts with `{}` as its input, which the deltas replace. One made by code starts whole.
        const block = event.content_block ?? {};
        return readBlock(Object.keys(block.input ?? {}).length > 0 ? block : { ...block, input: "" }, index, reply);
      }
      case "content_block_delta":
        if (delta?.partial_json) reply.toolCall({ index, input: delta.partial_json });
        else if (delta) readBlock(delta, index, reply);
    }
  },
};

function readMessage({ model, content, stop_reason, usage }: Message, reply: Reply): void {
  reply.describe(model);
  reply.finishReason(stop_reason);
  if (usage) {
    // Server-side compaction is billed, but stated only among the iterations.
    const compactions = usage.iterations?.filter(({ type }) => type === "compaction");
    const total = (count: keyof Counts) => {
      const compacted = compactions && sum(...compactions.map((compaction) => compaction[count]));
      restate(reply.parts, { [count]: usage[count], [`compacted ${count}`]: compacted });
      return sum(reply.parts[count], reply.parts[`compacted ${count}`]);
    };
    const [cacheRead, cacheWrite] = [total("cache_read_input_tokens"), total("cache_creation_input_tokens")];
    restate(reply.usage, {
      // Anthropic leaves both cache counts out of `input_tokens`, and a later event may restate any of the three.
      input: sum(total("input_tokens"), cacheRead, cacheWrite),
      output: total("output_tokens"),
      cacheRead,
      cacheWrite,
      reasoning: usage.output_tokens_details?.thinking_tokens,
    });
    restate(reply.billing.units, {
      cache_write_1h_tokens: usage.cache_creation?.ephemeral_1h_input_tokens,
      web_searches: usage.server_tool_use?.web_search_requests,
    });
  }
  content?.forEach((block, index) => {
    readBlock(block, index, reply);
  });
}

function readBlock(block: Block, index: number, reply: Reply): void {
  reply.say("thinking", block.thinking);
  reply.say("text", block.text);
  // Also `server_tool_use` and `mcp_tool_use`.
  if (block.type?.endsWith("tool_use")) reply.toolCall({ ...block, index });
}
