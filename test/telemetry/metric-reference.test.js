import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { metricReference } from "../../scripts/metric-reference.js";

test("docs/metrics.md is what the definitions generate, so that renaming a metric is a visible change", () => {
  expect(readFileSync(new URL("../../docs/metrics.md", import.meta.url), "utf8")).toBe(metricReference());
});
