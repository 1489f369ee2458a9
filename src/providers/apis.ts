import { anthropicMessages } from "./anthropic.js";
import type { WireFormat } from "./format.js";
import { gemini } from "./gemini.js";
import { ollama } from "./ollama.js";
import { openaiChat } from "./openai-chat.js";
import { openaiEmbeddings } from "./openai-embeddings.js";
import { openaiResponses } from "./openai-responses.js";

export type Api = "openai-chat" | "openai-responses" | "openai-embeddings" | "anthropic-messages" | "gemini" | "ollama";

/** The wire formats by name, each with the end of the paths that speak it. */
export const APIS: Record<Api, { path: RegExp; format: WireFormat }> = {
  "openai-chat": { path: /\/chat\/completions\/?$/, format: openaiChat },
  "openai-responses": { path: /\/responses\/?$/, format: openaiResponses },
  "openai-embeddings": { path: /\/embeddings\/?$/, format: openaiEmbeddings },
  // Adding a message to one of OpenAI's threads calls no model.
  "anthropic-messages": { path: /\/messages(?<!\/threads\/[^/]+\/messages)\/?$/, format: anthropicMessages },
  gemini: { path: /(?::|%3[Aa])(?:generateContent|streamGenerateContent)$/, format: gemini },
  ollama: { path: /\/api\/(?:chat|generate)\/?$/, format: ollama },
};

const NAMES = Object.keys(APIS) as Api[];

export function isApi(name: unknown): name is Api {
  return NAMES.includes(name as Api);
}

/** The wire format of a POST to `path` (without its query), or undefined if that is not a model call. */
export function apiOfPath(path: string): Api | undefined {
  return NAMES.find((name) => APIS[name].path.test(path));
}
