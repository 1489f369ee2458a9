import { createHash, randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync, renameSync, rmdirSync, rmSync, statSync } from "node:fs";
import { link, mkdir, open, opendir, rename, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join, resolve, sep } from "node:path";
import type { SessionStore } from "./store.js";

const FORMAT_VERSION = 1;
const ABANDONED_AFTER_MS = 3_600_000;
const MAX_WRITE_ATTEMPTS = 10;

export interface FileStoreOptions {
  /** Told of a file that is damaged or from a later release. */
  onUnreadable?(file: string): void;
  /** While nothing has ever been stored, how long to go without looking for another process's first record. */
  recheckMs?: number;
}

interface StoredRecord {
  v: number;
  sessionKey: string;
  name: string;
  value: unknown;
}

// Keys are hashed, as they may hold any character and differ only in case.
const hash = (text: string): string => createHash("sha256").update(text, "utf16le").digest("hex").slice(0, 32);

const codeOf = (error: unknown) => (error as NodeJS.ErrnoException).code;

/** Another process may remove any file or folder at any moment. */
function ignoreMissing(error: unknown): undefined {
  if (codeOf(error) !== "ENOENT") throw error;
}

function unlessMissing<T>(use: () => T): T | undefined {
  try {
    return use();
  } catch (error) {
    return ignoreMissing(error);
  }
}

async function syncFolder(folder: string): Promise<void> {
  if (process.platform === "win32") return;
  const handle = await open(folder).catch(ignoreMissing);
  await handle?.sync().finally(() => handle.close());
}

function removeIfEmpty(folder: string): boolean {
  try {
    rmdirSync(folder);
    return true;
  } catch {
    return false;
  }
}

/** Each working directory has its own, so that two gateways of one user do not drain each other's sessions. */
export function defaultStateDir(): string {
  return join(homedir(), ".hookscope", "hosts", `${basename(process.cwd())}-${hash(process.cwd()).slice(0, 8)}`);
}

/**
 * One folder per session and one file per record, under `<stateDir>/sessions`. A record appears by `rename` or
 * `link` and is claimed by `rename`, so a killed process leaves neither a torn record nor a lock behind.
 * Only writes wait for the disk. Reads and claims are synchronous: the files are few and small, and a process that
 * dies between claiming an injection and handing it to the turn loses it.
 */
export function createFileStore(stateDir: string, options: FileStoreOptions = {}): SessionStore {
  const { onUnreadable, recheckMs = 0 } = options;
  const root = resolve(stateDir, "sessions");
  const folderOf = (sessionKey: string) => root + sep + hash(sessionKey);
  const fileOf = (sessionKey: string, name: string) => join(folderOf(sessionKey), `${hash(name)}.json`);
  const scratchFor = (file: string) => `${file}.${randomUUID()}.tmp`;

  let keysByFolder = new Map<string, string>();
  let used = false;
  let checkAtMs = 0;

  function everUsed(): boolean {
    if (!used && performance.now() >= checkAtMs) {
      used = existsSync(root);
      checkAtMs = performance.now() + recheckMs;
    }
    return used;
  }

  /** A damaged record, or one from a later release, is reported and left where it is. */
  function parse(file: string, json: string): StoredRecord | undefined {
    try {
      const record: StoredRecord = JSON.parse(json);
      if (record.v === FORMAT_VERSION && typeof record.name === "string") return record;
    } catch {
      // Reported below.
    }
    onUnreadable?.(file);
    return undefined;
  }

  function readFolder(folder: string): StoredRecord[] {
    return (unlessMissing(() => readdirSync(folder)) ?? []).flatMap((name) => {
      const file = join(folder, name);
      const json = name.endsWith(".json") && unlessMissing(() => readFileSync(file, "utf8"));
      if (typeof json === "string") return parse(file, json) ?? [];
      const scratch = name.endsWith(".tmp") && statSync(file, { throwIfNoEntry: false });
      if (scratch && Date.now() - scratch.ctimeMs > ABANDONED_AFTER_MS) rmSync(file, { force: true });
      return [];
    });
  }

  async function write(sessionKey: string, name: string, value: unknown, publish: typeof linkUnlessTaken) {
    const file = fileOf(sessionKey, name);
    const folder = dirname(file);
    const scratch = scratchFor(file);
    const json = JSON.stringify({ v: FORMAT_VERSION, sessionKey, name, value } satisfies StoredRecord);
    used = true;
    try {
      for (let attempt = 1; ; attempt++) {
        try {
          if (await mkdir(folder, { recursive: true, mode: 0o700 })) await syncFolder(root);
          await writeFile(scratch, json, { mode: 0o600, flush: true });
          await publish(scratch, file);
          break;
        } catch (error) {
          // Whoever clears a session, or takes its last record, removes its folder.
          if (codeOf(error) !== "ENOENT" || attempt === MAX_WRITE_ATTEMPTS) throw error;
        }
      }
      await syncFolder(folder);
    } finally {
      await rm(scratch, { force: true }).catch(() => {});
    }
  }

  /** A record that cannot be read will never be delivered, and so must not keep its name taken. */
  async function linkUnlessTaken(scratch: string, file: string): Promise<void> {
    const json = unlessMissing(() => readFileSync(file, "utf8"));
    await (json !== undefined && !parse(file, json) ? rename : link)(scratch, file);
  }

  return {
    location: root,
    list(sessionKey) {
      if (!everUsed()) return [];
      const folder = folderOf(sessionKey);
      // Most sessions have no folder, and a failed read would cost several times this check.
      return existsSync(folder) ? readFolder(folder).map(({ name, value }) => [name, value]) : [];
    },
    set: (sessionKey, name, value) => write(sessionKey, name, value, rename),
    add: (sessionKey, name, value) =>
      write(sessionKey, name, value, linkUnlessTaken).then(
        () => true,
        (error) => (codeOf(error) === "EEXIST" && error.syscall === "link" ? false : Promise.reject(error)),
      ),
    take(sessionKey, name) {
      const file = fileOf(sessionKey, name);
      const claimed = scratchFor(file);
      try {
        renameSync(file, claimed);
      } catch (error) {
        return ignoreMissing(error);
      }
      let json: string;
      try {
        json = readFileSync(claimed, "utf8");
      } catch (error) {
        // As when the process is out of file descriptors: the record must still be there for the next try.
        renameSync(claimed, file);
        throw error;
      }
      rmSync(claimed, { force: true });
      syncFolder(removeIfEmpty(dirname(file)) ? root : dirname(file)).catch(() => {});
      return parse(file, json)?.value;
    },
    async clear(sessionKey) {
      const folder = folderOf(sessionKey);
      if (!existsSync(folder)) return;
      rmSync(folder, { recursive: true, force: true, maxRetries: MAX_WRITE_ATTEMPTS, retryDelay: 0 });
      await syncFolder(root);
    },
    async keys() {
      const found = new Map<string, string>();
      for await (const folder of (await opendir(root).catch(ignoreMissing)) ?? []) {
        if (!folder.isDirectory()) continue;
        const key = keysByFolder.get(folder.name) ?? readFolder(join(root, folder.name))[0]?.sessionKey;
        if (key !== undefined) found.set(folder.name, key);
      }
      keysByFolder = found;
      return [...found.values()];
    },
  };
}
