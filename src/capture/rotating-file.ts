import fs from "node:fs";
import { rename, rm, stat } from "node:fs/promises";
import { dirname } from "node:path";
import { NEWLINE } from "./lines.js";
import { listRotatedFiles, type RotatedFile, rotatedFile } from "./rotated-files.js";

/** Rotation gives up this fraction of the capture at a time. */
const FILES_PER_CAP = 8;
const OWNER_ONLY = 0o600;

interface OpenFile {
  fd: number;
  ino: number;
  /** Symlinks resolved, so that rotation moves the file and not a link to it. */
  realPath: string;
  /** Pipes and devices are written as they are: no rotation, and no change of mode. */
  regular: boolean;
  sizeBytes: number;
  /** The last line has no line break, after a crash or a full disk. */
  torn: boolean;
}

export interface AppendFailure {
  error: NodeJS.ErrnoException;
  writtenBytes: number;
}

/** Appends whole lines to `path`, keeping it and its rotated files within `maxBytes`. One append at a time. */
export class RotatingFile {
  readonly #path: string;
  readonly #maxBytes: number;
  #file: OpenFile | undefined;
  #rotated: (RotatedFile & { sizeBytes: number })[] = [];
  #lastIndex = 0;

  constructor(path: string, maxBytes: number) {
    this.#path = path;
    this.#maxBytes = maxBytes;
  }

  /** Synchronous so that start-up can fail on a bad path. Later it runs only after a rotation or a fault. */
  open(): OpenFile {
    fs.mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
    const fd = fs.openSync(this.#path, "a+", OWNER_ONLY);
    try {
      const stats = fs.fstatSync(fd);
      const regular = stats.isFile();
      const realPath = regular ? fs.realpathSync(this.#path) : this.#path;
      const lastByte = Buffer.of(NEWLINE);
      if (regular) {
        fs.accessSync(dirname(realPath), fs.constants.W_OK);
        if (stats.size > 0) fs.readSync(fd, lastByte, 0, 1, stats.size - 1);
        makePrivate(realPath);
        this.#rotated = listRotatedFiles(realPath).map((file) => ({ ...file, sizeBytes: makePrivate(file.path).size }));
        this.#lastIndex = Math.max(this.#lastIndex, this.#rotated.at(-1)?.index ?? 0);
      }
      this.#file = { fd, ino: stats.ino, realPath, regular, sizeBytes: stats.size, torn: lastByte[0] !== NEWLINE };
      return this.#file;
    } catch (error) {
      fs.closeSync(fd);
      throw error;
    }
  }

  /** Each block holds whole lines. Never rejects; after a failure the next append opens the file afresh. */
  async append(blocks: Buffer[]): Promise<AppendFailure | undefined> {
    let unwritten = blocks.filter((block) => block.length > 0);
    if (unwritten.length === 0) return undefined;
    let writtenBytes = 0;
    try {
      let file = await this.#current();
      while (unwritten.length > 0) {
        if (file.torn) {
          file.sizeBytes += await writeSome(file.fd, [Buffer.of(NEWLINE)]);
          file.torn = false;
        }
        let length = this.#fittingBytes(file, unwritten);
        if (length === 0) {
          await rename(file.realPath, rotatedFile(file.realPath, ++this.#lastIndex).path);
          this.close();
          file = this.open();
          continue;
        }
        await this.#makeRoom(file.sizeBytes + length);
        while (length > 0) {
          const bytesWritten = await writeSome(file.fd, slice(unwritten, 0, length));
          unwritten = slice(unwritten, bytesWritten, Number.POSITIVE_INFINITY);
          file.sizeBytes += bytesWritten;
          writtenBytes += bytesWritten;
          length -= bytesWritten;
        }
      }
      return undefined;
    } catch (error) {
      this.close();
      return { error: error as NodeJS.ErrnoException, writtenBytes };
    }
  }

  /** For a process that is exiting and cannot wait for a rotation. Gives up if the lines would pass the cap. */
  appendNow(lines: Buffer): void {
    const file = this.#file;
    if (!file?.regular || this.#totalBytes(file.sizeBytes + lines.length) >= this.#maxBytes) return;
    try {
      fs.appendFileSync(file.fd, file.torn ? Buffer.concat([Buffer.of(NEWLINE), lines]) : lines);
    } catch {
      // No one is left to tell, and the exit code is the host's.
    }
  }

  close(): void {
    if (this.#file) fs.close(this.#file.fd, () => {});
    this.#file = undefined;
  }

  /** Writing to a deleted file succeeds and is lost, so check that the path still leads to the open file. */
  async #current(): Promise<OpenFile> {
    const stats = await stat(this.#path).catch(() => undefined);
    if (this.#file && this.#file.ino === stats?.ino) {
      this.#file.sizeBytes = stats.size;
      return this.#file;
    }
    this.close();
    return this.open();
  }

  /** How much of `blocks` belongs in this file. An empty file takes one line of any length. */
  #fittingBytes(file: OpenFile, blocks: Buffer[]): number {
    const roomBytes = Math.floor(this.#maxBytes / FILES_PER_CAP) - file.sizeBytes;
    const pieces = file.regular ? slice(blocks, 0, roomBytes) : blocks;
    const fitting = pieces.reduce((sum, piece) => sum + piece.lastIndexOf(NEWLINE) + 1, 0);
    return fitting === 0 && file.sizeBytes === 0 ? (blocks[0] as Buffer).indexOf(NEWLINE) + 1 : fitting;
  }

  async #makeRoom(activeBytes: number): Promise<void> {
    while (this.#rotated[0] && this.#totalBytes(activeBytes) > this.#maxBytes) {
      await rm(this.#rotated[0].path, { force: true });
      this.#rotated.shift();
    }
  }

  #totalBytes(activeBytes: number): number {
    return this.#rotated.reduce((sum, file) => sum + file.sizeBytes, activeBytes);
  }
}

/** Resolves to the number of bytes taken, which on a filling disk is fewer than were offered. */
function writeSome(fd: number, blocks: Buffer[]): Promise<number> {
  return new Promise((resolve, reject) =>
    fs.writev(fd, blocks, (error, bytes) => (error ? reject(error) : resolve(bytes))),
  );
}

function makePrivate(path: string): fs.Stats {
  const stats = fs.statSync(path);
  if ((stats.mode & 0o777) !== OWNER_ONLY) fs.chmodSync(path, OWNER_ONLY);
  return stats;
}

/** A byte range of the blocks taken as one sequence, without copying. */
function slice(blocks: Buffer[], start: number, end: number): Buffer[] {
  let offset = 0;
  return blocks.flatMap((block) => {
    const piece = block.subarray(Math.max(0, start - offset), Math.max(0, end - offset));
    offset += block.length;
    return piece.length > 0 ? [piece] : [];
  });
}
