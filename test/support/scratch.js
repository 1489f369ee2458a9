import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";

const cleanups = [];

afterAll(async () => {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
});

/** Runs `cleanup` when the test file is done, the latest first. */
export const atEnd = (cleanup) => cleanups.push(cleanup);

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "hookscope-"));
  atEnd(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
