import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { setTimeout } from "node:timers/promises";
import { expect, it } from "vitest";
import { chatChunk, replies, SSE_HEADERS } from "../support/replies.js";
import { startUpstream } from "../support/upstream.js";
import { openWay, WAYS_IN } from "../support/ways-in.js";

const MB = 2 ** 20;
const { path, events, usage } = replies.chatStream;

function liveBytes() {
  // Buffers are freed on another thread, which the second collection waits for.
  gc();
  gc();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

it.each(WAYS_IN)(
  "a 1 GB stream to a client that keeps stalling leaves memory flat in the %s",
  async (way) => {
    const block = Buffer.from(chatChunk({ content: "word ".repeat(800) }).repeat(16));
    let sentBytes = 0;
    function* body() {
      for (; sentBytes < 1024 * MB; sentBytes += block.length) yield block;
      yield events.join("");
    }
    const upstream = await startUpstream((response) =>
      pipeline(Readable.from(body()), response.writeHead(200, SSE_HEADERS)),
    );
    const tap = await openWay(way, upstream.url, { capture: undefined });
    const startBytes = liveBytes();
    let readBytes = 0;
    let nextStall = 0;
    for await (const chunk of (await tap.post(path, { model: "m", stream: true })).body) {
      readBytes += chunk.length;
      if (readBytes < nextStall) continue;
      nextStall += 250 * MB;
      await setTimeout(200);
      // What is under way sits in the kernel's socket buffers.
      expect(sentBytes - readBytes).toBeLessThan(100 * MB);
      expect(liveBytes() - startBytes).toBeLessThan(50 * MB);
    }
    expect(await tap.end()).toMatchObject({ outcome: "completed", usage, responseStreamBytes: readBytes });
    expect(readBytes).toBeGreaterThan(1024 * MB);
  },
  180_000,
);
