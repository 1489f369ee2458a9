import { statSync } from "node:fs";
import { resolve } from "node:path";
import { countLineBreaks, MAX_LINE_BYTES, NEWLINE } from "./lines.js";
import { RotatingFile } from "./rotating-file.js";

export const DEFAULT_CAPTURE_MAX_BYTES = 256 * 1024 * 1024;

/** Twice the largest line or request body, so only a disk that is falling behind fills it. */
const MAX_QUEUED_BYTES = 2 * MAX_LINE_BYTES;
/** Lines wait this long for company: one system call per line would cost ten times the rest of the work. */
const LINGER_MS = 50;
/** Lines are encoded straight into buffers of this size, which spares joining them and keeps them off the heap. */
const BLOCK_BYTES = 256 * 1024;

export type CaptureDropReason = "queue_full" | "disk_full" | "write_error" | "too_large" | "invalid" | "closed";

export interface CaptureOptions {
  path: string;
  /** The cap on the file and its rotated files together. The oldest lines make way. */
  maxBytes?: number;
  /** Told of every line that was not written. */
  onDrop?(reason: CaptureDropReason, lines: number): void;
}

export interface Capture {
  readonly path: string;
  /** A longer line is dropped. */
  readonly maxLineBytes: number;
  /** Queues one line. Never throws or waits; false if the line was dropped at once. */
  write(record: object): boolean;
  /**
   * Writes lines that are JSON already, none longer than `maxLineBytes`, and tells their fate: the first `written`
   * are in the file, and the rest were dropped for `reason`.
   */
  append(lines: readonly string[]): Promise<Appended>;
  /** Resolves once every earlier line is in the file or counted as dropped. */
  flush(): Promise<void>;
  close(): Promise<void>;
}

export interface Appended {
  written: number;
  reason?: CaptureDropReason;
}

interface Block {
  bytes: Buffer;
  lines: number;
  settle?(result: Appended): void;
}

/** Opens a raw-stream file for appending. Throws if it cannot be written. */
export function createCapture({ maxBytes = DEFAULT_CAPTURE_MAX_BYTES, onDrop, ...options }: CaptureOptions): Capture {
  const path = resolve(options.path);
  const file = openFile(path, maxBytes);
  const maxLineBytes = Math.min(MAX_LINE_BYTES, maxBytes - 1);
  const queue: Block[] = [];
  let queuedBytes = 0;
  /** The unqueued rest of the current buffer. The waiting lines are at its start. */
  let spare = Buffer.alloc(0);
  let waitingBytes = 0;
  let waitingLines = 0;
  let timer: NodeJS.Timeout | undefined;
  let draining = false;
  let closed = false;

  function drop(reason: CaptureDropReason, lines: number): false {
    try {
      if (lines > 0) onDrop?.(reason, lines);
    } catch {
      // A faulty listener must not reach the caller of `write` or stop the queue.
    }
    return false;
  }

  function refusal(): CaptureDropReason | undefined {
    if (closed) return "closed";
    return queuedBytes + waitingBytes >= MAX_QUEUED_BYTES ? "queue_full" : undefined;
  }

  function enqueue(bytes: Buffer, lines: number, settle?: Block["settle"]): void {
    queuedBytes += bytes.length;
    queue.push({ bytes, lines, settle });
    if (!draining) void drain();
  }

  function enqueueWaiting(): void {
    clearTimeout(timer);
    timer = undefined;
    if (waitingLines > 0) enqueue(spare.subarray(0, waitingBytes), waitingLines);
    spare = spare.subarray(waitingBytes);
    waitingBytes = 0;
    waitingLines = 0;
  }

  /** Takes the whole queue in each round, so the writer keeps up however seldom a busy event loop turns. */
  async function drain(): Promise<void> {
    draining = true;
    while (queue.length > 0) {
      const blocks = queue.splice(0);
      const failure = await file.append(blocks.map((block) => block.bytes));
      const reason = ["ENOSPC", "EDQUOT"].includes(failure?.error.code ?? "") ? "disk_full" : "write_error";
      // A line that lacks only its line break is readable, and the next append supplies the break.
      let readableBytes = failure ? failure.writtenBytes + 1 : Number.POSITIVE_INFINITY;
      for (const { bytes, lines, settle } of blocks) {
        const written = readableBytes >= bytes.length ? lines : countLineBreaks(bytes.subarray(0, readableBytes));
        readableBytes = Math.max(0, readableBytes - bytes.length);
        queuedBytes -= bytes.length;
        drop(reason, lines - written);
        settle?.(written < lines ? { written, reason } : { written });
      }
    }
    draining = false;
  }

  async function flush(): Promise<void> {
    enqueueWaiting();
    if (draining) await new Promise((settle) => enqueue(Buffer.alloc(0), 0, settle));
  }

  // A host that crashes on a stream is debugged from that stream's last lines. Never ahead of a write under way.
  const onExit = () => draining || waitingLines === 0 || file.appendNow(spare.subarray(0, waitingBytes));
  process.once("exit", onExit);

  return {
    path,
    maxLineBytes,
    write(record) {
      const reason = refusal();
      if (reason) return drop(reason, 1);
      const line = serialise(record);
      if (line === undefined) return drop("invalid", 1);
      // One UTF-16 unit takes at most three bytes, so most lines need no measuring.
      if (line.length * 3 > Math.min(maxLineBytes, spare.length - waitingBytes - 1)) {
        const lineBytes = Buffer.byteLength(line);
        if (lineBytes > maxLineBytes) return drop("too_large", 1);
        if (waitingBytes + lineBytes >= spare.length) {
          enqueueWaiting();
          spare = Buffer.allocUnsafe(Math.max(BLOCK_BYTES, lineBytes + 1));
        }
      }
      waitingBytes += spare.write(line, waitingBytes);
      spare[waitingBytes++] = NEWLINE;
      waitingLines++;
      timer ??= setTimeout(enqueueWaiting, LINGER_MS);
      return true;
    },
    async append(lines) {
      if (lines.length === 0) return { written: 0 };
      const reason = refusal();
      if (reason) {
        drop(reason, lines.length);
        return { written: 0, reason };
      }
      enqueueWaiting();
      return new Promise((settle) => enqueue(Buffer.from(`${lines.join("\n")}\n`), lines.length, settle));
    },
    flush,
    async close() {
      closed = true;
      process.off("exit", onExit);
      await flush();
      file.close();
    },
  };
}

function openFile(path: string, maxBytes: number): RotatingFile {
  try {
    if (!Number.isSafeInteger(maxBytes) || maxBytes <= 0) {
      throw new Error(`the size cap must be a positive whole number of bytes, not ${maxBytes}`);
    }
    // Rotation would delete such a file whole at the first write. A cap that was lowered on purpose is obeyed.
    if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > Math.max(maxBytes, DEFAULT_CAPTURE_MAX_BYTES)) {
      throw new Error(`the file is already larger than the cap of ${maxBytes} bytes; move it or raise the cap`);
    }
    const file = new RotatingFile(path, maxBytes);
    file.open();
    return file;
  } catch (cause) {
    throw new Error(`cannot write the raw stream to ${path}: ${(cause as Error).message}`, { cause });
  }
}

function serialise(record: object): string | undefined {
  try {
    const line: string | undefined = JSON.stringify(record);
    return line?.startsWith("{") ? line : undefined;
  } catch {
    return undefined;
  }
}
