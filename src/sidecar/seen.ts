const MAX_RANGES = 256;

/** The sequence numbers received from one source, as ranges. Past the bound, the oldest gap counts as received. */
export class Seen {
  readonly #ranges: { from: number; to: number }[] = [];

  /** False if `seq` was there already. */
  add(seq: number): boolean {
    const ranges = this.#ranges;
    const position = ranges.findLastIndex(({ from }) => from <= seq);
    const before = ranges[position];
    if (before && seq <= before.to) return false;
    if (before?.to === seq - 1) before.to = seq;
    else ranges.splice(position + 1, 0, { from: seq, to: seq });
    const own = before?.to === seq ? position : position + 1;
    if (ranges[own + 1]?.from === seq + 1) this.#joinWithNext(own);
    if (ranges.length > MAX_RANGES) this.#joinWithNext(0);
    return true;
  }

  #joinWithNext(position: number): void {
    const [next] = this.#ranges.splice(position + 1, 1);
    const range = this.#ranges[position];
    if (range && next) range.to = next.to;
  }
}
