import { HOOK_NAMES, specOf } from "../../src/hooks/catalog.js";
import type { HandlerOutcome } from "../../src/hooks/outcome.js";
import type { HookSpec } from "../../src/hooks/spec.js";
import type { Metrics } from "./promql.js";

// What counts as a failure, a wait or an attempt. The panels and the alerts share these, and so cannot disagree.

const hooksWhere = (test: (spec: HookSpec) => boolean) => HOOK_NAMES.filter((hook) => test(specOf(hook) as HookSpec));

export const GATES = hooksWhere(({ closed }) => closed === true);
export const AWAITED_HOOKS = hooksWhere(({ kind, phase }) => kind !== "observe" && phase !== "between");
export const FAILURES: HandlerOutcome[] = ["error", "timeout"];

/** Work that was aborted, blocked or claimed is neither a success nor a failure. */
export const JUDGED = ["completed", "error"];

/** Handler time that a turn waits for. A handler that claims a turn does its work, which is no delay. */
export const waits = (metrics: Metrics) =>
  metrics.handlerDuration.where("hook", ...AWAITED_HOOKS).except("outcome", "claimed");

export const handlerFailures = (metrics: Metrics) => metrics.handlerDuration.count.where("outcome", ...FAILURES);

export const closedGates = (metrics: Metrics) =>
  metrics.dispatches.where("hook", ...GATES).where("outcome", ...FAILURES, "refused");

/** Calls that ran to their end. Failures are often instant, and would make an outage look fast. */
export const completedCalls = (metrics: Metrics) => metrics.modelDuration.where("error_type", "");
