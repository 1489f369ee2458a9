import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { interpolate, linksOf, panels, traceQuery } from "../support/dashboards.js";
import { startCollector } from "../support/otlp.js";
import { startPrometheus } from "../support/prometheus.js";
import { startSidecar } from "../support/sidecar.js";

const RULES = fileURLToPath(new URL("../../dashboards/rules.yaml", import.meta.url));
const DEMO_MS = 75_000;

const panelNamed = (name) => panels.find((panel) => panel.name === `Hookscope / ${name}`);

/** The labels and numbers that a panel's query shows. A NaN is a gap, and so no data. */
async function shown(prometheus, { dashboard }, { expr }, chosen) {
  const result = await prometheus.query(interpolate(expr, dashboard, chosen));
  return result
    .map(({ metric, value }) => ({ labels: metric, value: Number(value[1]) }))
    .filter(({ value }) => Number.isFinite(value));
}

/** Whether a span meets a query, for the few forms of condition that the links use. */
function meets(span, query) {
  const resolve = (term) => {
    const [, attribute, factor] = /^span\.(\S+)(?: \* (.+))?$/.exec(term) ?? [];
    if (attribute) return factor ? span.attributes[attribute] * factor : span.attributes[attribute];
    const known = { name: span.name, duration: (span.endAt - span.startAt) / 1000, status: span.failed, error: true };
    return known[term] ?? JSON.parse(term.replace(/s$/, ""));
  };
  return query
    .slice(2, -2)
    .split(" && ")
    .every((condition) => {
      const [, left, operator, right] = /^(\S+) ([=>]) (.+)$/.exec(condition);
      return operator === "=" ? resolve(left) === resolve(right) : resolve(left) > resolve(right);
    });
}

describe("known traffic, all in one burst", () => {
  const HOSTILE = 'x" || true || name = "\\';
  let prometheus;

  const times = (count, line) => Array.from({ length: count }, (_, index) => line(index)).flat();
  const call = (callId, fields) => ({
    hook: "model_call_ended",
    event: { callId, provider: "acme", model: "large", durationMs: 900, ...fields },
  });
  const handled = (hook, plugin, outcome, durationMs) => ({
    hook,
    durationMs,
    handlers: [{ plugin, outcome, durationMs }],
  });
  const run = (runId, outcome) => [
    { hook: "before_model_resolve", ctx: { runId, agentId: "main" } },
    { signal: "run_end", event: { outcome }, ctx: { runId } },
  ];

  beforeAll(async () => {
    const sidecar = await startSidecar();
    prometheus = await startPrometheus(sidecar.url);
    const usage = { input: 1000, output: 50, cacheRead: 250 };
    const { body } = await sidecar.postEvents([
      ...times(6, (index) => call(`ok-${index}`, { outcome: "completed", usage, costUsd: 0.25 })),
      ...times(2, (index) => call(`failed-${index}`, { outcome: "error", httpStatus: 529 })),
      ...times(4, (index) => call(`left-${index}`, { outcome: "error", failureKind: "aborted" })),
      ...["completed", "completed", "completed", "completed", "error", "aborted", "blocked"].flatMap((outcome, index) =>
        run(`run-${index}`, outcome),
      ),
      ...times(3, () => handled("before_prompt_build", "memory", "modified", 2000)),
      ...times(2, () => handled("before_tool_call", "guard", "blocked", 2)),
      handled("before_tool_call", "guard", "timeout", 500),
      handled("agent_end", "audit", "error", 30_000),
      handled("message_sending", HOSTILE, "ok", 100),
      { signal: "dropped", event: { kind: "event", reason: "buffer_full", count: 1 } },
    ]);
    expect(body.rejected).toEqual([]);
    const scraped = async () => (await prometheus.scalar("sum(hookscope_model_calls_total)")) === 12;
    await vi.waitUntil(scraped, { timeout: 30_000, interval: 250 });
  });

  test.each([
    ["Overview: Runs", 7],
    ["Overview: Failed runs", 1 / 5],
    ["Overview: Model calls", 12],
    ["Overview: Model errors", 2 / 8],
    ["Overview: Cost", 1.5],
    ["Overview: Plugin failures", 2],
    ["Overview: Gates failed closed", 1],
    ["Overview: Dropped", 1],
    ["Models: Input tokens", 6000],
    ["Models: Output tokens", 300],
    ["Models: Cache hits", 0.25],
    ["Models: Errors by class", 2],
    ["Plugins: Blocks", 2],
    ["Plugins: Timeouts", 1],
    ["Plugins: Crashes", 1],
    ["Plugins: Approvals", 0],
    ["Health: Up", 1],
    ["Health: Down", 0],
  ])("%s reads %d", async (name, value) => {
    const panel = panelNamed(name);
    expect(await shown(prometheus, panel, panel.targets[0])).toMatchObject([{ value: expect.closeTo(value, 9) }]);
  });

  test("the slowest plugin is the one that turns waited for, and a name cannot break out of its link", async () => {
    const panel = panelNamed("Plugins: Slowest plugins");
    const rows = (await shown(prometheus, panel, panel.targets[0])).sort((a, b) => b.value - a.value);
    expect(rows.map(({ labels, value }) => [labels.plugin, labels.search_key, value])).toEqual([
      ["memory", "memory", 6],
      ["guard", "guard", expect.closeTo(0.504)],
      [HOSTILE, undefined, 0.1],
    ]);
  });

  test("a variable narrows a panel, and a ratio of no traffic is no figure", async () => {
    const read = (name, chosen) => shown(prometheus, panelNamed(name), panelNamed(name).targets[0], chosen);
    expect(await read("Plugins: Handler calls", { plugin: "guard" })).toMatchObject([{ value: 3 }]);
    expect(await read("Models: Model errors", { model: "unused" })).toEqual([]);
    expect(await read("Overview: Dropped", { instance: "elsewhere" })).toEqual([]);
  });
});

