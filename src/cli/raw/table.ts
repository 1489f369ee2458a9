import { printable, printLines } from "./terminal.js";

/** Rows held back to measure the columns. Later rows print at once, and a wider cell widens its column. */
const MEASURED_ROWS = 500;
/** One absurd value must not pad every row. It is still printed whole. */
const MAX_PADDED_CHARS = 64;

export type Columns<Row> = Record<string, (row: Row) => string | number | undefined>;

/** Prints rows as they come, in bounded memory. A column that is empty in a short table is left out. */
export class Table<Row> {
  readonly #columns: Columns<Row>;
  readonly #widths: number[] = [];
  #held: string[][] = [];
  #started = false;

  constructor(columns: Columns<Row>) {
    this.#columns = columns;
  }

  async add(rows: Row[]): Promise<void> {
    const cells = Object.values(this.#columns);
    for (const row of rows) this.#held.push(cells.map((cell) => printable(String(cell(row) ?? "")) || "-"));
    if (this.#started || this.#held.length > MEASURED_ROWS) await this.#print(() => true);
  }

  async end(): Promise<void> {
    const filled = Object.keys(this.#columns).map((_, column) => this.#held.some((row) => row[column] !== "-"));
    if (this.#held.length > 0) await this.#print((column) => filled[column] === true);
  }

  #print(shown: (column: number) => boolean): Promise<void> {
    const rows = (this.#started ? this.#held : [Object.keys(this.#columns), ...this.#held]).map((row) =>
      row.filter((_, column) => shown(column)),
    );
    this.#started = true;
    this.#held = [];
    const widths = this.#widths;
    for (const row of rows) {
      row.forEach((cell, column) => {
        widths[column] = Math.max(widths[column] ?? 0, Math.min(cell.length, MAX_PADDED_CHARS));
      });
    }
    const padded = rows.map((row) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  "));
    return printLines(padded.map((line) => line.trimEnd()));
  }
}
