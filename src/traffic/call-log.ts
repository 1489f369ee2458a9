import { type CaptureLine, FORMAT_VERSION } from "../capture/lines.js";
import type { Capture } from "../capture/writer.js";

type Ids = Pick<CaptureLine, "callId" | "traceId" | "runId">;
type Line<Each = CaptureLine> = Each extends CaptureLine ? Omit<Each, keyof Ids | "v" | "ts" | "seq"> : never;

export type CallLog = (line: Line) => void;

/** Writes one call's raw-stream lines. A line that the capture drops keeps its number, so readers see the gap. */
export function createCallLog(capture: Pick<Capture, "write">, ids: Ids): CallLog {
  let seq = 0;
  return (line) => capture.write({ v: FORMAT_VERSION, ts: Date.now(), seq: seq++, ...ids, ...line });
}
