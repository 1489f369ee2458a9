import { readdirSync } from "node:fs";
import { basename, dirname } from "node:path";

// A bare number would also match logrotate's files and dated backups, which are not ours to delete.
const SUFFIX = ".rotated-";

export interface RotatedFile {
  path: string;
  /** Grows with each rotation; a file keeps its name until it is deleted. */
  index: number;
}

export function rotatedFile(path: string, index: number): RotatedFile {
  return { path: `${path}${SUFFIX}${String(index).padStart(6, "0")}`, index };
}

/** The files rotated out of `path`, oldest first. */
export function listRotatedFiles(path: string): RotatedFile[] {
  const prefixLength = basename(path).length + SUFFIX.length;
  return readdirSync(dirname(path), { withFileTypes: true })
    .flatMap((entry) => {
      const file = rotatedFile(path, Number(entry.name.slice(prefixLength)));
      return entry.isFile() && Number.isSafeInteger(file.index) && basename(file.path) === entry.name ? [file] : [];
    })
    .sort((a, b) => a.index - b.index);
}
