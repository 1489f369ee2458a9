import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { extname, join } from "node:path";

/** The build puts the compiled scripts and the static files here. */
const FOLDER = join(createRequire(import.meta.url).resolve("hookscope/sidecar"), "../page/browser");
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
      assets.set(name, { contentType: `${type}; charset=utf-8`, body: readFileSync(join(FOLDER, name), "utf8") });
  }
  return assets;
}
