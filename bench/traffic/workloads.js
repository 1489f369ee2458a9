/** Chat Completions calls, shaped and sized as OpenAI's are. */

const PROSE = 'The handler reads "config.json" and returns the first match.\n'.repeat(16);
const HEAD = { id: "chatcmpl-ASv9ejXDUtAhGOJJxWuw026zdinc4", created: 1731456250, model: "gpt-4o-mini-2024-07-18" };
const TAIL = { service_tier: "default", system_fingerprint: "fp_0ba0d124f1" };
const USAGE = {
  prompt_tokens: 1149,
  completion_tokens: 100,
  total_tokens: 1249,
  prompt_tokens_details: { cached_tokens: 1024, audio_tokens: 0 },
  completion_tokens_details: { reasoning_tokens: 0, audio_tokens: 0 },
};

export const OUTPUT_TOKENS = USAGE.completion_tokens;

/** About 1 kB a message. */
export function chatRequest(messages, stream) {
  return {
    model: "gpt-4o-mini",
    messages: Array.from({ length: messages }, (_, index) => ({
      role: index % 2 ? "assistant" : "user",
      content: PROSE,
    })),
    ...(stream && { stream, stream_options: { include_usage: true } }),
  };
}

/** A whole answer for no `chunks`, else a stream of that many deltas. */
export function chatResponse(chunks) {
  const headers = {
    "content-type": chunks ? "text/event-stream" : "application/json",
    "x-request-id": "req_5f1c0de7a1b24c6e9d3f8a7b6c5d4e3f",
    "x-ratelimit-limit-requests": "30000",
    "x-ratelimit-remaining-requests": "29999",
    "x-ratelimit-limit-tokens": "150000000",
    "x-ratelimit-remaining-tokens": "149998000",
  };
  if (!chunks) {
    const choices = [{ index: 0, message: { role: "assistant", content: PROSE.slice(0, 400) }, finish_reason: "stop" }];
    const body = { ...HEAD, object: "chat.completion", choices, usage: USAGE, ...TAIL };
    return { headers, pieces: [Buffer.from(JSON.stringify(body, null, 2))] };
  }
  const event = (choices, usage = null) =>
    JSON.stringify({ ...HEAD, object: "chat.completion.chunk", ...TAIL, choices, usage });
  const delta = (delta, finish_reason = null) => event([{ index: 0, delta, logprobs: null, finish_reason }]);
  const events = [...Array(chunks).fill(delta({ content: " word" })), delta({}, "stop"), event([], USAGE), "[DONE]"];
  return { headers, pieces: events.map((data) => Buffer.from(`data: ${data}\n\n`)) };
}

/** The output tokens that a scrape has counted, to prove that every measured call was read to its usage. */
export function outputTokensIn(scrape) {
  return Number(/^gen_ai_client_token_usage_sum\{.*"output".*\} (\d+)/m.exec(scrape)?.[1]);
}

export const PEERS = new URL("../../.tools/peers/", import.meta.url);
