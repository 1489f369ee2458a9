import { BlockReader, type Problem } from "../../capture/blocks.js";
import type { Call } from "../../capture/call.js";
import { CallAssembler } from "../../capture/call-assembler.js";
import { type Entry, entriesOf, type Fields, type Filter } from "../../capture/entries.js";
import { plural } from "./format.js";
import { warn } from "./terminal.js";

const MAX_PROBLEMS_SHOWN = 20;

export type LineListener = (call: Call, line: Fields) => void;

/** The capture that a command reads. It tells the user, on stderr, of whatever it has to pass over. */
export class Source {
  readonly path: string;
  /** Kept so that a second pass over the file does not repeat them. */
  readonly #shown = new Set<string>();
  #hidden = 0;

  constructor(path: string) {
    this.path = path;
  }

  readonly onProblem = ({ file, line, error }: Problem): void => {
    const message = line === undefined ? `${file}: ${error}` : `${file}:${line}: ${error}; line skipped`;
    if (this.#shown.has(message)) return;
    if (this.#shown.size >= MAX_PROBLEMS_SHOWN) {
      if (this.#hidden++ === 0) warn(`more than ${MAX_PROBLEMS_SHOWN} lines were skipped; the rest are not listed`);
      return;
    }
    this.#shown.add(message);
    warn(message);
  };

  /** The matching lines, a batch at a time. */
  async *entries(filter?: Filter): AsyncGenerator<Entry[]> {
    for await (const block of new BlockReader(this.path, { onProblem: this.onProblem })) {
      if (block !== "idle") yield entriesOf(block, filter, this.onProblem);
    }
  }

  /** Calls in the order they ended, a batch at a time, and last those that never did. */
  async *calls(filter?: Filter, onLine?: LineListener): AsyncGenerator<Call[]> {
    const assembler = new CallAssembler();
    let lines = 0;
    for await (const entries of this.entries(filter)) {
      lines += entries.length;
      for (const { fields } of entries) {
        const call = assembler.take(fields);
        if (call) onLine?.(call, fields);
      }
      yield assembler.takeFinished();
    }
    yield assembler.takeRest();
    const { otherLines, newerLines, mistypedLines } = assembler;
    if (!filter && lines === 0 && this.#shown.size > 0) {
      throw new Error(`${this.path} is not a raw stream: it should hold one JSON object a line`);
    }
    if (otherLines > 0) warn(`left out ${plural(otherLines, "line")} of no model call; "raw tail" prints such lines`);
    if (mistypedLines > 0)
      warn(`ignored a ts, seq, durationMs or httpStatus that is no number on ${plural(mistypedLines, "line")}`);
    if (newerLines > 0)
      warn(`left out ${plural(newerLines, "line")} in a newer format; upgrade Hookscope to read them`);
  }
}
