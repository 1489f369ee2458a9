import { readdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { vi } from "vitest";
import { scratchFolder } from "./scratch.js";
import { hookscope, spawnHookscope } from "./sidecar.js";

export const T0 = Date.UTC(2026, 0, 1);

export function capturePath() {
  return join(realpathSync(scratchFolder()), "raw.jsonl");
}

export function jsonLines(records) {
  return records.map((record) => `${JSON.stringify(record)}\n`).join("");
}

export function parseLines(text) {
  return text.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));
}

export function captureOf(content) {
  const path = capturePath();
  writeFileSync(path, Array.isArray(content) ? jsonLines(content) : content);
  return path;
}

/** The capture's files, oldest first. */
export function captureFiles(path) {
  const rotated = readdirSync(dirname(path)).filter((name) => name.startsWith(`${basename(path)}.rotated-`));
  return [...rotated.sort().map((name) => join(dirname(path), name)), path];
}

export function storedLines(path) {
  return captureFiles(path).flatMap((file) => parseLines(readFileSync(file, "utf8")));
}

export function range(from, to) {
  return Array.from({ length: to - from }, (_, index) => from + index);
}

/** One call's lines. A chunk is its text, or `[milliseconds into the call, text]`. */
export function callLines(callId, chunks, { start, end, ...ids } = {}) {
  const timed = chunks.map((chunk, index) => (Array.isArray(chunk) ? chunk : [10 * (index + 1), chunk]));
  const durationMs = end?.durationMs ?? (timed.at(-1)?.[0] ?? 0) + 5;
  const request = {
    api: "openai-chat",
    provider: "openai",
    model: "gpt-4o",
    method: "POST",
    path: "/v1/chat/completions",
  };
  return [
    { ts: T0, event: "call_start", ...request, ...start },
    ...timed.map(([atMs, data]) => ({ ts: T0 + atMs, event: "chunk", data })),
    { ts: T0 + durationMs, event: "call_end", outcome: "completed", httpStatus: 200, durationMs, ...end },
  ].map((line, seq) => ({ v: 1, callId, seq, traceId: `trace-of-${callId}`, ...ids, ...line }));
}

/** Starts `hookscope raw`; `stdout` and `stderr` fill as it runs. */
export function startRaw(args, options) {
  return spawnHookscope(["raw", ...args], options);
}

export function raw(path, ...args) {
  return hookscope(["raw", ...args, "--raw-stream-path", path]);
}

export function eventually(check) {
  return vi.waitFor(check, { timeout: 30_000, interval: 20 });
}

export async function startReplay(path, ...args) {
  const run = startRaw(["replay", ...args, "--raw-stream-path", path]);
  run.url = await eventually(() => {
    const url = /http:\/\/127\.0\.0\.1:\d+/.exec(run.stdout)?.[0];
    if (!url) throw new Error(`the replay is not listening: ${run.stderr}`);
    return url;
  });
  return run;
}
