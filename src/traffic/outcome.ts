import type { ModelCallEnded } from "../hooks/catalog/model.js";
import type { ProviderError, ResponseSummary } from "../providers/index.js";

/** Why a call's transport stopped early. `unreachable` is a connection that was never made. */
export type Failure = NonNullable<ModelCallEnded["failureKind"]> | "unreachable";

export type Verdict = Pick<ModelCallEnded, "outcome" | "failureKind" | "errorType">;
type ErrorType = Verdict["errorType"];

/** Errors that share their status with others and need a different remedy. */
const TYPE_BY_CODE = new Map<unknown, ErrorType>([
  ["context_length_exceeded", "context_length"],
  ["exceed_context_size_error", "context_length"],
  ["too_many_prompt_tokens", "context_length"],
  ["insufficient_quota", "billing"],
  ["content_filter", "content_filter"],
  ["content_policy_violation", "content_filter"],
]);
/** Most hosts say these only in the message. */
const TYPE_BY_MESSAGE: [RegExp, ErrorType][] = [
  [/(?:prompt|input) (?:is )?too long|max(?:imum)? (?:context|prompt) length/i, "context_length"],
  [/exceeds? (?:the )?(?:maximum number of tokens|(?:available )?context (?:limit|size|window))/i, "context_length"],
  [/credit balance is too low/i, "billing"],
];

/** For an error inside a 200 response, by the status it would have had. */
const TYPE_BY_STATUS = new Map<number, ErrorType>([
  [401, "auth"],
  [402, "billing"],
  [403, "auth"],
  [404, "not_found"],
  [408, "timeout"],
  [429, "rate_limit"],
  [503, "overloaded"],
  [504, "timeout"],
  [529, "overloaded"],
]);

const FAILURE_BY_CODE = new Map<unknown, Failure>([
  ["ETIMEDOUT", "timeout"],
  ["UND_ERR_CONNECT_TIMEOUT", "timeout"],
  ["UND_ERR_HEADERS_TIMEOUT", "timeout"],
  ["UND_ERR_BODY_TIMEOUT", "timeout"],
  ["UND_ERR_SOCKET", "connection_closed"],
  ["EPIPE", "connection_closed"],
  ["ECONNRESET", "connection_reset"],
]);

/** Classifies an error from `node:http` or `fetch`. */
export function failureOf(error: unknown, responded: boolean): Failure {
  const { name, cause } = (error ?? {}) as Error;
  if (name === "TimeoutError") return "timeout";
  if (name === "AbortError") return "aborted";
  const { code, syscall } = (cause ?? error ?? {}) as NodeJS.ErrnoException;
  // `node:http` also says ECONNRESET for an orderly close that came too early. Only a real reset names a system call.
  if (code === "ECONNRESET" && !syscall) return "connection_closed";
  return FAILURE_BY_CODE.get(code) ?? (responded ? "connection_closed" : "unreachable");
}

/**
 * What the provider said comes before how the connection ended: SDKs hang up as soon as they see an error status, an
 * error event or the terminal event, and none of those is a client's abort.
 */
export function judge(status: number | undefined, body: ResponseSummary, failure: Failure | undefined): Verdict {
  const { error } = body;
  if (status !== undefined && status >= 300) return { outcome: "error", errorType: error && namedType(error) };
  if (error) return { outcome: "error", errorType: namedType(error) ?? typeOfStatus(error.status) };
  if (failure === "unreachable") return { outcome: "error", errorType: failure };
  if (failure === "aborted" && body.finished) return { outcome: "completed" };
  const failureKind = failure ?? (body.truncated ? "connection_closed" : undefined);
  return failureKind ? { outcome: "error", failureKind } : { outcome: "completed" };
}

function namedType({ code, message = "" }: ProviderError): ErrorType {
  return TYPE_BY_CODE.get(code) ?? TYPE_BY_MESSAGE.find(([wording]) => wording.test(message))?.[1];
}

function typeOfStatus(status: number | undefined): ErrorType {
  if (status === undefined) return "stream_error";
  return TYPE_BY_STATUS.get(status) ?? (status < 500 ? "invalid_request" : "server_error");
}
