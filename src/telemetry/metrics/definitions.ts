export const PROVIDER = "gen_ai_provider_name";
export const MODEL = "gen_ai_request_model";
export const OPERATION = "gen_ai_operation_name";

/** Labels whose values come from outside, and how many values each may have. The rest come from fixed lists. */
export const LABEL_LIMITS: Readonly<Record<string, number>> = {
  [MODEL]: 64,
  [PROVIDER]: 32,
  action: 64,
  agent: 64,
  error_type: 32,
  /** Besides the catalog's own names. */
  hook: 16,
  kind: 32,
  plugin: 128,
  reason: 96,
  rule: 32,
  source: 16,
  tool: 128,
  trigger: 16,
  version: 16,
};

/** How much of a scrape each group of metrics may fill. With exemplars, the whole stays under 2 MB. */
export const GROUP_BYTES = { dispatches: 170_000, plugins: 600_000, models: 800_000, runs: 200_000, health: 40_000 };

export interface MetricDefinition {
  name: string;
  type: "counter" | "gauge" | "histogram";
  help: string;
  labels: readonly string[];
  group: keyof typeof GROUP_BYTES;
  buckets?: readonly number[];
}

const geometric = (first: number, factor: number, count: number) =>
  Array.from({ length: count }, (_, step) => first * factor ** step);

const HOOK_SECONDS = [0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60];
// The GenAI conventions stop at 81.92 s, and a quantile cannot exceed the last bound. Reasoning models go past it.
const MODEL_SECONDS = geometric(0.01, 2, 17);
const TOKENS = geometric(1, 4, 14);
const CALL = [PROVIDER, MODEL];

const metricsOf = (group: MetricDefinition["group"]) => {
  const define =
    (type: MetricDefinition["type"]) =>
    (name: string, labels: string[], help: string, buckets?: number[]): MetricDefinition => ({
      name,
      type,
      help,
      labels,
      group,
      buckets,
    });
  return { counter: define("counter"), gauge: define("gauge"), histogram: define("histogram") };
};

const dispatches = metricsOf("dispatches");
const plugins = metricsOf("plugins");
const models = metricsOf("models");
const runs = metricsOf("runs");
const health = metricsOf("health");

