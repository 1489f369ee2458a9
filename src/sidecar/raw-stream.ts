import type { HttpBindings } from "@hono/node-server";
import { type Context, Hono } from "hono";
import { BlockReader, NoCaptureError } from "../capture/blocks.js";
import { entriesOf, type Filter, ID_FIELDS, idFilter } from "../capture/entries.js";
import type { Capture } from "../capture/writer.js";
import { readBytes } from "./body.js";
import { MAX_LISTED_REJECTIONS, readJsonLines } from "./json-lines.js";

/** Each reader holds a file and about a megabyte. */
const MAX_READERS = 64;
const PARAMETERS: string[] = [...ID_FIELDS, "follow", "from"];
const FOLLOW_VALUES = new Map([
  ["", true],
  ["1", true],
  ["true", true],
  ["0", false],
  ["false", false],
]);

/** `signal` ends every open read, so that a follower cannot hold up a shutdown. */
export function rawStreamRoutes(capture: Capture | undefined, signal: AbortSignal): Hono {
  const routes = new Hono();
  if (!capture) {
    const error = "raw-stream capture is off: start the sidecar with --raw-stream or --raw-stream-path";
    return routes.on(["GET", "POST"], "/", (c) => c.json({ error }, 409));
  }
  const readers = new Set<AbortController>();
  signal.addEventListener("abort", () => {
    for (const reader of readers) reader.abort();
  });

  routes.post("/", (c) => appendLines(c, capture));

  routes.get("/", async (c) => {
    const query = c.req.query();
    const error = queryError(c.req.queries());
    if (error) return c.json({ error }, 400);
    await capture.flush();
    const stop = new AbortController();
    const follow = FOLLOW_VALUES.get(query.follow ?? "false");
    const blocks = new BlockReader(capture.path, { follow, signal: stop.signal });
    if (query.from === "end") await blocks.skipToEnd();
    if (signal.aborted) return c.json({ error: "the sidecar is shutting down" }, 503);
    if (readers.size >= MAX_READERS) return c.json({ error: `${MAX_READERS} readers are connected already` }, 429);

    const headers = { "content-type": "application/x-ndjson", "cache-control": "no-store" };
    if (c.req.method === "HEAD" || c.req.raw.signal.aborted) return c.body(null, 200, headers);
    readers.add(stop);
    c.req.raw.signal.addEventListener("abort", () => stop.abort());
    stop.signal.addEventListener("abort", () => {
      readers.delete(stop);
      // On shutdown, a client that has stopped reading would never take the end of the body,
      // and a download that was cut short must not look complete.
      const outgoing = (c.env as Partial<HttpBindings> | undefined)?.outgoing;
      if (signal.aborted && (outgoing?.writableNeedDrain || !follow)) outgoing?.destroy();
    });
    return c.body(pulledStream(matchingLines(blocks, idFilter(query)), stop), 200, headers);
  });
  return routes;
}

async function appendLines(c: Context, capture: Capture): Promise<Response> {
  const texts: string[] = [];
  const lineNumbers: number[] = [];
  const result = await readJsonLines(await readBytes(c), (_value, line, text) => {
    if (Buffer.byteLength(text) > capture.maxLineBytes) return `longer than ${capture.maxLineBytes} bytes`;
    // The text is stored, not the parsed value, which would round 64-bit ids and nanosecond times.
    texts.push(text);
    lineNumbers.push(line);
    return undefined;
  });
  const { written, reason } = await capture.append(texts);
  if (!reason) return c.json(result);
  const error = `not written (${reason})`;
  const unwritten = lineNumbers.slice(written).map((line) => ({ line, error }));
  const all = [...result.rejected, ...unwritten].sort((a, b) => a.line - b.line);
  const rejected = all.slice(0, MAX_LISTED_REJECTIONS);
  const unlisted = (result.unlisted ?? 0) + all.length - rejected.length || undefined;
  return c.json(
    { error: `line ${lineNumbers[written]} and all after it were ${error}`, accepted: written, rejected, unlisted },
    reason === "disk_full" ? 507 : 503,
  );
}

/** A misspelt filter must not pass for none, which would hand out every call. */
function queryError(query: Record<string, string[]>): string | undefined {
  for (const [name, [value = "", ...more]] of Object.entries(query)) {
    if (!PARAMETERS.includes(name)) return `unknown query parameter; the known ones are ${PARAMETERS.join(", ")}`;
    if (more.length > 0) return `${name} is given more than once`;
    if (name === "follow" && !FOLLOW_VALUES.has(value)) return "follow must be true or false";
    if (name === "from" && value !== "start" && value !== "end") return "from must be start or end";
  }
  return undefined;
}

async function* matchingLines(blocks: BlockReader, filter: Filter | undefined): AsyncGenerator<Uint8Array> {
  try {
    for await (const block of blocks) {
      const entries = block === "idle" ? [] : entriesOf(block, filter);
      if (entries.length > 0) yield Buffer.from(`${entries.map((entry) => entry.text).join("\n")}\n`);
    }
  } catch (error) {
    // Someone deleted the file, and the next write brings it back: for now the capture is empty.
    if (!(error instanceof NoCaptureError)) throw error;
  }
}

/** Reads from disk only as fast as the client takes, so a stalled client costs one block and never touches the writer. */
function pulledStream(source: AsyncGenerator<Uint8Array>, stop: AbortController): ReadableStream<Uint8Array> {
  stop.signal.addEventListener("abort", () => source.return(undefined).catch(() => {}));
  return new ReadableStream({
    async pull(controller) {
      try {
        const { done, value } = await source.next();
        if (!done) return controller.enqueue(value);
        controller.close();
      } catch (error) {
        controller.error(error);
      }
      stop.abort();
    },
    cancel: () => stop.abort(),
  });
}
