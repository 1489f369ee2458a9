import fc from "fast-check";
import { expect, test } from "vitest";
import { deepCopy } from "../../src/hooks/copy.js";

const objectsIn = (value) =>
  typeof value === "object" && value ? [value, ...Object.values(value).flatMap(objectsIn)] : [];

test("a copy equals its original and shares no object with it", () => {
  const anything = fc.anything({ withDate: true, withMap: true, withBigInt: true, withTypedArray: true });
  fc.assert(
    fc.property(anything, (value) => {
      const copy = deepCopy(value);
      const originals = new Set(objectsIn(value));
      expect(copy).toEqual(value);
      expect(objectsIn(copy).some((object) => originals.has(object))).toBe(false);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("a __proto__ key from JSON stays a plain field", () => {
  const text = '{"a":{"__proto__":{"admin":true}}}';
  const copy = deepCopy(JSON.parse(text));
  expect([JSON.stringify(copy), copy.a.admin]).toEqual([text, undefined]);
});

test("cycles, and values shared 2^60 times over, are copied", () => {
  const cyclic = {};
  cyclic.left = cyclic.right = cyclic;
  const copy = deepCopy(cyclic);
  expect(copy !== cyclic && copy.left === copy).toBe(true);

  let shared = {};
  for (let level = 0; level < 60; level++) shared = [shared, shared];
  expect(deepCopy(shared)[0] === shared[0]).toBe(false);
});

test("functions and shared memory are refused", () => {
  expect(() => deepCopy({ list: [() => {}] })).toThrow("function");
  expect(() => deepCopy({ bytes: new Uint8Array(new SharedArrayBuffer(1)) })).toThrow("shared memory");
});
