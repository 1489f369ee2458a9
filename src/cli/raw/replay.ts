import { once } from "node:events";
import { validateHeaderName, validateHeaderValue } from "node:http";
import type { AddressInfo } from "node:net";
import { asNumber, asString, type Call } from "../../capture/call.js";
import type { Fields } from "../../capture/entries.js";
import { plural } from "./format.js";
import { createReplayServer, type Recording } from "./replay-server.js";
import { selectCalls } from "./select.js";
import type { Source } from "./source.js";
import { printJson, printLines, warn } from "./terminal.js";

/** Responses are held in memory, since rotation may delete them from the capture while they are being served. */
const MAX_REPLAY_BYTES = 256 * 1024 * 1024;
/** The body is stored decoded and is sent in chunks, whatever a posted line says. */
const FRAMING_HEADER = /^(?:content-length|content-encoding|transfer-encoding|connection)$/i;

export interface ReplayOptions {
  port: number;
  timing: boolean;
  json?: boolean;
}

export async function replay(source: Source, id: string, { port, timing, json }: ReplayOptions): Promise<void> {
  const recordings = await load(source, id);
  const server = createReplayServer(recordings, {
    timing,
    onRequest: ({ method, url }, { callId }) => warn(`${method} ${url?.split("?")[0]}: replaying ${callId}`),
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const stop = () => server.close().closeAllConnections();
  process.once("SIGINT", stop).once("SIGTERM", stop);
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const callIds = recordings.map((recording) => recording.callId);
  await (json ? printJson([{ url, callIds }]) : printLines([`listening on ${url}`]));
  await once(server, "close");
}

async function load(source: Source, id: string): Promise<Recording[]> {
  const timelines = new Map<Call, Pick<Recording, "chunks" | "endMs">>();
  let totalBytes = 0;
  const keep = (call: Call, line: Fields) => {
    const timeline = timelines.get(call) ?? { chunks: [], endMs: 0 };
    timelines.set(call, timeline);
    timeline.endMs = (asNumber(line.ts) ?? 0) - (call.ts ?? Number.POSITIVE_INFINITY);
    if (line.event !== "chunk") return;
    const bytes = Buffer.from(asString(line.data) ?? "");
    totalBytes += bytes.length;
    if (totalBytes > MAX_REPLAY_BYTES) throw new Error(`"${id}" is over the ${MAX_REPLAY_BYTES} bytes a replay holds`);
    timeline.chunks.push({ atMs: timeline.endMs, bytes });
  };
  for await (const call of selectCalls(source, id, keep)) {
    const reason = whyNotReplayable(call);
    if (reason) throw new Error(`cannot replay ${call.callId}: ${reason}`);
  }
  // The map's order is the order in which the calls started.
  return [...timelines].map(([call, timeline]) => ({
    callId: call.callId,
    status: call.httpStatus,
    headers: Object.fromEntries(Object.entries(call.headers ?? {}).filter(([name]) => !FRAMING_HEADER.test(name))),
    ...timeline,
    // What the provider would have sent after the client left is unknown, so that body must not look whole either.
    severed: call.severed === true || call.httpStatus === undefined || call.outcome === "aborted",
  }));
}

/** A replay that differs from the original would send someone after the wrong bug. */
function whyNotReplayable(call: Call): string | undefined {
  if (call.source === "openclaw") return "OpenClaw's raw stream holds no response bodies; capture through the proxy";
  if (call.outcome === "incomplete") return "it has no call_end line, so its status and headers are unknown";
  if (call.missingLines) return `the capture lacks ${plural(call.missingLines, "line")} of it`;
  if (call.uncaptured) return `its body was not captured in full (${call.uncaptured})`;
  const status = call.httpStatus;
  if (status === undefined ? call.chunks > 0 : status < 200 || status > 999) return "it has no valid httpStatus";
  try {
    for (const [name, value] of Object.entries(call.headers ?? {})) {
      validateHeaderName(name);
      validateHeaderValue(name, value);
    }
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}
