import fc from "fast-check";
import { expect, test } from "vitest";
import { Seen } from "../../src/sidecar/seen.js";

test("a sequence number is new exactly once", () =>
  fc.assert(
    fc.property(fc.array(fc.nat(40), { maxLength: 120, size: "max" }), (seqs) => {
      const seen = new Seen();
      expect(seqs.map((seq) => seen.add(seq))).toEqual(seqs.map((seq, index) => seqs.indexOf(seq) === index));
    }),
    { seed: 3 },
  ));

test("with very many gaps, nothing counts twice and the recent gaps stay open", () => {
  const seen = new Seen();
  for (let seq = 0; seq < 10_000; seq += 2) seen.add(seq);
  expect([seen.add(2), seen.add(9998), seen.add(9997)]).toEqual([false, false, true]);
});

test("two workers that send alternate numbers lose none while one is thousands of lines behind", () => {
  const seen = new Seen();
  const fresh = [0, 1].flatMap((worker) => Array.from({ length: 4000 }, (_, index) => seen.add(2 * index + worker)));
  expect(fresh).not.toContain(false);
});
