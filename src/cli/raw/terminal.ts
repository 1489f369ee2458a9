import { once } from "node:events";

// Control characters can drive a terminal; bidirectional controls and Unicode line breaks can disguise what it shows.
const UNSAFE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** One line that a terminal only displays. The escapes are JSON's, so compact JSON keeps its meaning. */
export function printable(text: string): string {
  return text.replace(UNSAFE, escaped);
}

/** As `printable`, keeping line breaks and tabs. */
export function printableText(text: string): string {
  return text.replace(UNSAFE, (character, at: number) =>
    character === "\n" || character === "\t" || text.startsWith("\r\n", at) ? character : escaped(character),
  );
}

/** Waits for a slow reader, so that output never piles up in memory. */
export async function print(text: string): Promise<void> {
  if (text !== "" && !process.stdout.write(text)) await once(process.stdout, "drain");
}

export function printLines(lines: string[]): Promise<void> {
  return print(lines.map((line) => `${printable(line)}\n`).join(""));
}

export function printJson(values: object[]): Promise<void> {
  return printLines(values.map((value) => JSON.stringify(value)));
}

export function warn(message: string): void {
  process.stderr.write(`${printable(message)}\n`);
}
