import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { hookReference } from "../../scripts/hook-reference.js";

it("has a committed hook reference that matches the catalog (npm run docs)", () => {
  expect(readFileSync(new URL("../../docs/hooks.md", import.meta.url), "utf8")).toBe(hookReference());
});
