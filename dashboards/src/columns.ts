import { MODEL, PROVIDER } from "../../src/telemetry/metrics/definitions.js";
import { config } from "./config.js";
import { FAILED, handlerSpans, modelSpans, outcomeIs, sameHook } from "./links.js";
import type { Column } from "./panels.js";
import { type Metrics, RANGE, ratio, type Series } from "./promql.js";
import { completedCalls, JUDGED, waits } from "./subjects.js";

// The columns that the overview shares with the dashboards behind it.

export const BY_MODEL = [PROVIDER, MODEL];
export const BY_HANDLER = ["plugin", "hook"];

export const budgetOf = (objective: number) => Number((1 - objective).toPrecision(6));

/** The share of errors among `attempts`. It is zero, and not missing, before the first error. */
export function errorShare(attempts: Series, by: string[] = []): string {
  const all = attempts.where("outcome", ...JUDGED).events(RANGE, by);
  return ratio(`${attempts.where("outcome", "error").events(RANGE, by)}\nor 0 * ${all}`, all);
}

export function waitColumns(metrics: Metrics): [Column, ...Column[]] {
  const { bound } = config.slowHandlerSeconds;
  return [
    {
      title: "Time added",
      unit: "s",
      expr: `${waits(metrics).total.events(RANGE, BY_HANDLER)} > 0`,
      link: handlerSpans("Traces of this handler", sameHook),
    },
    { title: "p95", unit: "s", expr: waits(metrics).quantileOfRange(0.95, BY_HANDLER), bad: bound },
    {
      title: `Over ${bound} s`,
      unit: "short",
      expr: `${waits(metrics).eventsAbove(bound, RANGE, BY_HANDLER)} >= 0.5`,
      bad: 1,
      link: handlerSpans("Traces of the slow calls", sameHook, `duration > ${bound}s`),
    },
  ];
}

export const modelColumns = (metrics: Metrics): [Column, ...Column[]] => [
  {
    title: "Errors",
    unit: "percentunit",
    expr: errorShare(metrics.modelCalls, BY_MODEL),
    bad: budgetOf(config.objectives.modelCalls),
    link: modelSpans("Traces of the failed calls", FAILED),
  },
  {
    title: "Calls",
    unit: "short",
    expr: `${metrics.modelCalls.events(RANGE, BY_MODEL)} > 0`,
    link: modelSpans("Traces of this model"),
  },
  {
    title: "p95",
    unit: "s",
    expr: completedCalls(metrics).quantileOfRange(0.95, BY_MODEL),
    link: modelSpans("Traces of the completed calls", outcomeIs("completed")),
  },
  { title: "Cost", unit: "currencyUSD", expr: `${metrics.cost.events(RANGE, BY_MODEL)} > 0` },
];
