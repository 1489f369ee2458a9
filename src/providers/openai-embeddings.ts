import { restate, type WireFormat } from "./format.js";

interface EmbeddingsMessage {
  model?: string;
  usage?: { prompt_tokens?: number; total_tokens?: number };
}

export const openaiEmbeddings: WireFormat<EmbeddingsMessage> = {
  notable: /"(?:usage|error)"/,
  contentMembers: ["data", "embedding"],
  read({ model, usage }, reply) {
    reply.describe(model);
    // Voyage and Jina state only the total, and an embedding has no output tokens.
    restate(reply.usage, { input: usage?.prompt_tokens ?? usage?.total_tokens });
  },
};
