import type { Call } from "../../capture/call.js";
import { type Ids, idFilter } from "../../capture/entries.js";
import { formatDuration, formatOutcome, formatTime } from "./format.js";
import type { Source } from "./source.js";
import { Table } from "./table.js";
import { printJson, warn } from "./terminal.js";

export interface ListOptions extends Ids {
  json?: boolean;
  failed?: boolean;
}

export async function list(source: Source, options: ListOptions): Promise<void> {
  const table = new Table<Call>({
    STARTED: (call) => formatTime(call.ts),
    CALL: (call) => call.callId,
    PROVIDER: (call) => call.provider,
    MODEL: (call) => call.model,
    HTTP: (call) => call.httpStatus,
    TIME: (call) => formatDuration(call.durationMs),
    CHUNKS: (call) => call.chunks,
    IN: (call) => call.usage?.input,
    OUT: (call) => call.usage?.output,
    OUTCOME: formatOutcome,
  });
  let listed = 0;
  for await (const batch of source.calls(idFilter(options))) {
    const calls = options.failed
      ? batch.filter(({ outcome }) => outcome !== "completed" && outcome !== "ended")
      : batch;
    listed += calls.length;
    await (options.json ? printJson(calls) : table.add(calls));
  }
  await table.end();
  if (listed === 0) warn(`no calls to list in ${source.path}`);
}
