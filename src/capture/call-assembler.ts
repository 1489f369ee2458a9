import { LRUCache } from "lru-cache";
import { asNumber, asString, type Call, endOf, startOf } from "./call.js";
import type { Fields } from "./entries.js";
import { FORMAT_VERSION } from "./lines.js";

/** Past this, the call that has been quiet longest is given up as incomplete. */
const MAX_OPEN_CALLS = 10_000;
const MAX_REMEMBERED_RUNS = 50_000;

const OWN_EVENTS = new Set<unknown>(["call_start", "chunk", "call_end"]);
const OPENCLAW_EVENTS = new Set<unknown>([
  "assistant_text_stream",
  "assistant_thinking_stream",
  "assistant_message_end",
]);

const NUMBER_FIELDS = ["ts", "seq", "durationMs", "httpStatus"];

interface OpenCall {
  call: Call;
  nextSeq: number;
  latestTs: number;
}

/** Sorts interleaved lines, ours and OpenClaw's, into calls. */
export class CallAssembler {
  /** Lines of no call, such as those a client posted in a shape of its own. */
  otherLines = 0;
  /** Lines in a format from a later release. */
  newerLines = 0;
  /** Lines with something else where a number belongs. They are read without that field. */
  mistypedLines = 0;
  #finished: Call[] = [];
  readonly #open = new LRUCache<string, OpenCall>({
    max: MAX_OPEN_CALLS,
    dispose: ({ call }) => this.#finished.push(call),
  });
  readonly #runs = new LRUCache<string, { replies: number; endedAt: number }>({ max: MAX_REMEMBERED_RUNS });

  /** Gives the call that the line was added to, if any. */
  take(line: Fields): Call | undefined {
    if (OPENCLAW_EVENTS.has(line.event)) return this.#takeOpenClaw(line);
    if (!OWN_EVENTS.has(line.event) || typeof line.callId !== "string") this.otherLines++;
    else if ((asNumber(line.v) ?? 0) > FORMAT_VERSION) this.newerLines++;
    else return this.#takeOwn(line, line.callId);
    return undefined;
  }

  /** The calls that have ended since it was last asked. */
  takeFinished(): Call[] {
    return this.#finished.splice(0);
  }

  /** At the end of the input: every call not yet handed out. */
  takeRest(): Call[] {
    this.#open.clear();
    return this.takeFinished();
  }

  #takeOwn(line: Fields, callId: string): Call {
    // A second start under one id is another call.
    if (line.event === "call_start") this.#open.delete(callId);
    const open = this.#openCall("hookscope", callId, line);
    const { call } = open;
    const seq = asNumber(line.seq) ?? open.nextSeq;
    const skipped = line.event === "call_start" ? 0 : Math.max(0, seq - open.nextSeq);
    const missing = skipped + Number(line.event === "chunk" && typeof line.data !== "string");
    if (missing > 0) call.missingLines = (call.missingLines ?? 0) + missing;
    open.nextSeq = seq + 1;
    if (line.event === "chunk") countChunk(call, asString(line.data) ?? "");
    else Object.assign(call, line.event === "call_start" ? startOf(line) : endOf(line));
    if (line.event === "call_end") this.#open.delete(callId);
    return call;
  }

  /** OpenClaw appends each line on its own without waiting, so a line can land after later ones. */
  #takeOpenClaw(line: Fields): Call | undefined {
    const runId = asString(line.runId) ?? "";
    const run = this.#runs.get(runId);
    const ts = asNumber(line.ts);
    const ends = line.event === "assistant_message_end";
    // A delta overtaken by the end of its reply. That line had the whole text, and this one must not start a reply.
    if (!ends && run && ts !== undefined && ts <= run.endedAt) return undefined;

    const replies = (run?.replies ?? 0) + 1;
    const open = this.#openCall("openclaw", `${runId}#${replies}`, line);
    const { call } = open;
    if (ts !== undefined) {
      if (ts < open.latestTs) call.reordered = true;
      open.latestTs = Math.max(open.latestTs, ts);
      call.ts = Math.min(call.ts ?? ts, ts);
      if (ends && call.chunks > 0) call.durationMs = open.latestTs - call.ts;
    }
    const delta = asString(line.delta);
    if (delta) countChunk(call, delta);
    if (ends) {
      call.outcome = "ended";
      this.#runs.set(runId, { replies, endedAt: ts ?? 0 });
      this.#open.delete(call.callId);
    }
    return call;
  }

  #openCall(source: Call["source"], callId: string, line: Fields): OpenCall {
    if (NUMBER_FIELDS.some((name) => typeof (line[name] ?? 0) !== "number")) this.mistypedLines++;
    let open = this.#open.get(callId);
    if (!open) {
      const call = { source, callId, ts: asNumber(line.ts), outcome: "incomplete", chunks: 0, bytes: 0 };
      open = { call, nextSeq: 0, latestTs: 0 };
      this.#open.set(callId, open);
    }
    open.call.runId ??= asString(line.runId);
    open.call.traceId ??= asString(line.traceId);
    return open;
  }
}

function countChunk(call: Call, text: string): void {
  call.chunks++;
  call.bytes += Buffer.byteLength(text);
}
