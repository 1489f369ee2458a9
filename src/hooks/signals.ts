import { APPROVAL_RESOLUTIONS } from "./catalog/tools.js";
import { amount, type Check, type Checks, flag, listOf, matching, name, oneOf, outcomeOr, word } from "./fields.js";

export const RUN_OUTCOMES = ["completed", "error", "aborted", "blocked", "claimed", "incomplete"] as const;
export type RunOutcome = (typeof RUN_OUTCOMES)[number];

const failoverReason = oneOf(
  ...["auth", "auth_permanent", "billing", "context_overflow", "empty_response", "format", "model_not_found"],
  ...["overloaded", "rate_limit", "server_error", "session_expired", "timeout"],
);

/** Facts that are not hooks, each with its allowlist. They travel the same pipeline as dispatches. */
export const signals = {
  /** A turn is over, with every retry and failover. Without an `outcome`, the run's last model call decides. */
  run_end: { outcome: outcomeOr("error", ...RUN_OUTCOMES) },
  /** A run moves on to another model. */
  model_failover: {
    provider: name(),
    model: name(),
    toProvider: name(),
    toModel: name(),
    reason: failoverReason,
  },
  /** An approval request has been resolved. `allow` is a grant whose sender cannot tell for how long it holds. */
  approval: {
    plugin: name(),
    toolName: name(),
    resolution: oneOf("allow", ...APPROVAL_RESOLUTIONS),
    durationMs: amount,
  },
  /** A plugin's handler, policy or API call was not accepted. */
  registration_refused: { plugin: name(), hook: word(), reason: word() },
  /** A host rule acted, `count` times. */
  rule: { rule: word(), action: word(), plugin: name(), count: amount },
  /** An observer was not called because too many of its earlier calls are unfinished. */
  handler_skipped: { plugin: name(), hook: word() },
  /** Telemetry or captured data was lost, `count` times. */
  dropped: { kind: word(), reason: word(), count: amount },
  /** A gateway describes itself, at start and as a heartbeat. `missing` names what it cannot see. */
  source_status: {
    kind: word(),
    version: matching(/^[\w.+-]{1,40}$/),
    handlersVisible: flag,
    missing: listOf(word()),
    stopping: flag,
  },
} satisfies Record<string, Checks>;

export type SignalName = keyof typeof signals;

export type SignalFields<S extends SignalName> = {
  [Field in keyof (typeof signals)[S]]?: (typeof signals)[S][Field] extends Check<infer Value> ? Value : never;
};
