import { join } from "node:path";
import { expect, it } from "vitest";
import { createCapture } from "../../src/capture/writer.js";
import { replies } from "../support/replies.js";
import { scratchFolder } from "../support/scratch.js";
import { smallDisk } from "../support/small-disk.js";
import { answering, startUpstream } from "../support/upstream.js";
import { openWay, WAYS_IN } from "../support/ways-in.js";

const { path, usage } = replies.chat;

it.each(WAYS_IN)("calls pass the %s with the capture's disk full, and every lost line is counted", async (way) => {
  const lost = {};
  const onDrop = (reason, lines) => {
    lost[reason] = (lost[reason] ?? 0) + lines;
  };
  const capture = createCapture({ path: join(scratchFolder(), "raw.jsonl"), onDrop });
  smallDisk(0);
  const tap = await openWay(way, (await startUpstream(answering(replies.chat.events))).url, { capture });
  for (let count = 1; count <= 5; count++) {
    expect(await (await tap.post(path)).text()).toBe(replies.chat.events[0]);
    expect((await tap.end(count)).usage).toEqual(usage);
    await capture.flush();
  }
  await capture.close();
  expect(lost).toEqual({ disk_full: 5 * ["call_start", "chunk", "call_end"].length });
});
