import { asText, isCount, type ProviderError } from "./format.js";

/** The statuses that Anthropic and OpenAI document for the errors they can also send inside a stream. */
const STATUS_BY_NAME = new Map([
  ["invalid_request_error", 400],
  ["invalid_prompt", 400],
  ["authentication_error", 401],
  ["billing_error", 402],
  ["permission_error", 403],
  ["not_found_error", 404],
  ["rate_limit_error", 429],
  ["rate_limit_exceeded", 429],
  ["api_error", 500],
  ["server_error", 500],
  ["timeout_error", 504],
  ["overloaded_error", 529],
]);

/**
 * Reads an error as a provider states it. Ollama sends a string. The others send an object that names the error in
 * `code` (OpenAI), `type` (Anthropic) or `status` (Gemini), some with a status in `code` or `status_code`.
 */
export function readError(error: unknown): ProviderError {
  if (typeof error !== "object" || error === null) return { message: asText(error) };
  const { code, type, status, status_code, message, detail } = error as Record<string, unknown>;
  const names = [code, type, status].filter((name) => typeof name === "string");
  const statuses = [status_code, code, ...names.map((name) => STATUS_BY_NAME.get(name))];
  return {
    code: names[0],
    status: statuses.filter(isCount).find((value) => value >= 400 && value < 600),
    message: asText(message) ?? asText(detail),
  };
}
