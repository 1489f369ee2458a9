import { isUtf8 } from "node:buffer";
import type { Context } from "hono";
import { HTTPException } from "hono/http-exception";
import type { z } from "zod";
import { describeIssues } from "./issues.js";
import { parseJsonObject } from "./json.js";

export const MAX_BODY_BYTES = 32 * 1024 * 1024;

const tooLarge = () =>
  new HTTPException(413, { message: `the body is over the limit of ${MAX_BODY_BYTES / 2 ** 20} MiB` });

// Hono's `bodyLimit` rebuilds the request, which throws on the Node adapter unless that may replace global classes.
export async function readBytes(c: Context): Promise<Uint8Array> {
  if ((c.req.header("content-encoding") ?? "identity") !== "identity") {
    throw new HTTPException(415, { message: "compressed bodies are not accepted: leave out Content-Encoding" });
  }
  const length = c.req.header("transfer-encoding") ? undefined : c.req.header("content-length");
  if (Number(length) > MAX_BODY_BYTES) throw tooLarge();
  if (length) return new Uint8Array(await c.req.arrayBuffer());

  const chunks: Uint8Array[] = [];
  let bytes = 0;
  // Cancelling would close the connection before the client could read the answer.
  for await (const chunk of c.req.raw.body?.values({ preventCancel: true }) ?? []) {
    bytes += chunk.length;
    if (bytes > MAX_BODY_BYTES) throw tooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** The body as the schema describes it. Anything else is answered with 400 and the cause. */
export async function readJson<Schema extends z.ZodType>(c: Context, schema: Schema): Promise<z.output<Schema>> {
  const bytes = await readBytes(c);
  const value = isUtf8(bytes) ? parseJsonObject(new TextDecoder().decode(bytes)) : "not UTF-8 text";
  if (typeof value === "string") throw new HTTPException(400, { message: `the body is ${value}` });
  const parsed = schema.safeParse(value);
  if (!parsed.success) throw new HTTPException(400, { message: describeIssues(parsed.error) });
  return parsed.data;
}
