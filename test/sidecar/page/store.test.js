import fc from "fast-check";
import { expect, test } from "vitest";
import { TraceStore } from "../../../src/sidecar/page/store.js";
import { hook, livePage, modelCall, runLines } from "../../support/page.js";

const flood = (count, stepsOf) =>
  Array.from({ length: count }, (_, index) => runLines(`flood-${index}`, stepsOf(index))).flat();

test.each([
  ["healthy turns", () => [hook("before_prompt_build")]],
  ["failing turns", () => [hook("before_prompt_build", [["web", 5, "error"]])]],
  ["failures under ever new names", (index) => [hook("before_prompt_build", [[`junk-${index}`, 5, "error"]])]],
])("slow, failed and unfinished turns outlast a flood of %s", async (_, stepsOf) => {
  const page = livePage();
  const unfinished = runLines("rare-unfinished", [hook("before_prompt_build", [["early", 20]]), hook("agent_end")]);
  await page.post([
    ...runLines("rare-slow-plugin", [hook("before_prompt_build", [["recall", 2000]])]),
    ...runLines("rare-slow-model", [modelCall(30_000)]),
    ...runLines("rare-crash", [hook("before_prompt_build", [["recall", 5, "error"]])]),
    ...runLines("rare-block", [hook("before_agent_run", [["firewall", 5, "blocked"]])]),
    unfinished[0],
  ]);
  await page.post(flood(3000, stepsOf));
  await page.post(unfinished.slice(1));

  expect((await page.overview({ q: "rare-slow" })).traces).toHaveLength(2);
  expect((await page.find("rare-crash")).finding.text).toBe("crashed in before_prompt_build");
  expect((await page.find("rare-block")).finding.subject).toBe("firewall");
  expect((await page.find("rare-unfinished")).rows.map(({ label }) => label)).toContain("early");
  expect(await page.find("flood-2999")).toBeDefined();
  expect(await page.find("flood-1000")).toBeUndefined();
  const { keptTraces, traces } = await page.overview();
  expect(keptTraces).toBeLessThanOrEqual(1000);
  expect(traces).toHaveLength(100);
});

test("a late event of a run that has been pushed out is no run in progress", async () => {
  const page = livePage();
  await page.post(flood(1500, () => [hook("before_prompt_build")]));
  await page.post([{ hook: "message_sent", ctx: { runId: "flood-0" } }]);
  expect(await page.find("message_sent")).toMatchObject({ kind: "hook", outcome: "ok" });
});

test("in any order of arrival, the store stays within its bounds and holds the latest span", () => {
  const maxSpans = 8000;
  const burst = fc.record({
    trace: fc.nat(600),
    spans: fc.oneof({ arbitrary: fc.integer({ min: 1, max: 30 }), weight: 20 }, fc.integer({ min: 1, max: 3000 })),
    durationMs: fc.nat(100_000),
    plugin: fc.option(fc.nat(200), { nil: undefined }),
  });
  const property = fc.property(fc.array(burst, { minLength: 600, maxLength: 900 }), (bursts) => {
    const store = new TraceStore(maxSpans);
    for (const { trace, spans, durationMs, plugin } of bursts) {
      const attributes =
        plugin === undefined ? {} : { "hookscope.outcome": "blocked", "hookscope.plugin": `${plugin}` };
      const span = { name: "hook x", traceId: `${trace}`, startAt: 0, endAt: durationMs, attributes };
      for (let count = 0; count < spans; count++) store.add(span, "hook");
      const kept = [...store.traces.values()].reduce((sum, { spans }) => sum + Math.max(spans.length, 20), 0);
      if (kept > maxSpans || !store.traces.has(span.traceId)) return false;
    }
    return true;
  });
  fc.assert(property, { seed: 6, numRuns: 10, endOnFailure: true });
});
