import { MODEL, PROVIDER } from "../../../src/telemetry/metrics/definitions.js";
import { config } from "../config.js";
import { orZero, sum } from "../promql.js";
import { budgetBurn } from "./budget-burn.js";
import { alert, label, metrics, PERCENT, type Rule } from "./rule.js";

const { window, fullContextRatio: full, cost } = config;
const by = ["job", PROVIDER, MODEL];
const variables = { provider: PROVIDER, model: MODEL };
const model = `${label(PROVIDER)}/${label(MODEL)}`;

const MEASURED = `job_model:hookscope_model_context_measured_calls:increase${window}`;
const NEARLY_FULL = `job_model:hookscope_model_context_nearly_full_calls:increase${window}`;
const MODEL_COST = "job_model:hookscope_model_cost_usd:increase1h";
const COST = "job:hookscope_model_cost_usd:increase1h";

const hasHistory = `last_over_time(${COST}[6d] offset 1d)`;
const costliest = `printf "topk(1, ${MODEL_COST}{job=%q})" $labels.job | query`;

export const modelRules: Rule[] = [
  ...budgetBurn({
    name: "HookscopeModelErrorBudgetBurn",
    level: "job_model",
    by,
    attempts: metrics.modelCalls,
    objective: config.objectives.modelCalls,
    subject: `Calls to ${model}`,
    dashboard: "models",
    variables,
  }),

  { record: MEASURED, expr: metrics.contextUsed.count.events(window, by) },
  { record: NEARLY_FULL, expr: metrics.contextUsed.eventsAbove(full.bound, window, by) },
  alert({
    name: "HookscopeContextNearlyFull",
    severity: "warning",
    when: [`${NEARLY_FULL} / ${MEASURED} > ${full.share}`, `and round(${NEARLY_FULL}) >= ${full.minCalls}`],
    for: "5m",
    summary: `Calls to ${model} are running out of context.`,
    description: `${PERCENT} of the calls in the last ${window} used over ${full.bound * 100}% of their context budget.`,
    dashboard: "models",
    variables,
  }),

  { record: MODEL_COST, expr: metrics.cost.events("1h", by) },
  // Idle hours belong in the history too.
  { record: COST, expr: orZero(sum(["job"], MODEL_COST), metrics, ["job"]) },
  alert({
    name: "HookscopeCostSpike",
    severity: "warning",
    when: [
      `${COST} > ${cost.minUsdPerHour}`,
      `  > ${cost.factor} * quantile_over_time(${cost.busyQuantile}, ${COST}[7d] offset 1h)`,
      `  and ${hasHistory}`,
      `or ${COST} > ${cost.firstDayUsdPerHour}`,
      `  unless ${hasHistory}`,
    ],
    for: "5m",
    summary: `Model calls in ${label("job")} cost far more than usual.`,
    description: `The last hour cost {{ $value | printf "%.2f" }} USD{{ range ${costliest} }}, led by {{ .Labels.${MODEL} }} with {{ .Value | printf "%.2f" }}{{ end }}.`,
    dashboard: "models",
    range: "6h",
  }),
];
