import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { readableEncodings } from "./body-decoder.js";
import { OWN_HEADER_PREFIX } from "./own-headers.js";

/** These describe one connection (RFC 9110, section 7.6.1), as do any that `Connection` names. */
const HOP_BY_HOP = [
  "connection",
  "keep-alive",
  "proxy-authenticate",
  "proxy-authorization",
  "proxy-connection",
  "te",
  "trailer",
  "transfer-encoding",
  "upgrade",
];
// Our own server has answered `Expect`, and the other three are written anew.
const NOT_SENT = new Set([...HOP_BY_HOP, "expect", "host", "accept-encoding", "content-length"]);
// The length is written anew. The last two would make a browser treat the sidecar's address as the provider's.
const NOT_RETURNED = new Set([...HOP_BY_HOP, "content-length", "alt-svc", "strict-transport-security"]);

export type Head = Pick<IncomingMessage, "headers" | "rawHeaders">;

/** The headers for the upstream, as alternating names and values. */
export function requestHeaders(head: Head, host: string): string[] {
  const { headers } = head;
  const sent = endToEnd(head, NOT_SENT, ["Host", host]);
  sent.push("Accept-Encoding", readableEncodings(headers["accept-encoding"]));
  // A body without its framing would be read as the start of the next request.
  if (headers["transfer-encoding"]) sent.push("Transfer-Encoding", "chunked");
  else if (headers["content-length"]) sent.push("Content-Length", headers["content-length"]);
  return sent;
}

/** The headers for the client, as alternating names and values. */
export function responseHeaders(head: Head): string[] {
  const returned = endToEnd(head, NOT_RETURNED, []);
  const length = head.headers["content-length"];
  // Node re-encodes a `Content-Disposition` that follows the length, then throws if the file name is not ASCII.
  if (length) returned.push("Content-Length", length);
  return returned;
}

export function single(headers: IncomingHttpHeaders, name: string): string | undefined {
  const value = headers[name];
  return typeof value === "string" ? value : undefined;
}

function endToEnd({ headers, rawHeaders }: Head, dropped: Set<string>, kept: string[]): string[] {
  const { connection = "keep-alive" } = headers;
  const named =
    connection === "keep-alive" ? undefined : connection.split(",").map((name) => name.trim().toLowerCase());
  for (let at = 0; at < rawHeaders.length; at += 2) {
    const name = rawHeaders[at] as string;
    const lower = name.toLowerCase();
    if (dropped.has(lower) || lower.startsWith(OWN_HEADER_PREFIX) || named?.includes(lower)) continue;
    kept.push(name, rawHeaders[at + 1] as string);
  }
  return kept;
}
