import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { config } from "../../dashboards/src/config.js";
import { metricsOf } from "../../dashboards/src/promql.js";
import { HEARTBEAT_MS } from "../../src/openclaw/status.js";
import { alerts, dashboards, readProjectFile, rules } from "../support/dashboards.js";

const scenarios = readProjectFile("test/dashboards/rules.test.yaml");
const runbooks = readProjectFile("docs/runbooks.md");

describe.each(alerts)("$alert, $labels.severity", ({ alert, labels, annotations, ...rule }) => {
  test("waits before it fires, and says what is wrong", () => {
    expect(alert).toMatch(/^Hookscope([A-Z][a-z]+)+$/);
    expect(rule.for).toMatch(/^\d+m$/);
    expect(["critical", "warning", "info"]).toContain(labels.severity);
    expect(annotations).toMatchObject({ summary: expect.any(String), description: expect.any(String) });
  });

  test("links to its runbook, and to a dashboard that has the variables it sets", () => {
    expect(annotations.runbook_url).toBe(`${config.runbooksUrl}#${alert.toLowerCase()}`);
    expect(runbooks).toContain(`\n## ${alert}\n`);
    const { templating } = dashboards.find(({ uid }) => annotations.dashboard_url.includes(`/d/${uid}?`));
    const set = [...annotations.dashboard_url.matchAll(/var-(\w+)=/g)].map(([, name]) => name);
    expect(templating.list.map(({ name }) => name)).toEqual(expect.arrayContaining(["job", ...set]));
  });

  test("fires in one of promtool's scenarios", () => {
    expect(scenarios).toMatch(new RegExp(`alertname="${alert}", severity="${labels.severity}"`));
  });
});

test("recording rules are named level:metric:operation, and each is read by a later rule", () => {
  for (const [index, { record }] of rules.entries()) {
    if (!record) continue;
    expect(record).toMatch(/^[a-z_]+:hookscope_[a-z_]+:[a-z0-9]+$/);
    expect(
      rules.slice(index + 1).some(({ expr }) => expr.includes(record)),
      record,
    ).toBe(true);
  }
});

test("a gateway may miss several heartbeats before it counts as silent", () => {
  expect(config.silentSeconds * 1000).toBeGreaterThanOrEqual(4 * HEARTBEAT_MS);
});

test("Grafana is told the interval at which the stack's Prometheus scrapes", () => {
  expect(parse(readProjectFile("deploy/prometheus.yaml")).global.scrape_interval).toBe(
    config.prometheus.scrapeInterval,
  );
});

test("a threshold between two buckets, or a label that a metric lacks, stops the generator", () => {
  const { handlerDuration, modelCalls } = metricsOf(config.selector);
  expect(() => handlerDuration.eventsAbove(2, "5m", [])).toThrow(/2 is not a bucket bound of .*: use 0.001, /);
  expect(() => modelCalls.where("plugin", "guard")).toThrow("hookscope_model_calls_total has no label plugin");
});