/** Every metric. The code, the reference and the dashboards all read this table. */
export const METRICS = {
  dispatches: dispatches.counter(
    "hookscope_dispatches_total",
    ["hook", "outcome"],
    "Hook dispatches. The outcomes error and timeout mean that a gate failed closed.",
  ),
  dispatchDuration: dispatches.histogram(
    "hookscope_dispatch_duration_seconds",
    ["hook"],
    "Time of a whole dispatch, where it is known.",
    HOOK_SECONDS,
  ),
  handlerDuration: plugins.histogram(
    "hookscope_handler_duration_seconds",
    ["hook", "plugin", "outcome"],
    "Time and outcome of each call of a plugin's handler.",
    HOOK_SECONDS,
  ),
  handlersSkipped: plugins.counter(
    "hookscope_handlers_skipped_total",
    ["hook", "plugin"],
    "Events that an observer lost because too many of its calls were unfinished.",
  ),
  registrationsRefused: plugins.counter(
    "hookscope_registrations_refused_total",
    ["plugin", "hook", "reason"],
    "Handlers and policies that were not accepted, and so never run.",
  ),
  approvals: plugins.counter(
    "hookscope_approvals_total",
    ["plugin", "resolution"],
    "Approval requests, by how they were resolved.",
  ),
  ruleActions: plugins.counter(
    "hookscope_rule_actions_total",
    ["rule", "action", "plugin"],
    "What the host rules around hooks did.",
  ),

  modelCalls: models.counter(
    "hookscope_model_calls_total",
    [...CALL, "outcome"],
    "Model calls: completed, error, or aborted by the caller.",
  ),
  modelDuration: models.histogram(
    "gen_ai_client_operation_duration_seconds",
    [OPERATION, ...CALL, "error_type"],
    "Time of a model call. Only calls that did not complete have an error_type.",
    MODEL_SECONDS,
  ),
  firstChunk: models.histogram(
    "gen_ai_client_operation_time_to_first_chunk_seconds",
    [OPERATION, ...CALL],
    "Time from request to first chunk, for completed streams.",
    MODEL_SECONDS.slice(0, 15),
  ),
  tokens: models.histogram(
    "gen_ai_client_token_usage",
    [OPERATION, ...CALL, "gen_ai_token_type"],
    "Tokens per call. Input includes cached tokens and output includes reasoning.",
    TOKENS,
  ),
  cacheReadTokens: models.counter(
    "hookscope_model_cache_read_tokens_total",
    [...CALL, "agent"],
    "Input tokens read from the provider's cache.",
  ),
  cacheWriteTokens: models.counter(
    "hookscope_model_cache_write_tokens_total",
    [...CALL, "agent"],
    "Input tokens written to the provider's cache.",
  ),
  reasoningTokens: models.counter(
    "hookscope_model_reasoning_tokens_total",
    [...CALL, "agent"],
    "Output tokens spent on reasoning.",
  ),
  cost: models.counter("hookscope_model_cost_usd_total", [...CALL, "agent"], "Cost of the calls whose price is known."),
  contextBudget: models.gauge("hookscope_model_context_token_budget", CALL, "Context budget of the latest call."),
  contextUsed: models.histogram(
    "hookscope_model_context_used_ratio",
    CALL,
    "Input tokens of a call as a share of its context budget.",
    [0.1, 0.25, 0.5, 0.7, 0.8, 0.9, 0.95, 1],
  ),
  rateLimitHeadroom: models.gauge(
    "hookscope_model_rate_limit_remaining_ratio",
    [...CALL, "resource"],
    "Share of the provider's limit on requests or tokens that was left after the latest call.",
  ),
  callsWithoutUsage: models.counter(
    "hookscope_model_calls_without_usage_total",
    CALL,
    "Completed calls that reported no usage of their own.",
  ),
  callsWithoutPrice: models.counter(
    "hookscope_model_calls_without_price_total",
    CALL,
    "Calls with usage but no known price, which the cost leaves out.",
  ),
  failovers: models.counter(
    "hookscope_model_failovers_total",
    [...CALL, "reason"],
    "Times that a run gave up on this model for another.",
  ),

  runs: runs.counter(
    "hookscope_runs_total",
    ["agent", "trigger", "outcome"],
    "Agent runs, each with all its attempts.",
  ),
  runDuration: runs.histogram(
    "hookscope_run_duration_seconds",
    ["agent"],
    "Time of a run whose end was seen.",
    geometric(0.1, 2, 15),
  ),
  toolCalls: runs.counter(
    "hookscope_tool_calls_total",
    ["tool", "outcome"],
    "Tool calls: completed, error, blocked or incomplete.",
  ),
  toolDuration: runs.histogram(
    "hookscope_tool_duration_seconds",
    ["tool"],
    "Time of a tool call, without the time of the gates before it.",
    [0.01, 0.05, 0.25, 1, 2.5, 10, 30, 120, 600],
  ),

  inFlight: health.gauge("hookscope_in_flight", ["work"], "Runs, model calls, tool calls and dispatches in progress."),
  dropped: health.counter("hookscope_dropped_total", ["kind", "reason"], "Telemetry and captured data that were lost."),
  eventLines: health.counter(
    "hookscope_event_lines_total",
    ["result"],
    "Lines posted to /v1/events: recorded, duplicate or rejected.",
  ),
  spansExported: health.counter("hookscope_spans_exported_total", [], "Spans that the collector accepted."),
  joinedCalls: health.counter(
    "hookscope_model_calls_joined_total",
    ["by"],
    "Calls that both a gateway and the wire reported, matched by traceparent or, as time, by other evidence.",
  ),
  sourceContact: health.gauge(
    "hookscope_source_last_contact_timestamp_seconds",
    ["source"],
    "When each kind of source last reported.",
  ),
  sourceHandlersVisible: health.gauge(
    "hookscope_source_handlers_visible",
    ["source"],
    "1 if the attached gateway reports each plugin's handlers, 0 if only public hooks.",
  ),
  buildInfo: health.gauge("hookscope_build_info", ["version"], "Always 1: the sidecar's version is the label."),
} satisfies Record<string, MetricDefinition>;

export type MetricKey = keyof typeof METRICS;
