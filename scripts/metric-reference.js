// The text of docs/metrics.md, from the metric definitions.
import { LABEL_LIMITS, METRICS } from "../src/telemetry/metrics/definitions.ts";
import { IDLE_MS } from "../src/telemetry/metrics/limits.ts";

const TITLES = {
  dispatches: "Dispatches",
  plugins: "Plugins",
  models: "Models",
  runs: "Runs and tools",
  health: "Hookscope itself",
};

const code = (text) => `\`${text}\``;

function section([group, title]) {
  const rows = Object.values(METRICS)
    .filter((metric) => metric.group === group)
    .map(({ name, type, labels, help }) => `| ${code(name)} | ${type} | ${labels.map(code).join(", ")} | ${help} |`);
  return `## ${title}\n\n| Name | Type | Labels | Meaning |\n|---|---|---|---|\n${rows.join("\n")}`;
}

export const metricReference = () => `# Metrics

<!-- Generated from src/telemetry/metrics/definitions.ts by npm run docs. -->

\`GET /metrics\` answers in Prometheus text, or in OpenMetrics when asked, as Prometheus does. OpenMetrics has the
exemplars: \`trace_id\` on handler, run, tool and model latencies, and \`upstream_request_id_hash\` on a model call's. To
keep them, start Prometheus with \`--enable-feature=exemplar-storage\`. The sidecar adds prom-client's process metrics.
The outcomes are explained with the [spans](telemetry.md#outcomes).

${Object.entries(TITLES).map(section).join("\n\n")}

## Limits

Ids are never labels. A label whose values come from outside has a limit, and the scrape as a whole stays under 2 MB.
What finds no room is counted under \`other\`, so totals stay right, and in \`hookscope_dropped_total{kind="label_value"}\`.

A quarter of the room is kept for values that come back, so after a flood of junk names a real model has its own label
from its second call, or after up to twice as many calls as each junk name had in a row.
When room is short, series that have been idle for ${IDLE_MS / 60_000} minutes are removed.

| Label | Values |
|---|---|
${Object.entries(LABEL_LIMITS)
  .map(([label, limit]) => `| ${code(label)} | ${limit}${label === "hook" ? ", besides the known hooks" : ""} |`)
  .join("\n")}
`;
