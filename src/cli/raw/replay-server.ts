import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";

/** A web page can point a name of its own at loopback, but cannot send one of these as the host. */
const LOOPBACK_HOST = /^(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?$/i;

export interface Recording {
  callId: string;
  /** Absent if no response ever came. */
  status?: number;
  headers: Record<string, string>;
  /** Times count from the start of the call. */
  chunks: { atMs: number; bytes: Buffer }[];
  endMs: number;
  /** The connection broke instead of the body ending. */
  severed: boolean;
}

export interface ReplayOptions {
  timing: boolean;
  onRequest(request: IncomingMessage, recording: Recording): void;
}

/** Answers each request, whatever its path, with the next recording, and starts over after the last. */
export function createReplayServer(recordings: Recording[], { timing, onRequest }: ReplayOptions): Server {
  let requests = 0;
  return createServer((request, response) => {
    if (!LOOPBACK_HOST.test(request.headers.host ?? "")) {
      response.writeHead(403, { "content-type": "application/json" });
      response.end(JSON.stringify({ error: "the replay answers only to 127.0.0.1 and localhost" }));
      return;
    }
    const recording = recordings[requests++ % recordings.length] as Recording;
    onRequest(request, recording);
    // The only thing to fail is a client that has left.
    play(recording, timing, request, response).catch(() => response.destroy());
  });
}

async function play(recording: Recording, timing: boolean, request: IncomingMessage, response: ServerResponse) {
  const startedAt = performance.now();
  const left = new AbortController();
  const { signal } = left;
  response.once("close", () => left.abort());
  // Measured from the start, so that timer lateness does not add up over a long stream.
  const until = async (atMs: number) => {
    const waitMs = startedAt + atMs - performance.now();
    if (timing && waitMs > 0) await sleep(waitMs, undefined, { signal });
  };

  await finished(request.resume());
  if (recording.status !== undefined) {
    await until(recording.chunks[0]?.atMs ?? 0);
    response.sendDate = false;
    response.writeHead(recording.status, recording.headers).flushHeaders();
    for (const { atMs, bytes } of recording.chunks) {
      await until(atMs);
      if (!response.write(bytes)) await once(response, "drain", { signal });
    }
  }
  await until(recording.endMs);
  // Closing the socket without the last, empty chunk delivers every byte and still reads as a broken response.
  if (recording.severed) response.socket?.destroySoon();
  else response.end();
}