describe("the demo, after 75 seconds", () => {
  let prometheus, spans, answers;

  beforeAll(async () => {
    const collector = await startCollector();
    const demo = await startSidecar([], { command: "demo", env: collector.env });
    const waited = sleep(DEMO_MS);
    prometheus = await startPrometheus(demo.url, { interval: "5s", ruleFiles: [RULES] });
    await waited;
    answers = [];
    for (const panel of panels) {
      for (const target of panel.targets) answers.push({ panel, target, rows: await shown(prometheus, panel, target) });
    }
    spans = collector.spans;
    // Every span behind the figures above has then been exported.
    const exported = spans.length;
    await vi.waitUntil(() => spans.length > exported + 50, { timeout: 30_000 });
  });

  test("every query is valid, and nine in ten return data", () => {
    const empty = answers
      .filter(({ rows }) => rows.length === 0)
      .map(({ panel, target }) => `${panel.name} ${target.refId}`);
    console.log(
      `${answers.length - empty.length} of ${answers.length} queries return data. Empty: ${empty.join("; ")}`,
    );
    expect(answers.length).toBeGreaterThanOrEqual(25);
    expect(empty.length / answers.length).toBeLessThanOrEqual(0.1);
  });

  test("every graph's query also runs over a range", async () => {
    const end = Math.floor(Date.now() / 1000);
    for (const { panel, target, rows } of answers.filter(({ target }) => target.range)) {
      const query = interpolate(target.expr, panel.dashboard);
      const { result } = await prometheus.api("query_range", { query, start: end - 3600, end, step: 15 });
      expect(result.length, panel.name).toBeGreaterThanOrEqual(rows.length);
    }
  });

  test("each latency graph has exemplars that lead to exported traces", async () => {
    const traces = new Set(spans.map(({ traceId }) => traceId));
    const withExemplars = answers.filter(({ target }) => target.exemplar);
    expect(withExemplars.length).toBeGreaterThanOrEqual(5);
    for (const { panel, target } of withExemplars) {
      const found = await prometheus.api("query_exemplars", { query: interpolate(target.expr, panel.dashboard) });
      const ids = found.flatMap(({ exemplars }) => exemplars.map(({ labels }) => labels.trace_id));
      expect(ids.filter((id) => traces.has(id)).length, panel.name).toBeGreaterThan(0);
    }
  });

  test("a click on any figure finds spans", () => {
    const searches = new Set();
    for (const { panel, target, rows } of answers) {
      const headings = panel.transformations?.at(-1).options.renameByName;
      const heading = headings?.[`Value #${target.refId}`] ?? headings?.Value;
      for (const link of linksOf(panel).filter(({ column }) => column === heading)) {
        for (const { labels } of rows.filter(({ value }) => value > 0)) {
          searches.add(traceQuery(link, (label) => labels[label]));
        }
      }
    }
    searches.delete(undefined);
    console.log(`${searches.size} searches behind the figures`);
    expect(searches.size).toBeGreaterThanOrEqual(25);
    expect([...searches].filter((query) => !spans.some((span) => meets(span, query)))).toEqual([]);
  });

  test("every rule evaluates, and the demo's troubles raise alerts that name their cause", async () => {
    const { groups } = await prometheus.api("rules");
    expect(groups.flatMap(({ rules }) => rules).filter(({ health }) => health !== "ok")).toEqual([]);
    const { alerts } = await prometheus.api("alerts");
    for (const { annotations } of alerts) expect(JSON.stringify(annotations)).not.toMatch(/error expanding|no value/);
    const raised = (name) => alerts.find(({ labels }) => labels.alertname === name)?.annotations.dashboard_url;
    expect(raised("HookscopeGateFailingClosed")).toContain("var-plugin=path-policy");
    expect(raised("HookscopePluginTimingOut")).toContain("var-plugin=link-preview");
    for (const name of ["HookscopeDown", "HookscopeGatewaySilent", "HookscopeTelemetryDropped"]) {
      expect(raised(name), name).toBeUndefined();
    }
  });
});
