import type { Call } from "../../capture/call.js";
import { type Filter, ID_FIELDS } from "../../capture/entries.js";
import type { LineListener, Source } from "./source.js";

const MIN_PREFIX_CHARS = 4;

/** The calls that `id` names: a call, run or trace id, or the start of just one such id. Throws if there is none. */
export async function* selectCalls(source: Source, id: string, onLine: LineListener): AsyncGenerator<Call> {
  let found = yield* callsNamed(source, id, onLine);
  if (!found) {
    const whole = await completeId(source, id);
    found = whole !== undefined && (yield* callsNamed(source, whole, onLine));
  }
  if (!found) {
    throw new Error(`no call, run or trace "${id}" in ${source.path}; try "raw list", or "raw find" for a request id`);
  }
}

async function* callsNamed(source: Source, id: string, onLine: LineListener): AsyncGenerator<Call, boolean> {
  // OpenClaw's lines hold only the run's part of `run-1#2`.
  const runId = id.replace(/#\d+$/, "");
  const filter: Filter = {
    mentions: [runId],
    matches: (line) => line.runId === runId || ID_FIELDS.some((name) => line[name] === id),
  };
  const named = (call: Call) => ID_FIELDS.some((name) => call[name] === id);
  let found = false;
  for await (const calls of source.calls(filter, (call, line) => named(call) && onLine(call, line))) {
    for (const call of calls.filter(named)) {
      found = true;
      yield call;
    }
  }
  return found;
}

async function completeId(source: Source, prefix: string): Promise<string | undefined> {
  if (prefix.length < MIN_PREFIX_CHARS) return undefined;
  let whole: string | undefined;
  for await (const entries of source.entries({ mentions: [prefix], matches: () => true })) {
    for (const id of entries.flatMap(({ fields }) => ID_FIELDS.map((name) => fields[name]))) {
      if (typeof id !== "string" || !id.startsWith(prefix)) continue;
      whole ??= id;
      if (id !== whole) throw new Error(`"${prefix}" is the start of several ids, such as ${whole} and ${id}`);
    }
  }
  return whole === prefix ? undefined : whole;
}
