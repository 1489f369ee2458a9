import { ERROR_TYPE, HOOK, OUTCOME } from "../../src/telemetry/attributes.js";
import { MODEL } from "../../src/telemetry/metrics/definitions.js";
import { config } from "./config.js";
import { indent } from "./promql.js";

export type DashboardName = "overview" | "models" | "plugins" | "health";

export const uidOf = (dashboard: DashboardName) => `hookscope-${dashboard}`;

/** A Grafana variable, for use inside a URL. */
const variable = (name: string, format = "percentencode") => `\${${name}:${format}}`;

/** Names a label of the clicked series, or a column of the clicked row. */
export type Clicked = (label: string) => string;
export const clickedSeries: Clicked = (label) => variable(`__field.labels.${label}`);
export const clickedRow: Clicked = (label) => variable(`__data.fields.${label}`);

export interface Link {
  title: string;
  url(clicked: Clicked): string;
  /** The label with a user's name in it that the link's query needs as `SEARCH_KEY`. */
  searches?: string;
}

export const SEARCH_KEY = "search_key";

/**
 * Grafana can escape a value for a URL, but not also for the JSON and the TraceQL inside that URL. So a link reads a
 * copy of the name, which is left out if it holds a quote or a backslash.
 */
export const withSearchKey = (expr: string, label: string) =>
  `label_replace(\n${indent(expr)},\n  "${SEARCH_KEY}", "$1", "${label}", \`([^"\\\\]*)\`\n)`;

export function toDashboard(dashboard: DashboardName, labelsByVariable: Record<string, string>): Link {
  const kept = ["datasource", "job", "instance"].map((name) => variable(name, "queryparam"));
  const chosen = (clicked: Clicked) =>
    Object.entries(labelsByVariable).map(([name, label]) => `var-${name}=${clicked(label)}`);
  return {
    title: `Open in the ${dashboard} dashboard`,
    url: (clicked) => `/d/${uidOf(dashboard)}?${["$__url_time_range", ...kept, ...chosen(clicked)].join("&")}`,
  };
}

function explore(query: string): string {
  const { uid } = config.tempo;
  const search = { refId: "A", datasource: { type: "tempo", uid }, queryType: "traceql", tableType: "spans", query };
  const pane = { datasource: uid, queries: [search], range: { from: variable("__from"), to: variable("__to") } };
  const parts = JSON.stringify({ traces: pane }).split(/(\$\{[^}]+\})/);
  const panes = parts.map((part, index) => (index % 2 === 1 ? part : encodeURIComponent(part))).join("");
  return `/explore?schemaVersion=1&panes=${panes}`;
}

export type Condition = string | ((clicked: Clicked) => string);

const equals = (attribute: string, label: string) => (clicked: Clicked) => `span.${attribute} = "${clicked(label)}"`;

export const sameHook = equals(HOOK, "hook");
export const sameOutcome = equals(OUTCOME, "outcome");
export const sameErrorType = equals(ERROR_TYPE, "error_type");
export const outcomeIs = (outcome: string) => `span.${OUTCOME} = "${outcome}"`;
export const FAILED = "status = error";

/** Makes links that list one kind of span in Tempo, for the name in the label `searches`. */
const spans =
  (searches: string | undefined, ...kind: Condition[]) =>
  (title: string, ...conditions: Condition[]): Link => ({
    title,
    searches,
    url(clicked) {
      const all = [...kind, ...conditions].map((each) => (typeof each === "string" ? each : each(clicked)));
      return explore(`{ ${all.join(" && ")} }`);
    },
  });

const named = (prefix: string, label: string) => (clicked: Clicked) => `name = "${prefix} ${clicked(label)}"`;

export const handlerSpans = spans("plugin", named("handler", SEARCH_KEY));
export const approvalSpans = spans("plugin", named("approval", SEARCH_KEY));
export const hookSpans = spans(undefined, named("hook", "hook"));
export const toolSpans = spans("tool", named("execute_tool", SEARCH_KEY));
export const modelSpans = spans(MODEL, equals("gen_ai.request.model", SEARCH_KEY));
export const failoverSpans = spans(MODEL, 'name = "failover"', equals("hookscope.model", SEARCH_KEY));
export const runSpans = spans(undefined, 'span.gen_ai.operation.name = "invoke_agent"');
