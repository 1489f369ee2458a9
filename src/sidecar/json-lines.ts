import { isUtf8 } from "node:buffer";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { HTTPException } from "hono/http-exception";
import type { Json } from "../hooks/context.js";
import { parseJsonObject } from "./json.js";

export const MAX_LINES = 500_000;
export const MAX_LISTED_REJECTIONS = 1000;
const LINES_PER_SLICE = 2000;
const LINE_FEED = 0x0a;

export interface LinesResult {
  accepted: number;
  rejected: { line: number; error: string }[];
  /** Present when more lines were rejected than are listed. */
  unlisted?: number;
}

function lineEnds(bytes: Buffer): number[] {
  const ends: number[] = [];
  for (let start = 0; start < bytes.length; ) {
    if (ends.length === MAX_LINES)
      throw new HTTPException(413, { message: `the body has more than ${MAX_LINES} lines` });
    const end = bytes.indexOf(LINE_FEED, start);
    ends.push(end < 0 ? bytes.length : end);
    start = (ends.at(-1) as number) + 1;
  }
  return ends;
}

/**
 * Hands each JSON line to `take`, which rejects it by returning the cause. A bad line spoils no other.
 * Between slices it awaits `pause`, so that a large batch does not hold up the server.
 */
export async function readJsonLines(
  body: Uint8Array,
  take: (value: Json, line: number, text: string) => string | undefined,
  pause: () => Promise<unknown> = yieldToEventLoop,
): Promise<LinesResult> {
  const bytes = Buffer.from(body.buffer, body.byteOffset, body.length);
  const result: LinesResult = { accepted: 0, rejected: [] };
  let start = 0;
  let line = 0;
  for (const end of lineEnds(bytes)) {
    // `trim` also removes a carriage return and a byte order mark.
    const text = bytes.toString("utf8", start, end).trim();
    const misencoded = text.includes("\ufffd") && !isUtf8(bytes.subarray(start, end));
    start = end + 1;
    if (++line % LINES_PER_SLICE === 0) await pause();
    if (text === "") continue;
    const value = misencoded ? "not UTF-8 text" : parseJsonObject(text);
    const error = typeof value === "string" ? `${value} (each line must be one whole object)` : take(value, line, text);
    if (error === undefined) result.accepted++;
    else if (result.rejected.length < MAX_LISTED_REJECTIONS) result.rejected.push({ line, error });
    else result.unlisted = (result.unlisted ?? 0) + 1;
  }
  return result;
}
