import { mkdirSync, writeFileSync } from "node:fs";
import { files } from "./files.js";

for (const [path, text] of Object.entries(files)) {
  const file = new URL(`../${path}`, import.meta.url);
  mkdirSync(new URL(".", file), { recursive: true });
  writeFileSync(file, text);
}
