import { budgetOf } from "../columns.js";
import { config } from "../config.js";
import type { DashboardName } from "../links.js";
import { type Series, sum } from "../promql.js";
import { JUDGED } from "../subjects.js";
import { alert, PERCENT, type Rule } from "./rule.js";

interface Objective {
  name: string;
  /** For the names of the recording rules. */
  level: string;
  by: string[];
  attempts: Series;
  objective: number;
  /** What is failing, as the subject of a sentence. */
  subject: string;
  dashboard: DashboardName;
  variables?: Record<string, string>;
}

/** The long window shows that it matters, and the short one that it is still happening. */
export function budgetBurn({ level, by, attempts, objective, subject, ...rest }: Objective): Rule[] {
  const metric = attempts.metric.name.replace(/_total$/, "");
  const counts = (window: string) => `${level}_outcome:${metric}:increase${window}`;
  const errors = (window: string) => sum(by, `${counts(window)}{outcome="error"}`);
  const share = (window: string) => `${level}:${metric}_errors:ratio${window}`;

  const records = config.burns
    .flatMap(({ short, long }) => [short, long])
    .flatMap((window) => [
      { record: counts(window), expr: attempts.where("outcome", ...JUDGED).events(window, [...by, "outcome"]) },
      { record: share(window), expr: `${errors(window)}\n/ (${sum(by, counts(window))} > 0)` },
    ]);
  const alerts = config.burns.map((burn) => {
    const limit = `(${burn.factor} * ${budgetOf(objective)})`;
    return alert({
      ...rest,
      severity: burn.severity,
      when: [
        `${share(burn.long)} > ${limit}`,
        `and ${share(burn.short)} > ${limit}`,
        `and round(${errors(burn.within)}) >= ${burn.minErrors}`,
      ],
      for: burn.for,
      range: burn.long,
      summary: `${subject} are failing.`,
      description: `${PERCENT} failed in the last ${burn.long}, which spends the error budget over ${burn.factor} times too fast.`,
    });
  });
  return [...records, ...alerts];
}
