// The CPU cost of capturing one stream event, against an `appendFile` per event as OpenClaw does it.
import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { appendFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createCapture } from "../dist/index.js";
import { cpuMicros, medians, reportRatio } from "./measure.js";

const folder = mkdtempSync(join(tmpdir(), "hookscope-bench-"));
const path = join(folder, "raw.jsonl");

const writers = {
  ours() {
    const capture = createCapture({ path });
    return { write: capture.write, close: capture.close };
  },
  peer() {
    const appends = [];
    return {
      write: (line) => appends.push(appendFile(path, `${JSON.stringify(line)}\n`, { mode: 0o600 })),
      close: () => Promise.all(appends),
    };
  },
  // What pacing the events costs without any writer, to be taken off both.
  nobody: () => ({ write() {}, close() {} }),
};

async function compare(work, { events, perTick, words, atLeast }) {
  const delta = { content: "word ".repeat(words) };
  const data = `data: ${JSON.stringify({ id: "chatcmpl-1", model: "gpt-4o", choices: [{ index: 0, delta }] })}\n\n`;
  const ids = { callId: crypto.randomUUID(), traceId: "4bf92f3577b34da6a3ce929d0e0e4736" };
  const measure = (name) => async () => {
    rmSync(path, { force: true });
    const writer = writers[name]();
    const micros = await cpuMicros(1, async () => {
      for (let seq = 0; seq < events; seq++) {
        writer.write({ v: 1, ts: Date.now(), event: "chunk", ...ids, seq, data });
        if (seq % perTick === 0) await sleep(1);
      }
      await writer.close();
    });
    if (name !== "nobody") {
      const lines = readFileSync(path, "utf8").trimEnd().split("\n");
      assert.equal(lines.length, events);
      if (name === "ours") assert.ok(lines.every((line, seq) => JSON.parse(line).seq === seq));
    }
    return micros / events;
  };
  const { ours, peer, nobody } = await medians(
    Object.fromEntries(Object.keys(writers).map((name) => [name, measure(name)])),
    5,
  );
  reportRatio(work, { ours: ours - nobody, peer: peer - nobody, peerName: "appendFile per event", atLeast });
}

try {
  await compare("capture, 280-byte events in bursts of 100", { events: 10_000, perTick: 100, words: 1, atLeast: 5 });
  await compare("capture, 2.8 kB events in bursts of 100", { events: 5000, perTick: 100, words: 500, atLeast: 5 });
  await compare("capture, 280-byte events one a millisecond", { events: 500, perTick: 1, words: 1, atLeast: 5 });
} finally {
  rmSync(folder, { recursive: true });
}
