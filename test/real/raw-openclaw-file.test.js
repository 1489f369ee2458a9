import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { parseLines, range, raw } from "../support/raw-stream.js";

const RECORDED = fileURLToPath(new URL("../../../shared/openclaw/recorded/raw-stream.jsonl", import.meta.url));

test("list gives one row for each reply in a real gateway's raw stream", async () => {
  const { stdout, stderr } = await raw(RECORDED, "list", "--json");
  expect(parseLines(stdout).map((call) => call.outcome)).toEqual(Array(42).fill("ended"));
  expect(stderr).toBe("");
});

test("show gives the right text of the burst that OpenClaw reordered, and says so", async () => {
  const [burst] = parseLines((await raw(RECORDED, "show", "run-burst", "--json")).stdout);
  expect(burst.text.trim().split(" ")).toEqual(range(0, 500).map((n) => `w${n}`));
  expect(burst).toMatchObject({ chunks: 500, reordered: true });
});

test("tail gives every line as it is", async () => {
  expect((await raw(RECORDED, "tail", "-n", "1000", "--json")).stdout).toBe(readFileSync(RECORDED, "utf8"));
});
