import { randomBytes } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";

export type TokenName = "token" | "scrape-token";

export function readToken(stateDir: string, name: TokenName): string | undefined {
  const path = join(stateDir, name);
  return (existsSync(path) && readFileSync(path, "utf8").trim()) || undefined;
}

/** The token kept in the state folder, generated on first use. */
export function ensureToken(stateDir: string, name: TokenName): string {
  const path = join(stateDir, name);
  try {
    const existing = readToken(stateDir, name);
    if (existing) {
      chmodSync(path, 0o600);
      return existing;
    }
    const token = randomBytes(32).toString("base64url");
    mkdirSync(stateDir, { recursive: true, mode: 0o700 });
    writeFileAtomic.sync(path, `${token}\n`, { mode: 0o600 });
    return token;
  } catch (error) {
    const variable = `HOOKSCOPE_${name.replace("-", "_").toUpperCase()}`;
    throw new Error(
      `cannot keep a token in ${path} (${(error as NodeJS.ErrnoException).code}): set --state-dir or ${variable}`,
    );
  }
}
