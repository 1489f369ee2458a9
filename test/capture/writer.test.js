import fs from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createCapture, DEFAULT_CAPTURE_MAX_BYTES } from "../../src/capture/writer.js";
import { captureFiles, captureOf, capturePath, eventually, range, storedLines } from "../support/raw-stream.js";

const modeOf = (path) => fs.statSync(path).mode & 0o777;
const totalBytes = (path) => captureFiles(path).reduce((sum, file) => sum + fs.statSync(file).size, 0);
const numbers = (path) => storedLines(path).map((line) => line.n);

async function writeNumbers(options, from, to) {
  const capture = createCapture(options);
  for (const n of range(from, to)) capture.write({ n });
  await capture.close();
}

test("a burst of 200,000 lines in one turn is all written, in order", async () => {
  const path = capturePath();
  const capture = createCapture({ path });
  const data = "é".repeat(60);
  const queued = range(0, 200_000).every((n) => capture.write({ n, data }));
  await capture.close();
  expect(queued).toBe(true);
  expect(numbers(path).join()).toBe(range(0, 200_000).join());
});

test("a line reaches the file without a flush, as it was when written", async () => {
  const path = capturePath();
  const capture = createCapture({ path });
  const record = { n: 1 };
  capture.write(record);
  record.n = 2;
  await eventually(() => expect(storedLines(path)).toEqual([{ n: 1 }]));
  await capture.close();
});

test("flush returns while other lines keep coming", async () => {
  const path = capturePath();
  const capture = createCapture({ path });
  capture.write({ n: 0 });
  let flushed = false;
  capture.flush().then(() => {
    flushed = true;
  });
  while (!flushed) {
    capture.append(['{"n":1}']);
    await new Promise(setImmediate);
  }
  expect(fs.readFileSync(path, "utf8")).toMatch(/^\{"n":0\}\n/);
  await capture.close();
});

test("what cannot be written is counted by reason, and never throws", async () => {
  const path = capturePath();
  const drops = [];
  const onDrop = (reason, lines) => {
    drops.push([reason, lines]);
    throw new Error("a faulty listener");
  };
  const capture = createCapture({ path, maxBytes: 1000, onDrop });
  const cycle = {};
  cycle.self = cycle;
  const records = [cycle, { big: 1n }, { toJSON: () => undefined }, [], { data: "é".repeat(500) }, { n: 1 }];
  expect(records.map((record) => capture.write(record))).toEqual([false, false, false, false, false, true]);
  await capture.close();
  await capture.close();
  expect(capture.write({ n: 2 })).toBe(false);
  expect(drops).toEqual([...Array(4).fill(["invalid", 1]), ["too_large", 1], ["closed", 1]]);
  expect(numbers(path)).toEqual([1]);
});

describe("the file", () => {
  test("and its missing folders are created for the owner alone", async () => {
    const path = join(dirname(capturePath()), "a", "b", "raw.jsonl");
    await writeNumbers({ path, maxBytes: 800 }, 0, 50);
    expect(captureFiles(path).length).toBeGreaterThan(2);
    expect(new Set(captureFiles(path).map(modeOf))).toEqual(new Set([0o600]));
    expect(modeOf(dirname(path))).toBe(0o700);
  });

  test("is appended to, and made private along with its rotated files", async () => {
    const path = captureOf([{ n: 1 }]);
    fs.writeFileSync(`${path}.rotated-000001`, '{"n":0}\n');
    for (const file of captureFiles(path)) fs.chmodSync(file, 0o644);
    await writeNumbers({ path }, 2, 3);
    expect(numbers(path)).toEqual([0, 1, 2]);
    expect(captureFiles(path).map(modeOf)).toEqual([0o600, 0o600]);
  });

  test("with a torn last line gets the next on a line of its own", async () => {
    const path = captureOf('{"n":0}\n{"n":');
    await writeNumbers({ path }, 2, 3);
    expect(fs.readFileSync(path, "utf8")).toBe('{"n":0}\n{"n":\n{"n":2}\n');
  });

  test.each(["folder", "file"])("is written and rotated through a symlinked %s", async (kind) => {
    const real = captureOf("");
    const link = capturePath();
    fs.symlinkSync(kind === "file" ? real : dirname(real), link);
    await writeNumbers({ path: kind === "file" ? link : join(link, "raw.jsonl"), maxBytes: 800 }, 0, 50);
    expect(numbers(real)).toEqual(range(0, 50));
    expect(fs.lstatSync(link).isSymbolicLink()).toBe(true);
  });

  test("that cannot be written stops start-up with one line naming it", () => {
    const file = captureOf("");
    for (const path of [join(file, "raw.jsonl"), dirname(file)]) {
      expect(() => createCapture({ path })).toThrow(new RegExp(`^cannot write the raw stream to ${path}: E[A-Z]+.*$`));
    }
    expect(() => createCapture({ path: file, maxBytes: Number.NaN })).toThrow("positive whole number");
  });

  test("is refused, not deleted, when it is already larger than the default cap", () => {
    const path = captureOf("");
    fs.truncateSync(path, DEFAULT_CAPTURE_MAX_BYTES + 1);
    expect(() => createCapture({ path })).toThrow("already larger than the cap");
  });
});

describe("rotation", () => {
  test("keeps the newest lines, whole and in order, under the cap, whatever the sizes and restarts", async () => {
    const steps = fc.array(fc.oneof(fc.nat(900), fc.nat(40), fc.constantFrom("flush", "restart")), { size: "medium" });
    await fc.assert(
      fc.asyncProperty(steps, async (steps) => {
        const options = { path: capturePath(), maxBytes: 2000 };
        let capture = createCapture(options);
        let count = 0;
        for (const step of [...steps, 0, "restart"]) {
          if (typeof step === "number") {
            capture.write({ n: count++, data: "é".repeat(step) });
            continue;
          }
          await (step === "flush" ? capture.flush() : capture.close());
          if (step === "restart") capture = createCapture(options);
          expect(totalBytes(options.path)).toBeLessThanOrEqual(2000);
        }
        await capture.close();
        const kept = numbers(options.path);
        expect(kept).toEqual(range(kept[0], count));
      }),
      { seed: 7, numRuns: 40 },
    );
  });

  test("uses most of the cap, and obeys a lower one after a restart", async () => {
    const path = capturePath();
    await writeNumbers({ path, maxBytes: 80_000 }, 0, 20_000);
    expect(totalBytes(path)).toBeGreaterThan(69_000);
    await writeNumbers({ path, maxBytes: 30_000 }, 20_000, 20_001);
    expect(totalBytes(path)).toBeLessThanOrEqual(30_000);
    expect(numbers(path).slice(-2)).toEqual([19_999, 20_000]);
  });

  test("leaves other people's files alone", async () => {
    const path = capturePath();
    const others = [".1", ".20260101", ".bak", ".rotated-000001.gz", ".rotated-1", "2.rotated-000001"].map(
      (s) => path + s,
    );
    for (const file of others) fs.writeFileSync(file, "x".repeat(5000));
    const before = others.map((file) => fs.statSync(file).mode);
    await writeNumbers({ path, maxBytes: 800 }, 0, 500);
    expect(others.map((file) => fs.statSync(file).mode)).toEqual(before);
  });
});
