import { once } from "node:events";
import { createServer } from "node:http";
import { setImmediate } from "node:timers/promises";
import { onTestFinished } from "vitest";

/** Serves `listener` on a free loopback port until the test ends. */
export async function listen(listener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

/** A provider that records each request, then lets `answer(response, request)` reply. */
export async function startUpstream(answer) {
  const requests = [];
  const url = await listen(async (incoming, response) => {
    const body = Buffer.concat(await incoming.toArray().catch(() => []));
    const { method, url, headers } = incoming;
    const closed = new Promise((resolve) => response.on("close", resolve));
    const request = { method, url, headers, body, closed };
    requests.push(request);
    await answer(response, request);
  });
  return { url, requests };
}

/** An answer that sends each piece in a turn of its own. */
export function answering(pieces, { status = 200, headers = {}, end = true } = {}) {
  return async (response) => {
    response.writeHead(status, headers);
    for (const piece of [pieces].flat()) {
      await new Promise((sent) => response.write(piece, sent));
      await setImmediate();
    }
    if (end) response.end();
  };
}

/** Cuts a string or buffer at the given offsets, which wrap around its length. */
export function cutAt(whole, offsets) {
  const ends = [...new Set(offsets.map((offset) => offset % (whole.length + 1))), whole.length].sort((a, b) => a - b);
  return ends.map((end, index) => whole.slice(ends[index - 1] ?? 0, end)).filter((piece) => piece.length > 0);
}
