import { isUtf8 } from "node:buffer";
import type { Block, ReadOptions } from "./blocks.js";
import { countLineBreaks, NEWLINE } from "./lines.js";

/** A line's fields, unchecked: any client may have posted it. */
export type Fields = Record<string, unknown>;

export interface Entry {
  fields: Fields;
  /** The line as stored, without its line break. */
  text: string;
}

export interface Filter {
  /** Every matching line holds one of these strings, so lines without them are not parsed. */
  mentions: string[];
  matches(fields: Fields): boolean;
}

export const ID_FIELDS = ["callId", "runId", "traceId"] as const;
export type Ids = Partial<Record<(typeof ID_FIELDS)[number], string>>;

/** Matches lines that have all the given ids. Undefined if none is given. */
export function idFilter(ids: Ids): Filter | undefined {
  const names = ID_FIELDS.filter((name) => ids[name] !== undefined);
  if (!names[0]) return undefined;
  return {
    mentions: [ids[names[0]] as string],
    matches: (fields) => names.every((name) => fields[name] === ids[name]),
  };
}

export function entriesOf(block: Block, filter?: Filter, onProblem?: ReadOptions["onProblem"]): Entry[] {
  const { bytes } = block;
  const entries: Entry[] = [];
  const nextCandidate = candidateFinder(bytes, filter);
  let allUtf8: boolean | undefined;
  let line = block.firstLine;
  let lineCountedTo = 0;
  for (let start = nextCandidate(0); start < bytes.length; ) {
    const end = bytes.indexOf(NEWLINE, start) + 1 || bytes.length;
    allUtf8 ??= isUtf8(bytes);
    // `trim` also takes off a byte order mark and a carriage return.
    const text = bytes.toString("utf8", start, end).trim();
    if (text !== "") {
      const fields = allUtf8 || isUtf8(bytes.subarray(start, end)) ? parse(text) : "not valid UTF-8";
      if (typeof fields === "string") {
        line += countLineBreaks(bytes.subarray(lineCountedTo, start));
        lineCountedTo = start;
        onProblem?.({ file: block.file, line, error: fields });
      } else if (!filter || filter.matches(fields)) {
        entries.push({ fields, text });
      }
    }
    start = nextCandidate(end);
  }
  return entries;
}

function parse(text: string): Fields | string {
  if (!text.startsWith("{")) return "not a JSON object";
  try {
    return JSON.parse(text);
  } catch {
    if (text.includes("}\r{")) return "lines must end in LF or CRLF, not CR alone";
    return /\},?$/.test(text) ? "not valid JSON" : "not valid JSON: the line is cut short";
  }
}

/** Gives the start of the first line at or after `from` that may match, or the block's length. */
function candidateFinder(bytes: Buffer, filter: Filter | undefined): (from: number) => number {
  if (!filter) return (from) => from;
  const searches = filter.mentions.map((mention) => ({ needle: neverEscapedPart(mention), at: -1 }));
  return (from) => {
    let first = bytes.length;
    for (const search of searches) {
      if (search.at < from) search.at = bytes.indexOf(search.needle, from, "latin1");
      if (search.at === -1) search.at = bytes.length;
      first = Math.min(first, search.at);
    }
    return first === bytes.length || first === from ? first : bytes.lastIndexOf(NEWLINE, first) + 1;
  };
}

/** JSON writers differ in what they escape (`/`, `<`, accents), but all leave these characters as they are. */
function neverEscapedPart(text: string): string {
  return text.split(/[^\w.:-]/).reduce((longest, part) => (part.length > longest.length ? part : longest));
}
