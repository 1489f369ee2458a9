import { readdirSync, readFileSync } from "node:fs";
import { extname } from "node:path";

/** The build puts the compiled scripts and the static files here. The path holds from `src/` too. */
const FOLDER = new URL("../../../dist/sidecar/page/browser/", import.meta.url);
const TYPES: Record<string, string> = {
  ".html": "text/html",
  ".css": "text/css",
  ".js": "text/javascript",
  ".svg": "image/svg+xml",
};

export type Assets = Map<string, { contentType: string; body: string }>;

/** The page's files by name. Requests look names up here, so none reaches the file system. */
export function readAssets(): Assets {
  const assets: Assets = new Map();
  for (const name of readdirSync(FOLDER)) {
    const type = TYPES[extname(name)];
    if (type)
      assets.set(name, { contentType: `${type}; charset=utf-8`, body: readFileSync(new URL(name, FOLDER), "utf8") });
  }
  return assets;
}
