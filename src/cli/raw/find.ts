import { asRecord, asString } from "../../capture/call.js";
import type { Fields, Filter } from "../../capture/entries.js";
import { hashRequestId } from "../../traffic/response-headers.js";
import { factLines } from "./format.js";
import type { Source } from "./source.js";
import { printJson, printLines, warn } from "./terminal.js";

/** A mock or a broken gateway can give every call the same request id. */
const MAX_MATCHES = 100;
const HASH = /^(?:sha256:)?([0-9a-f]{12})$/i;

export async function find(source: Source, requestId: string, options: { json?: boolean }): Promise<void> {
  const callIds = await findCallIds(source, requestId);
  const filter: Filter = { mentions: [...callIds], matches: (line) => callIds.has(line.callId as string) };
  const hasId = requestIdFilter(requestId).matches;
  let found = 0;
  if (callIds.size > 0) {
    for await (const batch of source.calls(filter)) {
      const calls = batch.filter((call) => hasId({ ...call }));
      if (options.json) await printJson(calls);
      else await printLines(calls.flatMap((call, index) => [...(found + index > 0 ? [""] : []), ...factLines(call)]));
      found += calls.length;
    }
  }
  if (found === 0) throw new Error(`no call with the request id or hash "${requestId}" in ${source.path}`);
}

async function findCallIds(source: Source, requestId: string): Promise<Set<string>> {
  const callIds = new Set<string>();
  for await (const entries of source.entries(requestIdFilter(requestId))) {
    for (const { fields } of entries) {
      if (typeof fields.callId !== "string") continue;
      if (callIds.size === MAX_MATCHES) {
        warn(`more than ${MAX_MATCHES} calls have this request id; these are the first`);
        return callIds;
      }
      callIds.add(fields.callId);
    }
  }
  return callIds;
}

/** Twelve hex digits could be an id or a hash, so both readings are tried. */
function requestIdFilter(requestId: string): Filter {
  const digits = HASH.exec(requestId)?.[1]?.toLowerCase();
  const hash = digits ? `sha256:${digits}` : hashRequestId(requestId);
  return {
    mentions: [requestId, hash],
    matches: (line) => line.requestIdHash === hash || line.requestId === requestId || hasIdHeader(line, requestId),
  };
}

/** Azure and gateways state ids of their own beside the one we chose, and their support asks for those. */
function hasIdHeader(line: Fields, requestId: string): boolean {
  const headers = Object.entries(asRecord(line.headers, asString) ?? {});
  return headers.some(([name, value]) => value === requestId && /(?:request|correlation)-?id/.test(name));
}
