import { codingNamed, type DecodeProblem } from "./body-decoder.js";

/** Inflating holds up the event loop, for some tens of milliseconds at these sizes. A million tokens are about 4 MB. */
export const MAX_COMPRESSED_BYTES = 4 * 1024 * 1024;
export const MAX_INFLATED_BYTES = 16 * 1024 * 1024;

/** Holds a compressed request body and inflates it in one step, since the call's start cannot wait for a stream. */
export class CompressedRequest {
  readonly #pieces: Buffer[] = [];
  #bytes = 0;

  constructor(private readonly contentEncoding: string) {}

  write(piece: string | Buffer): void {
    this.#bytes += piece.length;
    if (this.#bytes > MAX_COMPRESSED_BYTES) this.#pieces.length = 0;
    else this.#pieces.push(Buffer.from(piece));
  }

  /** Gives the body so far, or why it cannot be read, and lets go of it. */
  end(): Buffer | DecodeProblem {
    const compressed = Buffer.concat(this.#pieces.splice(0));
    const coding = codingNamed(this.contentEncoding);
    if (!coding) return "unknown_encoding";
    if (this.#bytes > MAX_COMPRESSED_BYTES) return "too_large";
    try {
      return coding.whole(compressed, { finishFlush: coding.finishFlush, maxOutputLength: MAX_INFLATED_BYTES });
    } catch (error) {
      return (error as NodeJS.ErrnoException).code === "ERR_BUFFER_TOO_LARGE" ? "too_large" : "malformed";
    }
  }
}
