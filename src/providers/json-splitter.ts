const QUOTE = 0x22;
const COMMA = 0x2c;
const OPEN_ARRAY = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

export interface JsonSplitterOptions {
  /** Whether to keep an object's top-level member. Other members are passed over without being held. */
  keeps(name: string): boolean;
  /** Gets each object's text, reduced to the members kept. Only parsing it shows whether it is valid. */
  onObject(json: string): void;
  maxChars: number;
}

/**
 * Finds the objects in JSON text that arrives in pieces: one document, one object a line, or an array of objects.
 *
 * Prompts and embeddings run to many megabytes, of which we need a few members. Streaming JSON libraries tokenise
 * every character and `JSON.parse` needs it all in memory; this jumps over strings and counts brackets.
 */
export class JsonSplitter {
  /** Set once an object's kept members outgrow `maxChars`; nothing is read after that. */
  overflowed = false;
  #depth = 0;
  #inString = false;
  #escaped = false;
  /** What the current top-level member is: not yet named, kept or passed over. */
  #member: "unnamed" | "kept" | "skipped" = "unnamed";
  #memberText = "";
  #kept = "";

  constructor(private readonly options: JsonSplitterOptions) {}

  /** Whether the text so far stops inside an object. */
  get open(): boolean {
    return this.#depth > 0;
  }

  /** Hands over the open object with the members that are whole so far. */
  cutShort(): void {
    if (this.open) this.#endObject();
  }

  write(text: string): void {
    if (this.overflowed) return;
    // Where the part of the current member that is not yet in #memberText begins.
    let from = 0;
    let at = 0;
    while (at < text.length) {
      if (this.#inString) {
        at = this.#skipString(text, at);
        if (!this.#inString && this.#member === "unnamed") {
          const quoted = this.#memberText + text.slice(from, at);
          this.#member = this.options.keeps(quoted.slice(quoted.indexOf('"') + 1, -1)) ? "kept" : "skipped";
        }
        continue;
      }
      const code = text.charCodeAt(at++);
      if (this.#depth === 0) {
        if (code !== OPEN_OBJECT) continue;
        this.#depth = 1;
        from = at;
      } else if (code === QUOTE) this.#inString = true;
      else if (code === OPEN_OBJECT || code === OPEN_ARRAY) this.#depth++;
      else if (this.#depth > 1) {
        if (code === CLOSE_OBJECT || code === CLOSE_ARRAY) this.#depth--;
      } else if (code === COMMA || code === CLOSE_OBJECT) {
        this.#endMember(text.slice(from, at - 1));
        from = at;
        if (this.#overflows()) return;
        if (code === CLOSE_OBJECT) this.#endObject();
      }
    }
    if (this.#depth > 0 && this.#member !== "skipped") this.#memberText += text.slice(from);
    this.#overflows();
  }

  /** Returns the position after the string's closing quote, or the end of `text` if the string goes on. */
  #skipString(text: string, from: number): number {
    const start = this.#escaped ? from + 1 : from;
    for (let quote = text.indexOf('"', start); quote !== -1; quote = text.indexOf('"', quote + 1)) {
      if (isEscaped(text, start, quote)) continue;
      this.#inString = this.#escaped = false;
      return quote + 1;
    }
    this.#escaped = isEscaped(text, start, text.length);
    return text.length;
  }

  #endMember(rest: string): void {
    // An unnamed member is blank or invalid. Keeping it lets the parser say which.
    if (this.#member !== "skipped") this.#kept += `${this.#kept && ","}${this.#memberText}${rest}`;
    this.#member = "unnamed";
    this.#memberText = "";
  }

  #endObject(): void {
    const json = `{${this.#kept}}`;
    this.#depth = 0;
    this.#kept = "";
    this.options.onObject(json);
  }

  #overflows(): boolean {
    this.overflowed = this.#kept.length + this.#memberText.length > this.options.maxChars;
    if (this.overflowed) this.#kept = this.#memberText = "";
    return this.overflowed;
  }
}

/** Whether an odd number of backslashes, none before `start`, comes right before `at`. */
export function isEscaped(text: string, start: number, at: number): boolean {
  let first = at;
  while (first > start && text.charCodeAt(first - 1) === BACKSLASH) first--;
  return ((at - first) & 1) === 1;
}
