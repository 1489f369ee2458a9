import { type FileHandle, open, realpath, stat } from "node:fs/promises";
import { listRotatedFiles, type RotatedFile } from "./rotated-files.js";

export interface SequenceFile {
  path: string;
  handle: FileHandle;
  /** Absent for the file that was being written when it was opened. */
  index?: number;
}

/** Hands out a capture's files oldest first, each once, while a writer may be renaming and deleting them. */
export class FileSequence {
  readonly #path: string;
  readonly #onGap: () => void;
  #lastIndex = 0;
  /** A rotated file with a higher index than this means that the cap deleted some we had not read. */
  #expectedIndex = Number.POSITIVE_INFINITY;

  constructor(path: string, onGap: () => void) {
    this.#path = path;
    this.#onGap = onGap;
  }

  /** Passes over the files rotated so far, and tells how long the next one is now. */
  async skipRotated(): Promise<number> {
    this.#lastIndex = (await this.#rotated()).at(-1)?.index ?? 0;
    return (await stat(this.#path).catch(ifMissing))?.size ?? 0;
  }

  /** The caller closes the file. Undefined if there is none at present. */
  async openNext(): Promise<SequenceFile | undefined> {
    for (;;) {
      const next = await this.#nextRotated();
      const path = next?.path ?? this.#path;
      if ((await stat(path).catch(ifMissing))?.isFile() === false) throw new Error(`${path} is not a regular file`);
      const handle = await open(path).catch(ifMissing);
      // If the answer has changed, a rotation came between the listing and the opening.
      if ((await this.#nextRotated())?.index !== next?.index) {
        await handle?.close();
        continue;
      }
      if (next && next.index > this.#expectedIndex) this.#onGap();
      return handle && { path, handle, index: next?.index };
    }
  }

  /** Whether the writer has moved on from `file`, so that it will grow no further. */
  async isRetired(file: SequenceFile): Promise<boolean> {
    return file.index !== undefined || !(await isAt(file, this.#path));
  }

  /** Call before closing a retired file that was read to its end. */
  async finish(file: SequenceFile): Promise<void> {
    const index = file.index ?? (await this.#rotatedIndexOf(file));
    this.#lastIndex = index ?? this.#lastIndex;
    // A file that was deleted while we read it may have taken the next index with it.
    this.#expectedIndex = this.#lastIndex + (index === undefined ? 2 : 1);
  }

  async #rotatedIndexOf(file: SequenceFile): Promise<number | undefined> {
    for (const { path, index } of (await this.#rotated()).reverse()) {
      if (await isAt(file, path)) return index;
    }
    return undefined;
  }

  async #nextRotated(): Promise<RotatedFile | undefined> {
    return (await this.#rotated()).find((file) => file.index > this.#lastIndex);
  }

  async #rotated(): Promise<RotatedFile[]> {
    const path = await realpath(this.#path).catch(() => this.#path);
    try {
      return listRotatedFiles(path);
    } catch (error) {
      // Someone who may read the file but not its folder can still read that one file.
      return (error as NodeJS.ErrnoException).code === "EACCES" ? [] : (ifMissing(error) ?? []);
    }
  }
}

async function isAt(file: SequenceFile, path: string): Promise<boolean> {
  return (await file.handle.stat()).ino === (await stat(path).catch(ifMissing))?.ino;
}

function ifMissing(error: unknown): undefined {
  if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
  return undefined;
}
