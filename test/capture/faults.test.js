import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { dirname } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { createCapture } from "../../src/capture/writer.js";
import { captureFiles, capturePath, eventually, range, storedLines } from "../support/raw-stream.js";
import { smallDisk } from "../support/small-disk.js";

const LIBRARY = new URL("../../dist/index.js", import.meta.url);

function countingCapture(options) {
  const dropped = {};
  const onDrop = (reason, lines) => {
    dropped[reason] = (dropped[reason] ?? 0) + lines;
  };
  return { capture: createCapture({ ...options, onDrop }), dropped };
}

/** The numbers on the lines that parse, and how many lines do not. */
function salvage(path) {
  const lines = captureFiles(path).flatMap((file) => fs.readFileSync(file, "utf8").split("\n").filter(Boolean));
  const numbers = lines.filter((line) => line.endsWith("}")).map((line) => JSON.parse(line).n);
  return { numbers, torn: lines.length - numbers.length };
}

function writerScript(path, body) {
  return `const { createCapture } = await import("${LIBRARY}");
    let dropped = 0;
    const capture = createCapture({ path: ${JSON.stringify(path)}, onDrop: (_, lines) => { dropped += lines; } });
    ${body}`;
}

test("wherever the disk fills, every line is readable or counted, and writing resumes", async () => {
  const disk = smallDisk();
  await fc.assert(
    fc.asyncProperty(fc.nat(400), async (freeBytes) => {
      const path = capturePath();
      const { capture, dropped } = countingCapture({ path, maxBytes: 2000 });
      disk.freeBytes = freeBytes;
      for (const n of range(0, 60)) {
        capture.write({ n });
        if (n % 25 === 0) await capture.flush();
      }
      await capture.flush();
      disk.freeBytes = Number.POSITIVE_INFINITY;
      capture.write({ n: 60 });
      await capture.close();
      const { numbers, torn } = salvage(path);
      expect(Object.keys(dropped)).toEqual(["disk_full"]);
      expect(numbers).toEqual([...range(0, 60 - dropped.disk_full), 60]);
      expect(torn).toBeLessThanOrEqual(1);
    }),
    { seed: 3, numRuns: 40, examples: [[0], [6], [7], [8], [9]] },
  );
});

test("a write that the kernel cuts short loses only counted lines", () => {
  const path = capturePath();
  const script = writerScript(
    path,
    "for (let n = 0; n < 5000; n++) capture.write({ n }); await capture.close(); console.log(dropped);",
  );
  const limited = ["-c", 'ulimit -f 8; exec "$@"', "sh", process.execPath, "--input-type=module", "-e", script];
  const dropped = Number(execFileSync("sh", limited));
  expect(dropped).toBeGreaterThan(0);
  expect(salvage(path).numbers).toEqual(range(0, 5000 - dropped));
});

test("a deleted folder is made again, and no later line is lost", async () => {
  const path = capturePath();
  const { capture, dropped } = countingCapture({ path });
  capture.write({ n: 0 });
  await capture.flush();
  fs.rmSync(dirname(path), { recursive: true });
  capture.write({ n: 1 });
  await capture.close();
  expect(storedLines(path)).toEqual([{ n: 1 }]);
  expect(dropped).toEqual({});
});

test("while the path is unusable lines are counted, and afterwards written", async () => {
  const path = capturePath();
  const { capture, dropped } = countingCapture({ path });
  fs.rmSync(path);
  fs.mkdirSync(path);
  expect(await capture.append(['{"n":0}', '{"n":1}'])).toEqual({ written: 0, reason: "write_error" });
  fs.rmdirSync(path);
  expect(await capture.append(['{"n":2}'])).toEqual({ written: 1 });
  await capture.close();
  expect(storedLines(path)).toEqual([{ n: 2 }]);
  expect(dropped).toEqual({ write_error: 2 });
});

test("a destination that stalls fills a bounded queue, never blocks the caller, and then drains", async () => {
  const path = capturePath();
  execFileSync("mkfifo", ["-m", "644", path]);
  const { capture, dropped } = countingCapture({ path });
  const data = "x".repeat(1024 * 1024);
  let queued = 0;
  for (const n of range(0, 100)) {
    if (capture.write({ n, data })) queued++;
    await new Promise(setImmediate);
  }
  expect(queued).toBe(64);
  expect(dropped).toEqual({ queue_full: 36 });

  const drained = (async () => {
    let bytes = 0;
    for await (const chunk of fs.createReadStream(path)) bytes += chunk.length;
    return bytes;
  })();
  await capture.flush();
  expect(capture.write({ n: 100 })).toBe(true);
  await capture.close();
  expect(Math.floor((await drained) / data.length)).toBe(64);
  expect(fs.statSync(path).mode & 0o777).toBe(0o644);
});

test("after SIGKILL every flushed line is there, and a restart carries on", async () => {
  const path = capturePath();
  const script = writerScript(
    path,
    `for (let n = 0; n < 1e6; n++) {
      capture.write({ n });
      if (n % 500 === 0) capture.flush().then(() => console.log(n));
      if (n % 100 === 0) await new Promise((resume) => setTimeout(resume));
    }`,
  );
  const child = spawn(process.execPath, ["--input-type=module", "-e", script]);
  onTestFinished(() => child.kill("SIGKILL"));
  let output = "";
  child.stdout.on("data", (text) => {
    output += text;
  });
  await eventually(() => expect(output).toContain("5000\n"));
  child.kill("SIGKILL");
  await once(child, "close");

  const capture = createCapture({ path });
  capture.write({ n: -1 });
  await capture.close();
  const { numbers } = salvage(path);
  expect(numbers).toEqual([...range(0, numbers.length - 1), -1]);
  expect(numbers.at(-2)).toBeGreaterThanOrEqual(Number(output.trim().split("\n").at(-1)));
});

test("a program that never closes its capture exits, with its lines written", () => {
  const path = capturePath();
  execFileSync(process.execPath, ["--input-type=module", "-e", writerScript(path, "capture.write({ n: 1 });")]);
  expect(storedLines(path)).toEqual([{ n: 1 }]);
});

test("the lines just before a crash are kept", () => {
  const path = capturePath();
  const script = writerScript(path, "capture.write({ n: 1 }); throw new Error('the host has a bug');");
  expect(() => execFileSync(process.execPath, ["--input-type=module", "-e", script], { stdio: "pipe" })).toThrow("bug");
  expect(storedLines(path)).toEqual([{ n: 1 }]);
});
