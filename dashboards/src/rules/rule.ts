import { config } from "../config.js";
import { type DashboardName, uidOf } from "../links.js";
import { metricsOf } from "../promql.js";

export const metrics = metricsOf(config.selector);

export type Rule =
  { record: string; expr: string } | { alert: string; expr: string; for: string; labels: object; annotations: object };

interface Alert {
  name: string;
  severity: "critical" | "warning" | "info";
  /** Conditions, each after the first with its operator. */
  when: string[];
  for: string;
  summary: string;
  description: string;
  dashboard: DashboardName;
  /** Dashboard variable to the label that fills it. `job` is always set. */
  variables?: Record<string, string>;
  /** How far back the dashboard opens. */
  range?: string;
}

export const label = (name: string) => `{{ $labels.${name} }}`;
export const COUNT = '{{ $value | printf "%.0f" }}';
export const PERCENT = "{{ $value | humanizePercentage }}";

export function alert({ name, severity, summary, description, dashboard, range = "1h", ...rest }: Alert): Rule {
  // An empty variable would select nothing, so a label that the alert lacks leaves its variable at "All".
  const variables = Object.entries({ job: "job", ...rest.variables }).map(
    ([variable, from]) => `{{ with $labels.${from} }}&var-${variable}={{ urlquery . }}{{ end }}`,
  );
  return {
    alert: name,
    expr: rest.when.join("\n"),
    for: rest.for,
    labels: { severity },
    annotations: {
      summary,
      description,
      dashboard_url: `${config.grafanaUrl}/d/${uidOf(dashboard)}?from=now-${range}&to=now${variables.join("")}`,
      runbook_url: `${config.runbooksUrl}#${name.toLowerCase()}`,
    },
  };
}
