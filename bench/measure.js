export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** The CPU time of this whole process, garbage collection included, for one of `count` calls of `work`. */
export async function cpuMicros(count, work) {
  const before = process.cpuUsage();
  for (let index = 0; index < count; index++) await work(index);
  const { user, system } = process.cpuUsage(before);
  return (user + system) / count;
}

/** Takes each contender's measurement in turn, so that a busy machine slows all alike. The first round is warm-up. */
export async function medians(contenders, rounds = 7) {
  const samples = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const [name, measure] of Object.entries(contenders)) samples[name].push(await measure());
  }
  return Object.fromEntries(Object.entries(samples).map(([name, values]) => [name, median(values.slice(1))]));
}

const round = (value) => Number(value.toPrecision(3)).toLocaleString("en");

export const time = (micros) => (micros >= 1000 ? `${round(micros / 1000)} ms` : `${round(micros)} µs`);

/** Prints one comparison of times in microseconds. Missing `atLeast`, a ratio of peer to ours, fails the run. */
export function reportRatio(work, { ours, peer, peerName, atLeast }) {
  const ratio = peer / ours;
  const missed = ratio < atLeast;
  const verdict = atLeast === undefined ? "" : `  (${missed ? "MISSED" : "meets"} ${atLeast}x)`;
  console.log(`${work}: ${time(ours)}, ${peerName} ${time(peer)}, ${round(ratio)}x${verdict}`);
  if (missed) process.exitCode = 1;
}

/** Prints the times, in microseconds, of the same work at a usual size and at ten times that. */
export function reportGrowth(work, usual, tenfold) {
  console.log(`${work}: ${time(usual)}; at ten times the size ${time(tenfold)} (${round(tenfold / usual)}x)`);
}
