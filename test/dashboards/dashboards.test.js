import { parser as traceql } from "@grafana/lezer-traceql";
import { parser as promql } from "@prometheus-io/lezer-promql";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { files } from "../../dashboards/src/files.js";
import { METRICS } from "../../src/telemetry/metrics/definitions.js";
import { dashboards, interpolate, linksOf, panels, readProjectFile, traceQuery } from "../support/dashboards.js";

const DATASOURCE = { type: "prometheus", uid: "$datasource" };
const FROM_PROMETHEUS_OR_NODE = /^(up|scrape_\w+|process_\w+|nodejs_\w+)$/;

/** The selectors in a query, each with the function around it. Throws on a syntax error. */
function selectorsIn(query) {
  const text = (node) => node && query.slice(node.from, node.to);
  const selectors = [];
  promql
    .configure({ strict: true })
    .parse(query)
    .iterate({
      enter({ name, node }) {
        if (name !== "VectorSelector") return;
        const call = node.parent.name === "MatrixSelector" ? node.parent.parent.parent : undefined;
        selectors.push({ text: text(node), metric: text(node.firstChild), under: text(call?.firstChild) });
      },
    });
  return selectors;
}

const definitionOf = (metric) =>
  Object.values(METRICS).find(({ name, type }) =>
    type === "histogram" ? new RegExp(`^${name}_(bucket|sum|count)$`).test(metric) : name === metric,
  );

test.each(Object.keys(files))("the committed %s is what the generator writes", (path) => {
  expect(readProjectFile(`dashboards/${path}`) === files[path], "run `npm run dashboards`").toBe(true);
});

test("every metric of the product is on a dashboard", () => {
  const queries = panels.flatMap(({ targets }) => targets.map(({ expr }) => expr)).join("\n");
  expect(Object.values(METRICS).filter(({ name }) => !queries.includes(name))).toEqual([]);
});

test("exemplars lead to the Tempo that the links search", () => {
  const [prometheus, tempo] = parse(files["provisioning/datasources/hookscope.yaml"]).datasources;
  expect(prometheus.jsonData.exemplarTraceIdDestinations).toEqual([{ name: "trace_id", datasourceUid: tempo.uid }]);
  for (const { url } of panels.flatMap(linksOf).filter(({ url }) => url.startsWith("/explore"))) {
    expect(decodeURIComponent(url)).toContain(`"datasource":"${tempo.uid}"`);
  }
});

test("the TraceQL in the docs is valid", () => {
  const queries = [...readProjectFile("docs/grafana.md").matchAll(/`(\{ .*?)`/g)];
  expect(queries.length).toBeGreaterThan(0);
  for (const [, query] of queries) traceql.configure({ strict: true }).parse(query.replaceAll("\\|", "|"));
});

describe.each(dashboards)("$title", (dashboard) => {
  const variables = dashboard.templating.list;

  test("is not editable, and has one data source variable", () => {
    expect(dashboard.editable).toBe(false);
    expect(variables.filter(({ type }) => type === "datasource")).toMatchObject([
      { name: "datasource", query: "prometheus" },
    ]);
  });

  test("lets one choose any jobs and instances, from those of the time range", () => {
    for (const name of ["job", "instance"]) {
      expect(variables).toContainEqual(expect.objectContaining({ name, multi: true, allValue: ".+" }));
    }
    for (const variable of variables.filter(({ type }) => type === "query")) {
      expect(variable).toMatchObject({ refresh: 2, datasource: DATASOURCE });
    }
  });

  test("gives each panel an id and a place of its own", () => {
    const cells = dashboard.panels.flatMap(({ gridPos: { x, y, w, h } }) => {
      expect(x + w).toBeLessThanOrEqual(24);
      return Array.from({ length: w * h }, (_, cell) => `${x + (cell % w)} ${y + Math.floor(cell / w)}`);
    });
    expect(new Set(cells).size).toBe(cells.length);
    expect(new Set(dashboard.panels.map(({ id }) => id)).size).toBe(dashboard.panels.length);
  });
});

describe.each(panels)("$name", (panel) => {
  const { dashboard, targets } = panel;

  test("has a description, a unit and queries, all on the data source variable", () => {
    expect(panel.description).toMatch(/\w.*\.$/);
    expect(panel.fieldConfig.defaults.unit).toMatch(/^(short|s|percentunit|currencyUSD|bytes|opm)$/);
    expect(targets.length).toBeGreaterThan(0);
    expect(new Set(targets.map(({ refId }) => refId)).size).toBe(targets.length);
    for (const { datasource } of [panel, ...targets]) expect(datasource).toEqual(DATASOURCE);
  });

  test("asks valid PromQL of known metrics, for the chosen jobs, instances and time", () => {
    for (const { expr } of targets) {
      const selectors = selectorsIn(interpolate(expr, dashboard, { job: "JOB", instance: "INSTANCE" }));
      for (const { text, metric } of selectors) {
        expect(text).toContain('job=~"JOB", instance=~"INSTANCE"');
        if (!FROM_PROMETHEUS_OR_NODE.test(metric)) expect(definitionOf(metric), metric).toBeDefined();
      }
      for (const [, window] of expr.matchAll(/\}\[(.*?)\]/g))
        expect(["$__rate_interval", "$__range"]).toContain(window);
      expect(expr).not.toMatch(/rate\([^[]*\[\$__range/);
    }
  });

  test("shows counters only as a rate or an increase", () => {
    for (const { expr } of targets) {
      const selectors = selectorsIn(interpolate(expr, dashboard));
      for (const { text, metric, under } of selectors) {
        const isCounter = /_(total|bucket|sum|count)$/.test(metric);
        if (!isCounter || under === "rate" || metric === METRICS.registrationsRefused.name) continue;
        // `increase`, with the terms that add a new series' first value to it.
        const uses = new Set(selectors.filter((other) => other.text === text).map((other) => other.under ?? "offset"));
        expect([...uses]).toEqual(["max_over_time", "offset", "resets", "count_over_time", "increase"]);
      }
    }
  });

  test("links only to valid TraceQL, and to variables that a dashboard has", () => {
    for (const link of linksOf(panel)) {
      const query = traceQuery(link, () => "a b&c#d/é");
      if (query) {
        expect(() => traceql.configure({ strict: true }).parse(query), query).not.toThrow();
        continue;
      }
      const { templating } = dashboards.find(({ uid }) => link.url.startsWith(`/d/${uid}?`));
      for (const [, name] of link.url.matchAll(/var-(\w+)=/g)) {
        expect(templating.list.map((variable) => variable.name)).toContain(name);
      }
    }
  });
});
