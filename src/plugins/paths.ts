import { homedir } from "node:os";
import { resolve } from "node:path";

export const resolveUserPath = (path: string, baseDir = "."): string =>
  resolve(baseDir, path.replace(/^~(?=$|[\\/])/, homedir));
