import fs from "node:fs";
import { dirname } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { BlockReader } from "../../src/capture/blocks.js";
import { entriesOf, idFilter } from "../../src/capture/entries.js";
import { MAX_LINE_BYTES } from "../../src/capture/lines.js";
import { createCapture } from "../../src/capture/writer.js";
import { captureOf, capturePath, eventually, jsonLines, range } from "../support/raw-stream.js";

/** `lines` and `problems` fill as the capture is read. */
function reading(path, { filter, follow, pause } = {}) {
  const stop = new AbortController();
  const state = { lines: [], problems: [], idle: false };
  const onProblem = (problem) => state.problems.push(problem);
  state.done = (async () => {
    for await (const block of new BlockReader(path, { follow, onProblem, signal: stop.signal })) {
      if (block === "idle") state.idle = true;
      else for (const entry of entriesOf(block, filter, onProblem)) state.lines.push(entry.fields);
      await pause;
    }
    return state;
  })();
  onTestFinished(() => stop.abort());
  return state;
}

const numbers = (state) => state.lines.map((line) => line.n);

test("a BOM, CRLF, blank lines and a missing last line break change nothing", async () => {
  const state = await reading(captureOf('\ufeff{"n":0}\r\n\r\n  \n{"n":1}\r\n{"n":2}')).done;
  expect(numbers(state)).toEqual([0, 1, 2]);
  expect(state.problems).toEqual([]);
});

test("bad lines are reported by file and number, far into a file too, and the rest are kept", async () => {
  const good = jsonLines(range(0, 50_000).map((n) => ({ n })));
  const path = captureOf(Buffer.from(`${good}[1]\n\n{"n":"caf\xe9"}\n{secret}\n{"n":50000}\n{"n":`, "latin1"));
  fs.writeFileSync(`${path}.rotated-000004`, "title\n");
  const state = await reading(path).done;
  expect(numbers(state).join()).toBe(range(0, 50_001).join());
  expect(state.problems).toEqual([
    { file: `${path}.rotated-000004`, line: 1, error: "not a JSON object" },
    { file: path, line: 50_001, error: "not a JSON object" },
    { file: path, line: 50_003, error: "not valid UTF-8" },
    { file: path, line: 50_004, error: "not valid JSON" },
    { file: path, line: 50_006, error: "not valid JSON: the line is cut short" },
  ]);
});

test("a line of many blocks is read whole, and one past the limit is skipped", async () => {
  const data = "é".repeat(1_000_000);
  const path = captureOf([{ data }, { data: "x".repeat(MAX_LINE_BYTES) }, { n: 3 }]);
  const { lines, problems } = await reading(path).done;
  expect(lines).toEqual([{ data }, { n: 3 }]);
  expect(problems).toEqual([{ file: path, line: 2, error: `longer than ${MAX_LINE_BYTES} bytes` }]);
});

test("a filter finds exactly what parsing every line would, however ids are escaped", () => {
  const id = fc.string({ unit: fc.constantFrom("a", "b", "/", "é", '"', "\n", "-"), maxLength: 3 });
  const asciiOnly = (json) => json.replaceAll("é", "\\u00e9").replaceAll("/", "\\/");
  fc.assert(
    fc.property(fc.array(fc.record({ callId: id, data: id })), id, fc.boolean(), (records, callId, escaped) => {
      const text = escaped ? asciiOnly(jsonLines(records)) : jsonLines(records);
      const found = entriesOf({ file: "f", firstLine: 1, bytes: Buffer.from(text) }, idFilter({ callId }));
      expect(found.map((entry) => entry.fields)).toEqual(records.filter((record) => record.callId === callId));
    }),
    { seed: 11, numRuns: 500 },
  );
});

test("a follower sees every line once, in order, through many rotations", async () => {
  const path = capturePath();
  const state = reading(path, { follow: true });
  const capture = createCapture({ path, maxBytes: 8000 });
  for (const round of range(0, 12)) {
    for (const n of range(round * 400, (round + 1) * 400)) {
      capture.write({ n });
      if (n % 7 === 0) await capture.flush();
    }
    await eventually(() => expect(state.lines.length).toBeGreaterThanOrEqual((round + 1) * 400));
  }
  await capture.close();
  expect(numbers(state)).toEqual(range(0, 4800));
  expect(state.problems).toEqual([]);
});

test("a follower that the cap overtakes is told so, and goes on with the oldest lines left", async () => {
  const path = captureOf([{ n: 0 }]);
  let resume;
  const pause = new Promise((resolve) => {
    resume = resolve;
  });
  const state = reading(path, { follow: true, pause });
  await eventually(() => expect(state.lines).toHaveLength(1));
  const capture = createCapture({ path, maxBytes: 800 });
  for (const n of range(1, 1000)) capture.write({ n });
  await capture.close();
  resume();
  await eventually(() => expect(numbers(state).at(-1)).toBe(999));
  expect(numbers(state)).toEqual([...new Set(numbers(state))].sort((a, b) => a - b));
  expect(state.problems).toEqual([{ file: path, error: "some lines were rotated away before they could be read" }]);
});

test("a follower waits for the rest of a line, and outlives truncation and a deleted folder", async () => {
  const path = captureOf('{"n":0}\n{"n"');
  const state = reading(path, { follow: true });
  const sees = (expected) => eventually(() => expect(numbers(state)).toEqual(expected));
  await eventually(() => expect(state.idle).toBe(true));
  fs.appendFileSync(path, ":1}\n");
  await sees([0, 1]);
  fs.writeFileSync(path, '{"n":2}\n');
  await sees([0, 1, 2]);
  fs.rmSync(dirname(path), { recursive: true });
  fs.mkdirSync(dirname(path));
  fs.writeFileSync(path, '{"n":3}\n');
  await sees([0, 1, 2, 3]);
  expect(state.problems).toEqual([]);
});
