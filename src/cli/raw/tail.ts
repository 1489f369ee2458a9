import { type Block, BlockReader, lastLines } from "../../capture/blocks.js";
import { asNumber, asString, endOf } from "../../capture/call.js";
import { type Entry, entriesOf, type Fields, type Ids, idFilter } from "../../capture/entries.js";
import { formatDuration, formatOutcome, formatTime, joined } from "./format.js";
import type { Source } from "./source.js";
import { printLines } from "./terminal.js";

export interface TailOptions extends Ids {
  lines: number;
  follow?: boolean;
  json?: boolean;
}

/** Some of the latest lines, which are parsed only if they turn out to be the last. */
interface Held {
  lines: number;
  entries(): Entry[];
}

/** Blank and bad lines take up places among those held. */
const SPARE_LINES = 20;

export async function tail(source: Source, options: TailOptions): Promise<void> {
  const { onProblem } = source;
  const filter = idFilter(options);
  const entries = (block: Block) => entriesOf(block, filter, onProblem);
  const show = (batch: Entry[]) => printLines(batch.map(options.json ? storedText : describe));
  const linesToHold = 2 * options.lines + SPARE_LINES;

  function hold(block: Block): Held {
    const matches = filter && entries(block);
    if (matches) return { lines: matches.length, entries: () => matches };
    const last = lastLines(block, linesToHold);
    return { lines: last.lines, entries: () => entries(last) };
  }

  let backlog: Held[] | undefined = [];
  let heldLines = 0;
  function showBacklog(): Promise<void> {
    const all = backlog?.flatMap((held) => held.entries()) ?? [];
    backlog = undefined;
    return show(all.slice(Math.max(0, all.length - options.lines)));
  }

  for await (const block of new BlockReader(source.path, { follow: options.follow, onProblem })) {
    if (block === "idle") await showBacklog();
    else if (!backlog) await show(entries(block));
    else {
      const held = hold(block);
      if (held.lines > 0) backlog.push(held);
      heldLines += held.lines;
      while (backlog[0] && heldLines - backlog[0].lines >= linesToHold) heldLines -= backlog.shift()?.lines ?? 0;
    }
  }
  await showBacklog();
}

/** In valid JSON these can stand only between values, where an escape would not be valid. */
function storedText({ text }: Entry): string {
  return text.replace(/[\t\r]/g, " ");
}

function describe({ fields: line, text }: Entry): string {
  const summary = summarise(line);
  if (summary === undefined) return text;
  const id = asString(line.callId) ?? asString(line.runId);
  return joined("  ", formatTime(asNumber(line.ts)), id, asString(line.evtType) ?? asString(line.event), summary);
}

function summarise(line: Fields): string | undefined {
  switch (line.event) {
    case "call_start":
      return joined(" ", ...[line.provider, line.model, line.method, line.path].map(asString));
    case "chunk":
      return quoted(line.data);
    case "call_end": {
      const end = endOf(line);
      const status = end.httpStatus && `HTTP ${end.httpStatus}`;
      return joined(", ", formatOutcome(end), status, formatDuration(end.durationMs), end.requestId);
    }
    case "assistant_text_stream":
    case "assistant_thinking_stream":
      return quoted(line.delta || line.content || "");
    case "assistant_message_end":
      return quoted(line.rawText);
    default:
      return undefined;
  }
}

function quoted(value: unknown): string | undefined {
  return typeof value === "string" ? JSON.stringify(value) : undefined;
}
