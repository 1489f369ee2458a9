import type { Transform } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import {
  brotliDecompressSync,
  constants,
  createBrotliDecompress,
  createUnzip,
  unzipSync,
  type ZlibOptions,
} from "node:zlib";

/** A body may expand to this much, plus `MAX_RATIO` times its compressed size. Real streams stay under 50 times. */
export const FREE_EXPANSION_BYTES = 16 * 1024 * 1024;
export const MAX_RATIO = 200;
/** The client never waits for our copy, so compressed bytes can pile up if they arrive faster than we inflate them. */
const MAX_BACKLOG_BYTES = 32 * 1024 * 1024;

/** Up to this size, a body that arrives whole is inflated on the spot. A zlib stream costs more than the whole call. */
const MAX_WHOLE_BYTES = 32 * 1024;

interface Coding {
  stream(options: ZlibOptions): Transform;
  whole(bytes: Uint8Array, options: ZlibOptions): Buffer;
  /** Flushing at the end, rather than demanding a trailer, yields what a severed body held. */
  finishFlush: number;
}

const ZLIB: Coding = { stream: createUnzip, whole: unzipSync, finishFlush: constants.Z_SYNC_FLUSH };
const CODINGS = new Map<string, Coding>([
  ["gzip", ZLIB],
  ["x-gzip", ZLIB],
  ["deflate", ZLIB],
  [
    "br",
    { stream: createBrotliDecompress, whole: brotliDecompressSync, finishFlush: constants.BROTLI_OPERATION_FLUSH },
  ],
]);

export type DecodeProblem = "unknown_encoding" | "malformed" | "too_large" | "unreadable_stream";

/** Reduces an `Accept-Encoding` header to the codings we can read. */
export function readableEncodings(accepted: string | undefined): string {
  const readable = accepted?.split(",").filter((entry) => codingNamed(entry));
  // With no header at all, a server may choose any coding.
  return readable?.join(",").trim() || "identity";
}

export function codingNamed(entry: string): Coding | undefined {
  return CODINGS.get((entry.split(";", 1)[0] as string).trim().toLowerCase());
}

export function isEncoded(contentEncoding: string | undefined): contentEncoding is string {
  return Boolean(contentEncoding) && contentEncoding?.toLowerCase() !== "identity";
}

/** Turns our copy of a response body into text. After a problem it ignores the rest. */
export class BodyDecoder {
  problem?: DecodeProblem;
  readonly #utf8 = new StringDecoder();
  readonly #coding?: Coding;
  #decompressor?: Transform;
  /** The first compressed bytes, kept for a moment in case they are also the last. */
  #held?: Uint8Array;
  #allowedBytes = FREE_EXPANSION_BYTES;

  constructor(
    contentEncoding: string | undefined,
    private readonly onText: (text: string) => void,
  ) {
    if (!isEncoded(contentEncoding)) return;
    this.#coding = codingNamed(contentEncoding);
    if (!this.#coding) this.problem = "unknown_encoding";
  }

  write(bytes: Uint8Array): void {
    const coding = this.#coding;
    if (this.problem) return;
    if (!coding) {
      this.#emit(this.#utf8.write(bytes as Buffer));
      return;
    }
    this.#allowedBytes += bytes.length * MAX_RATIO;
    if (!this.#decompressor && !this.#held && bytes.length <= MAX_WHOLE_BYTES) {
      this.#held = bytes;
      queueMicrotask(() => this.#held && this.#streaming(coding));
    } else if (this.#streaming(coding).writableLength > MAX_BACKLOG_BYTES) this.#giveUp("too_large");
    else this.#decompressor?.write(bytes);
  }

  /** Calls `done` after the last text: at once, unless bytes are still being decompressed. */
  end(done: () => void): void {
    const finish = () => {
      this.#emit(this.#utf8.end());
      done();
    };
    if (this.#coding && this.#held) this.#inflateWhole(this.#coding, this.#held);
    if (this.#decompressor && !this.#decompressor.destroyed) this.#decompressor.once("close", finish).end();
    else finish();
  }

  #inflateWhole(coding: Coding, bytes: Uint8Array): void {
    let whole: Buffer;
    try {
      whole = coding.whole(bytes, { finishFlush: coding.finishFlush, maxOutputLength: MAX_WHOLE_BYTES * 32 });
    } catch {
      // Large or damaged. The stream yields as much as can be read, and names the problem.
      this.#streaming(coding);
      return;
    }
    this.#held = undefined;
    this.#emit(this.#utf8.write(whole));
  }

  #streaming({ stream, finishFlush }: Coding): Transform {
    this.#decompressor ??= stream({ finishFlush })
      .on("data", (bytes: Buffer) => {
        this.#allowedBytes -= bytes.length;
        if (this.#allowedBytes < 0) this.#giveUp("too_large");
        else this.#emit(this.#utf8.write(bytes));
      })
      .on("error", () => this.#giveUp("malformed"));
    if (this.#held) this.#decompressor.write(this.#held);
    this.#held = undefined;
    return this.#decompressor;
  }

  #emit(text: string): void {
    if (text !== "" && !this.problem) this.onText(text);
  }

  #giveUp(problem: DecodeProblem): void {
    this.problem ??= problem;
    this.#decompressor?.destroy();
  }
}
