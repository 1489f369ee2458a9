import { budgetOf, errorShare, modelColumns, waitColumns } from "./columns.js";
import { config } from "./config.js";
import { dashboard, TARGETS } from "./dashboard.js";
import { headlines } from "./headlines.js";
import { FAILED, runSpans, sameOutcome, toDashboard, toolSpans } from "./links.js";
import { eventGraph, graph, stat, table } from "./panels.js";
import { INTERVAL, metricsOf, sum } from "./promql.js";
import { handlerFailures, waits } from "./subjects.js";

const metrics = metricsOf(TARGETS);
const runs = headlines(metrics, runSpans("Traces of runs"));
const models = headlines(metrics, toDashboard("models", {}));
const plugins = headlines(metrics, toDashboard("plugins", {}));
const health = headlines(metrics, toDashboard("health", {}));

export const overview = dashboard({
  name: "overview",
  title: "Overview",
  about: "Whether turns succeed, and which plugin, model or tool is to blame when they do not.",
  layout: [
    [
      runs.count("Runs", "Agent runs that ended in this range. A run includes its retries.", metrics.runs),
      stat({
        title: "Failed runs",
        about: "The share of runs that failed after every retry. Aborted, blocked and claimed runs are left out.",
        unit: "percentunit",
        expr: errorShare(metrics.runs),
        bad: budgetOf(config.objectives.runs),
        link: runSpans("Traces of the failed runs", FAILED),
      }),
      models.modelCalls(),
      models.modelErrors(),
      models.cost(),
      plugins.count("Plugin failures", "Handlers that threw or timed out.", handlerFailures(metrics), 1),
      plugins.closedGates(),
      health.count("Dropped", "Telemetry that was lost, and so is missing here or in the traces.", metrics.dropped, 1),
    ],
    [
      table({
        title: "Plugins that turns wait for",
        about: "Time in handlers that hold up a turn. A name opens its dashboard, and a figure opens its traces.",
        columns: waitColumns(metrics),
        labelLinks: { plugin: toDashboard("plugins", { plugin: "plugin" }) },
      }),
      table({
        title: "Models",
        about: "A name opens its dashboard, and a figure opens its traces.",
        columns: modelColumns(metrics),
        labelLinks: { model: toDashboard("models", { provider: "provider", model: "model" }) },
      }),
    ],
    "Runs",
    [
      eventGraph({
        title: "Runs by outcome",
        about: "A run is incomplete if its end was never reported.",
        lines: { "{{outcome}}": metrics.runs.events(INTERVAL, ["outcome"]) },
        link: runSpans("Traces with this outcome", sameOutcome),
      }),
      graph({
        title: "Run time, p95",
        about: "From a run's first event to its last, by agent.",
        unit: "s",
        lines: { "{{agent}}": metrics.runDuration.quantile(0.95, ["agent"]) },
        exemplars: true,
      }),
    ],
    [
      graph({
        title: "Where the time goes",
        about: "Seconds spent each second in models, tools and the handlers that turns wait for, counted as each ends.",
        unit: "s",
        lines: {
          models: metrics.modelDuration.total.rate(),
          tools: metrics.toolDuration.total.rate(),
          plugins: waits(metrics).total.rate(),
        },
      }),
      graph({
        title: "In progress",
        about: "Work that has started and not ended. A line that only climbs means that something hangs.",
        unit: "short",
        lines: { "{{work}}": sum(["work"], `${metrics.inFlight}`) },
      }),
    ],
    "Tools",
    [
      eventGraph({
        title: "Tool calls that did not complete",
        about: "The span of a blocked call names the plugin that blocked it.",
        lines: {
          "{{tool}} {{outcome}}": metrics.toolCalls
            .except("outcome", "completed")
            .events(INTERVAL, ["tool", "outcome"]),
        },
        link: toolSpans("Traces of these calls", sameOutcome),
      }),
      graph({
        title: "Tool time, p95",
        about: "Without the time of the gates before the call.",
        unit: "s",
        lines: { "{{tool}}": metrics.toolDuration.quantile(0.95, ["tool"]) },
        link: toolSpans("Traces of this tool"),
        exemplars: true,
      }),
    ],
  ],
});
