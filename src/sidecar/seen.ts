const MAX_GAPS = 4096;

/** The sequence numbers received from one source, as ranges. Past the bound, the oldest gap counts as received. */
export class Seen {
  /** Ascending: where each range begins, then the first number after it. */
  readonly #edges: number[] = [];

  /** False if `seq` was there already. */
  add(seq: number): boolean {
    const edges = this.#edges;
    const next = this.#firstAbove(seq);
    if (next % 2 === 1) return false;
    const extendsBefore = edges[next - 1] === seq;
    const extendsAfter = edges[next] === seq + 1;
    if (extendsBefore && extendsAfter) edges.splice(next - 1, 2);
    else if (extendsBefore) edges[next - 1] = seq + 1;
    else if (extendsAfter) edges[next] = seq;
    else edges.splice(next, 0, seq, seq + 1);
    if (edges.length / 2 - 1 > MAX_GAPS) edges.splice(1, 2);
    return true;
  }

  #firstAbove(seq: number): number {
    let low = 0;
    let high = this.#edges.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#edges[middle] as number) <= seq) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
