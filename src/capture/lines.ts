/** Carried in `v` by every line we write. Adding a field keeps it; changing a field's meaning raises it. */
export const FORMAT_VERSION = 1;

/** The longest line that is written or read, without its line break. */
export const MAX_LINE_BYTES = 32 * 1024 * 1024;

export const NEWLINE = 0x0a;

export function countLineBreaks(bytes: Buffer): number {
  let count = 0;
  for (let at = bytes.indexOf(NEWLINE); at !== -1; at = bytes.indexOf(NEWLINE, at + 1)) count++;
  return count;
}

interface CallLine {
  v: typeof FORMAT_VERSION;
  /** Milliseconds since the Unix epoch. */
  ts: number;
  callId: string;
  /** Counts the lines of one call from 0, so that a reader can tell when some were lost. */
  seq: number;
  traceId: string;
  runId?: string;
}

export interface CallStartLine extends CallLine {
  event: "call_start";
  /** The wire format, such as `openai-chat` or `anthropic-messages`. */
  api: string;
  provider: string;
  model?: string;
  method: string;
  /** Never includes the query, where some providers take the API key. */
  path: string;
}

export interface ChunkLine extends CallLine {
  event: "chunk";
  /** Joining a call's `data` gives its decoded response body exactly. */
  data: string;
}

export interface CallEndLine extends CallLine {
  event: "call_end";
  outcome: "completed" | "error" | "aborted";
  durationMs: number;
  httpStatus?: number;
  /** Allowlisted response headers: content type, request id, rate limits and retry hints. */
  headers?: Record<string, string>;
  requestId?: string;
  requestIdHash?: string;
  errorType?: string;
  failureKind?: string;
  /** The transport broke before the body's end, as opposed to an error stated in a whole body. */
  severed?: boolean;
  /** Why the chunks hold none of the body, or only its start. */
  uncaptured?: string;
  usage?: object;
}

export type CaptureLine = CallStartLine | ChunkLine | CallEndLine;
