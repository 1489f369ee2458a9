import { isRecord, type Json } from "../hooks/context.js";
import { isEscaped } from "../providers/json-splitter.js";

export const MAX_JSON_DEPTH = 256;
/** `[],` is three bytes on the wire and forty in memory, so size alone does not bound a parse. */
export const MAX_JSON_VALUES = 2_000_000;

const QUOTE = 0x22;
const COMMA = 0x2c;
// `[` and `{` differ in one bit, and so do `]` and `}`.
const BRACKET_BIT = 0x20;
const OPEN = 0x7b;
const CLOSE = 0x7d;

function endOfString(text: string, opening: number): number {
  for (let quote = text.indexOf('"', opening + 1); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    if (!isEscaped(text, opening, quote)) return quote;
  }
  return text.length;
}

function pastLimits(text: string): string | undefined {
  let depth = 0;
  let values = 0;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code === QUOTE) index = endOfString(text, index);
    else if (code === COMMA) values++;
    else if ((code | BRACKET_BIT) === CLOSE) depth--;
    else if ((code | BRACKET_BIT) === OPEN) {
      values++;
      if (++depth > MAX_JSON_DEPTH) return `nested more than ${MAX_JSON_DEPTH} levels deep`;
    }
    if (values > MAX_JSON_VALUES) return `made of more than ${MAX_JSON_VALUES} values`;
  }
  return undefined;
}

/** The object, or words that complete "it is ...". They never quote the text, as the parser's own message would. */
export function parseJsonObject(text: string): Json | string {
  const excess = text.length > 2 * MAX_JSON_DEPTH ? pastLimits(text) : undefined;
  if (excess) return excess;
  try {
    const value: unknown = JSON.parse(text);
    return isRecord(value) ? value : `not a JSON object${Array.isArray(value) ? " but an array" : ""}`;
  } catch (error) {
    if (text.includes("\0")) return "not UTF-8 text";
    if (/after JSON/.test((error as Error).message) && /\}\s*\{/.test(text))
      return "several objects with no line break between them, as from curl without --data-binary";
    const position = /at position (\d+)/.exec((error as Error).message)?.[1];
    const complete = text.trimEnd().endsWith("}") || !text.trimStart().startsWith("{");
    if (!complete) return "not valid JSON: it ends before the object does";
    return position ? `not valid JSON at character ${Number(position) + 1}` : "not valid JSON";
  }
}
