import { config } from "../config.js";
import { sum } from "../promql.js";
import { closedGates, FAILURES, GATES, waits } from "../subjects.js";
import { alert, COUNT, label, metrics, PERCENT, type Rule } from "./rule.js";

const { window, slowHandlerSeconds: slow } = config;
const by = ["job", "plugin", "hook"];
const link = { dashboard: "plugins", variables: { plugin: "plugin", hook: "hook" } } as const;

const CALLS = `job_handler_outcome:hookscope_handler_calls:increase${window}`;
const AWAITED = `job_handler:hookscope_handler_awaited_calls:increase${window}`;
const SLOW = `job_handler:hookscope_handler_slow_calls:increase${window}`;
const CLOSED = `job_hook:hookscope_gates_failed_closed:increase${window}`;

const gates = GATES.join("|");
const onGates = sum(by, `${CALLS}{hook=~"${gates}", outcome=~"${FAILURES.join("|")}"}`);
// A failure on a gate has its own alert.
const offGates = (outcome: string) => sum(by, `${CALLS}{hook!~"${gates}", outcome="${outcome}"}`);

export const pluginRules: Rule[] = [
  { record: CALLS, expr: metrics.handlerDuration.count.events(window, [...by, "outcome"]) },
  { record: AWAITED, expr: waits(metrics).count.events(window, by) },
  { record: SLOW, expr: waits(metrics).eventsAbove(slow.bound, window, by) },
  { record: CLOSED, expr: closedGates(metrics).events(window, ["job", "hook"]) },
  alert({
    name: "HookscopeGateFailingClosed",
    severity: "critical",
    // The second half is for failures that no handler is known for.
    when: [`${onGates} > 0`, `or on (job, hook) ${CLOSED} > 0`],
    for: "1m",
    summary: `The gate ${label("hook")} is failing closed{{ with $labels.plugin }} because of plugin {{ . }}{{ end }}.`,
    description: `Operations refused in the last ${window} since the gate could not decide: ${COUNT}.`,
    ...link,
  }),
  alert({
    name: "HookscopePluginTimingOut",
    severity: "warning",
    when: [`${offGates("timeout")} > 0`],
    for: "1m",
    summary: `Plugin ${label("plugin")} timed out in ${label("hook")}.`,
    description: `Timeouts in the last ${window}: ${COUNT}. Its result was not used.`,
    ...link,
  }),
  alert({
    name: "HookscopePluginFailing",
    severity: "warning",
    when: [offGates("error"), `/ ${sum(by, CALLS)} > ${config.handlerErrorShare}`],
    for: "5m",
    summary: `Plugin ${label("plugin")} is crashing in ${label("hook")}.`,
    description: `${PERCENT} of its calls in the last ${window} threw. The gateway goes on without it.`,
    ...link,
  }),
  alert({
    name: "HookscopePluginSlow",
    severity: "warning",
    when: [`${SLOW} / ${AWAITED} > ${slow.share}`, `and round(${SLOW}) >= ${slow.minCalls}`],
    for: "5m",
    summary: `Plugin ${label("plugin")} is slowing turns in ${label("hook")}.`,
    description: `${PERCENT} of its calls in the last ${window} took over ${slow.bound} s, and the turn waited.`,
    ...link,
  }),
];
