// Wall time of the `raw` commands, start-up included, on a usual capture and on one ten times as large.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes, randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { createCapture } from "../dist/index.js";
import { medians, reportGrowth } from "./measure.js";
import { fromSource } from "./source.js";

const { hashRequestId } = await fromSource("traffic/response-headers");
const MAIN = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const CHUNKS_PER_CALL = 100;
/** About 24 MB, so that ten times as many nearly fill the default cap. */
const USUAL_CALLS = 800;

/** Writes a capture and gives the ids of its last call, which a search reaches last. */
async function fill(path, calls) {
  const capture = createCapture({ path });
  const event = { id: "chatcmpl-1", model: "gpt-4o", choices: [{ index: 0, delta: { content: "word " } }] };
  const data = `data: ${JSON.stringify(event)}\n\n`;
  let last;
  for (let call = 0; call < calls; call++) {
    const ids = { callId: randomUUID(), traceId: randomBytes(16).toString("hex") };
    const requestId = `req_${randomBytes(16).toString("hex")}`;
    let seq = 0;
    const write = (line) => capture.write({ v: 1, ts: Date.now(), ...ids, seq: seq++, ...line });
    write({ event: "call_start", api: "openai-chat", provider: "openai", model: "gpt-4o" });
    for (let chunk = 0; chunk < CHUNKS_PER_CALL; chunk++) write({ event: "chunk", data });
    write({
      event: "call_end",
      outcome: "completed",
      httpStatus: 200,
      requestId,
      requestIdHash: hashRequestId(requestId),
    });
    if (call % 100 === 0) await capture.flush();
    last = { ...ids, requestId };
  }
  await capture.close();
  return { path, ...last };
}

function timed({ path, traceId }, args) {
  return () => {
    const startedAt = performance.now();
    const output = execFileSync(process.execPath, [MAIN, "raw", ...args, "--json", "--raw-stream-path", path], {
      maxBuffer: 1e8,
    });
    const micros = (performance.now() - startedAt) * 1000;
    assert.ok(output.includes(traceId));
    return micros;
  };
}

const folder = mkdtempSync(join(tmpdir(), "hookscope-bench-"));
try {
  const small = await fill(join(folder, "usual.jsonl"), USUAL_CALLS);
  const large = await fill(join(folder, "tenfold.jsonl"), 10 * USUAL_CALLS);
  const commands = {
    find: (capture) => ["find", capture.requestId],
    show: (capture) => ["show", capture.callId],
    tail: () => ["tail"],
    list: () => ["list"],
  };
  for (const [name, args] of Object.entries(commands)) {
    const { usual, tenfold } = await medians(
      { usual: timed(small, args(small)), tenfold: timed(large, args(large)) },
      3,
    );
    reportGrowth(`raw ${name}, ${USUAL_CALLS} calls of ${CHUNKS_PER_CALL} chunks`, usual, tenfold);
  }
} finally {
  rmSync(folder, { recursive: true });
}
