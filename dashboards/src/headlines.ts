import { budgetOf, errorShare } from "./columns.js";
import { config } from "./config.js";
import type { Link } from "./links.js";
import { stat } from "./panels.js";
import { type Metrics, orZero, RANGE, type Series } from "./promql.js";
import { closedGates } from "./subjects.js";

/** The figures at the top of a dashboard. `link` is where a click on any of them leads. */
export function headlines(metrics: Metrics, link?: Link) {
  const count = (title: string, about: string, series: Series, bad?: number) =>
    stat({ title, about, unit: "short", expr: orZero(series.events(RANGE), metrics), bad, link });
  return {
    count,
    modelCalls: () => count("Model calls", "Calls that ended in this range, aborted ones too.", metrics.modelCalls),
    modelErrors: () =>
      stat({
        title: "Model errors",
        about: "The share of calls that failed. Calls that their caller aborted are left out.",
        unit: "percentunit",
        expr: errorShare(metrics.modelCalls),
        bad: budgetOf(config.objectives.modelCalls),
        link,
      }),
    cost: () =>
      stat({
        title: "Cost",
        about: "The cost of the calls whose price is known.",
        unit: "currencyUSD",
        expr: metrics.cost.events(RANGE),
        link,
      }),
    closedGates: () =>
      count(
        "Gates failed closed",
        "Runs, tool calls and installs refused since a gate broke.",
        closedGates(metrics),
        1,
      ),
  };
}
