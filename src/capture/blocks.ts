import { setTimeout as sleep } from "node:timers/promises";
import { FileSequence, type SequenceFile } from "./file-sequence.js";
import { countLineBreaks, MAX_LINE_BYTES, NEWLINE } from "./lines.js";

const READ_BYTES = 512 * 1024;
/** Polling, unlike change notification, also works on network and container mounts. */
const POLL_MS = 100;

/** A run of whole lines from one file. Only a file's last line can lack its line break. */
export interface Block {
  file: string;
  firstLine: number;
  lines: number;
  /** Overwritten by the next read: a new buffer for each made garbage collection the largest cost of a search. */
  bytes: Buffer;
}

/** Something a reader passed over. `error` never quotes the line. */
export interface Problem {
  file: string;
  line?: number;
  error: string;
}

export interface ReadOptions {
  /** Wait for more lines at the end, giving `"idle"` each time there are none. */
  follow?: boolean;
  /** Ends the reading without an error. */
  signal?: AbortSignal;
  onProblem?(problem: Problem): void;
}

/** Reads a capture through its rotated files, oldest line first, holding one block at a time. */
export class BlockReader {
  readonly #path: string;
  readonly #options: ReadOptions;
  readonly #files: FileSequence;
  readonly #buffer = Buffer.allocUnsafe(READ_BYTES);
  #skipBytes = 0;

  constructor(path: string, options: ReadOptions = {}) {
    this.#path = path;
    this.#options = options;
    this.#files = new FileSequence(path, () =>
      options.onProblem?.({ file: path, error: "some lines were rotated away before they could be read" }),
    );
  }

  /** Leaves out what is in the capture now. Line numbers then count from this point. */
  async skipToEnd(): Promise<void> {
    this.#skipBytes = await this.#files.skipRotated();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Block | "idle"> {
    const { follow, signal } = this.#options;
    let found = false;
    while (!signal?.aborted) {
      const file = await this.#files.openNext();
      if (!file) {
        if (!follow && !found) throw new NoCaptureError(this.#path);
        if (!follow) return;
        yield* idle();
        continue;
      }
      found = true;
      try {
        yield* this.#readFile(file);
        if (!follow && file.index === undefined) return;
        await this.#files.finish(file);
      } finally {
        await file.handle.close();
      }
    }
  }

  async *#readFile(file: SequenceFile): AsyncGenerator<Block | "idle"> {
    const { follow, signal, onProblem } = this.#options;
    let position = this.#skipBytes;
    this.#skipBytes = 0;
    let cutter = new LineCutter(file.path, onProblem);
    let last = !follow;
    while (!signal?.aborted) {
      const { buffer, bytesRead } = await file.handle.read(this.#buffer, 0, READ_BYTES, position);
      if (bytesRead > 0) {
        const bytes = buffer.subarray(0, bytesRead);
        if (position === 0) refuseOtherEncodings(file.path, bytes);
        position += bytesRead;
        yield* cutter.take(bytes);
      } else if (last) {
        return yield* cutter.end();
      } else if (await this.#files.isRetired(file)) {
        // Read once more: lines may have arrived between our last read and the rotation.
        last = true;
      } else if ((await file.handle.stat()).size < position) {
        position = 0;
        cutter = new LineCutter(file.path, onProblem);
      } else {
        yield* idle();
      }
    }
  }
}

/** A copy of the block's last `count` lines, which outlives the next read. */
export function lastLines({ file, firstLine, lines, bytes }: Block, count: number): Block {
  const kept = Math.min(count, lines);
  let start = kept < lines ? bytes.length : 0;
  for (let line = 0; line < kept && start > 0; line++) start = bytes.lastIndexOf(NEWLINE, start - 2) + 1;
  return { file, firstLine: firstLine + lines - kept, lines: kept, bytes: Buffer.from(bytes.subarray(start)) };
}

export class NoCaptureError extends Error {
  constructor(path: string) {
    super(`no raw stream at ${path}: capture one with "serve --raw-stream", or name the file with --raw-stream-path`);
  }
}

async function* idle(): AsyncGenerator<"idle"> {
  yield "idle";
  await sleep(POLL_MS);
}

/** A search in such a file would find nothing and give no reason. */
function refuseOtherEncodings(path: string, start: Buffer): void {
  const magic = start.toString("hex", 0, 2);
  if (magic === "1f8b") throw new Error(`${path} is compressed; unpack it with gunzip first`);
  if (["fffe", "feff", "7b00", "007b"].includes(magic)) throw new Error(`${path} is UTF-16; save it as UTF-8`);
}

/** Cuts a file's bytes at line breaks, without looking inside the lines. */
class LineCutter {
  readonly #file: string;
  readonly #onProblem: ReadOptions["onProblem"];
  #line = 1;
  #partial: Buffer[] = [];
  #partialBytes = 0;

  constructor(file: string, onProblem: ReadOptions["onProblem"]) {
    this.#file = file;
    this.#onProblem = onProblem;
  }

  *take(bytes: Buffer): Generator<Block> {
    const start = bytes.indexOf(NEWLINE) + 1;
    const end = bytes.lastIndexOf(NEWLINE) + 1;
    if (start > 0) {
      this.#hold(bytes.subarray(0, start));
      yield* this.end();
    }
    if (end > start) {
      const whole = bytes.subarray(start, end);
      yield this.#block(whole, countLineBreaks(whole));
    }
    this.#hold(bytes.subarray(end));
  }

  /** Ends the line in hand. */
  *end(): Generator<Block> {
    if (this.#tooLong()) {
      this.#onProblem?.({ file: this.#file, line: this.#line++, error: `longer than ${MAX_LINE_BYTES} bytes` });
    } else if (this.#partialBytes > 0) {
      yield this.#block(Buffer.concat(this.#partial), 1);
    }
    this.#partial = [];
    this.#partialBytes = 0;
  }

  #hold(bytes: Buffer): void {
    this.#partialBytes += bytes.length;
    if (this.#tooLong()) this.#partial = [];
    else this.#partial.push(Buffer.from(bytes));
  }

  #tooLong(): boolean {
    return this.#partialBytes > MAX_LINE_BYTES + "\r\n".length;
  }

  #block(bytes: Buffer, lines: number): Block {
    const block = { file: this.#file, firstLine: this.#line, lines, bytes };
    this.#line += lines;
    return block;
  }
}
