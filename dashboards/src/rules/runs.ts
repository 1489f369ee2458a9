import { config } from "../config.js";
import { budgetBurn } from "./budget-burn.js";
import { label, metrics } from "./rule.js";

export const runRules = budgetBurn({
  name: "HookscopeRunErrorBudgetBurn",
  level: "job",
  by: ["job"],
  attempts: metrics.runs,
  objective: config.objectives.runs,
  subject: `Agent runs in ${label("job")}`,
  dashboard: "overview",
});
