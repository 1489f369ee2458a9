import { BY_HANDLER, waitColumns } from "./columns.js";
import { config } from "./config.js";
import { dashboard, TARGETS } from "./dashboard.js";
import { headlines } from "./headlines.js";
import { approvalSpans, handlerSpans, hookSpans, outcomeIs, sameHook, sameOutcome } from "./links.js";
import { type Column, eventGraph, graph, table } from "./panels.js";
import { INTERVAL, metricsOf, RANGE, sum } from "./promql.js";
import { AWAITED_HOOKS, closedGates, handlerFailures, waits } from "./subjects.js";

const variables = { plugin: "plugin", hook: "hook" };
const metrics = metricsOf(TARGETS, variables);
const top = headlines(metrics);

const NAME = "{{plugin}} in {{hook}}";
const BY_OUTCOME = [...BY_HANDLER, "outcome"];
const calls = metrics.handlerDuration.count;
const theseCalls = handlerSpans("Traces of these calls", sameHook, sameOutcome);

const outcomeColumn = (title: string, outcome: string, bad?: number): Column => ({
  title,
  unit: "short",
  expr: `${calls.where("outcome", outcome).events(RANGE, BY_HANDLER)} > 0`,
  bad,
  link: handlerSpans("Traces of these calls", sameHook, outcomeIs(outcome)),
});

export const plugins = dashboard({
  name: "plugins",
  title: "Plugins",
  about: "Which plugin slowed, blocked or broke a turn.",
  filters: { variables, from: metricsOf(TARGETS).handlerDuration.count },
  layout: [
    [
      top.count("Handler calls", "Calls of plugins' handlers in this range.", calls),
      top.count("Blocks", "Calls in which a plugin said no. That is no failure.", calls.where("outcome", "blocked")),
      top.count("Approvals", "Approval requests that were resolved, whichever way.", metrics.approvals),
      top.count("Timeouts", "Handlers that ran out of time.", calls.where("outcome", "timeout"), 1),
      top.count("Crashes", "Handlers that threw or rejected.", calls.where("outcome", "error"), 1),
      top.closedGates(),
    ],
    [
      table({
        title: "Slowest plugins",
        about: "Time in handlers that hold up a turn. A figure opens the traces behind it.",
        columns: waitColumns(metrics),
      }),
      table({
        title: "Failures and blocks",
        about: "Handlers that did any of these in the range. A figure opens the traces behind it.",
        columns: [
          outcomeColumn("Timeouts", "timeout", 1),
          outcomeColumn("Crashes", "error", 1),
          outcomeColumn("Blocks", "blocked"),
        ],
      }),
    ],
    "Time",
    [
      graph({
        title: "Handlers that turns wait for, p95",
        about: "A handler that claims a turn is left out, since it does the turn's work.",
        unit: "s",
        lines: { [NAME]: waits(metrics).quantile(0.95, BY_HANDLER) },
        bad: config.slowHandlerSeconds.bound,
        link: handlerSpans("Traces of this handler", sameHook),
        exemplars: true,
      }),
      graph({
        title: "Other handlers, p95",
        about: "Observers, and hooks outside a turn. No turn waits for them, but they share its event loop.",
        unit: "s",
        lines: { [NAME]: metrics.handlerDuration.except("hook", ...AWAITED_HOOKS).quantile(0.95, BY_HANDLER) },
        link: handlerSpans("Traces of this handler", sameHook),
        exemplars: true,
      }),
      graph({
        title: "Whole dispatches, p95",
        about: "All of a hook's handlers together, whichever plugin is selected.",
        unit: "s",
        lines: { "{{hook}}": metrics.dispatchDuration.where("hook", ...AWAITED_HOOKS).quantile(0.95, ["hook"]) },
        link: hookSpans("Traces of this hook"),
      }),
    ],
    "Failures",
    [
      eventGraph({
        title: "Timeouts and crashes",
        about: "On a gate, each refuses the operation. Elsewhere the turn goes on without the plugin.",
        lines: { [`${NAME}: {{outcome}}`]: handlerFailures(metrics).events(INTERVAL, BY_OUTCOME) },
        link: theseCalls,
      }),
      eventGraph({
        title: "Gates failing closed",
        about: "Whichever plugin is selected. `refused` means that handlers dispatched hooks too deeply.",
        lines: { "{{hook}}: {{outcome}}": closedGates(metrics).events(INTERVAL, ["hook", "outcome"]) },
        link: hookSpans("Traces of these dispatches", sameOutcome),
      }),
      table({
        title: "Handlers that do not run",
        about: "Registrations refused since the process started, and events that a stuck observer lost in this range.",
        columns: [
          {
            title: "Count",
            unit: "short",
            // A registration is refused once, at start, and stays refused. So this reads the counter itself.
            expr: [
              sum([...BY_HANDLER, "reason"], `${metrics.registrationsRefused}`),
              `label_replace(${metrics.handlersSkipped.events(RANGE, BY_HANDLER)} > 0, "reason", "stuck", "", "")`,
            ].join("\nor "),
            bad: 1,
          },
        ],
      }),
    ],
    "Decisions",
    [
      eventGraph({
        title: "Blocks, claims and requests for approval",
        about: "Decisions that changed a turn's course.",
        lines: {
          [`${NAME}: {{outcome}}`]: calls
            .where("outcome", "blocked", "claimed", "approval")
            .events(INTERVAL, BY_OUTCOME),
        },
        link: theseCalls,
      }),
      eventGraph({
        title: "Approvals by resolution",
        about: "`timeout` means that nobody answered.",
        lines: { "{{plugin}}: {{resolution}}": metrics.approvals.events(INTERVAL, ["plugin", "resolution"]) },
        link: approvalSpans("Traces of these approvals"),
      }),
      eventGraph({
        title: "Host rules",
        about: "What the rules around hooks did with plugins' results.",
        lines: {
          "{{rule}}: {{action}} {{plugin}}": metrics.ruleActions.events(INTERVAL, ["rule", "action", "plugin"]),
        },
      }),
    ],
  ],
});
