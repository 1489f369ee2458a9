import { readdirSync, readFileSync } from "node:fs";
import { parse } from "yaml";

export const readProjectFile = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");

export const dashboards = readdirSync(new URL("../../dashboards", import.meta.url))
  .filter((name) => name.endsWith(".json"))
  .map((name) => JSON.parse(readProjectFile(`dashboards/${name}`)));

/** Every panel but the row headings. `name` is like `Hookscope / Models: Cost`. */
export const panels = dashboards.flatMap((dashboard) =>
  dashboard.panels
    .filter(({ type }) => type !== "row")
    .map((panel) => ({ ...panel, dashboard, name: `${dashboard.title}: ${panel.title}` })),
);

export const rules = parse(readProjectFile("dashboards/rules.yaml")).groups.flatMap((group) => group.rules);
export const alerts = rules.filter(({ alert }) => alert);

/** A query as Grafana sends it: with `chosen` variables, and the others at "All". */
export function interpolate(expr, dashboard, chosen = {}) {
  const all = dashboard.templating.list.map(({ name, allValue }) => [name, allValue]);
  const values = { __range: "1h", __rate_interval: "1m", ...Object.fromEntries(all), ...chosen };
  return expr.replace(/\$([a-z_]+)/g, (_, name) => {
    if (values[name] === undefined) throw new Error(`${dashboard.title} has no variable ${name}`);
    return values[name];
  });
}

/** A panel's data links. In a table, `column` is the heading of the cells that have the link. */
export const linksOf = ({ fieldConfig: { defaults, overrides } }) => [
  ...(defaults.links ?? []),
  ...overrides.flatMap(({ matcher, properties }) =>
    (properties.find(({ id }) => id === "links")?.value ?? []).map((link) => ({ ...link, column: matcher.options })),
  ),
];

/** The TraceQL that a link into Explore opens, once `labelOf` has filled in what was clicked. */
export function traceQuery({ url }, labelOf) {
  const filled = url.replace(/\$\{(?:__field\.labels\.|__data\.fields\.)?(\w+):percentencode\}/g, (_, label) =>
    encodeURIComponent(label.startsWith("__") ? "0" : labelOf(label)),
  );
  const panes = new URL(filled, "http://grafana").searchParams.get("panes");
  return panes ? JSON.parse(panes).traces.queries[0].query : undefined;
}
