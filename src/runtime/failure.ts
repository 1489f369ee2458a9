import { errorTypeOf } from "../hooks/outcome.js";

const MAX_TEXT = 500;

export class HandlerTimeout extends Error {
  override name = "TimeoutError";

  constructor(timeoutMs: number) {
    super(`timed out after ${Math.round(timeoutMs)}ms`);
  }
}

/** How a hook that fails closed rejects. Its message quotes the plugin's error, so it is for the caller only. */
export class HookError extends Error {
  override name = "HookError";

  constructor(
    readonly hook: string,
    readonly pluginId: string,
    cause: unknown,
  ) {
    super(`[hooks] ${hook} handler from ${pluginId} failed: ${oneLine(textOf(cause))}`, { cause });
  }
}

/** The message of any thrown value, even one that throws when read. */
export function textOf(thrown: unknown): string {
  try {
    return String((thrown as Error | undefined)?.message || thrown).trim() || "unknown error";
  } catch {
    return "unknown error";
  }
}

export const oneLine = (text: string): string =>
  text
    .slice(0, MAX_TEXT)
    .replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]+/gu, " ")
    .trim();

/** Says what was thrown and where, but not its message, which may quote a prompt or a key. */
export function describeWithoutText(thrown: unknown): string {
  try {
    if (thrown instanceof HandlerTimeout) return thrown.message;
    const { stack = "", message } = thrown as Error;
    const frames = stack.includes(message) ? stack.slice(stack.indexOf(message) + message.length) : "";
    const place = /^ +at (?:.* \()?((?:file:|\/|[A-Z]:\\).*:\d+:\d+)\)?$/m.exec(frames)?.[1];
    return place ? `${errorTypeOf(thrown)} at ${oneLine(place)}` : errorTypeOf(thrown);
  } catch {
    return "a value that is not an Error";
  }
}
