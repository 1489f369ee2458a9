import type { Observation } from "../hooks/observation.js";
import type { SignalFields, SignalName } from "../hooks/signals.js";
import { addFields, RUN_ID } from "./attributes.js";
import type { Recorder } from "./recorder.js";
import type { Run } from "./run.js";

const UNKNOWN = "unknown";

interface Scope {
  recorder: Recorder;
  observation: Observation;
  run: Run | undefined;
}

function markInRun({ recorder, observation, run }: Scope, name: string): void {
  if (!run) return;
  const { at, fields } = observation;
  const span = recorder.spans.start(name, at - (fields.durationMs ?? 0), run.span);
  span.end(at, addFields({ [RUN_ID]: run.runId }, fields));
}

const RECORDERS: { [S in SignalName]: (fields: SignalFields<S>, scope: Scope) => void } = {
  run_end({ outcome }, { recorder, observation, run }) {
    if (!run) return;
    run.lastAt = Math.max(run.lastAt, observation.at);
    run.signalledAt ??= observation.at;
    recorder.runs.end(run, outcome ?? run.outcome);
  },
  model_failover({ provider = UNKNOWN, model = UNKNOWN, reason = UNKNOWN }, scope) {
    scope.recorder.metrics.failovers.at(provider, model, reason).add();
    markInRun(scope, "failover");
  },
  approval({ plugin = UNKNOWN, resolution = UNKNOWN }, scope) {
    scope.recorder.metrics.approvals.at(plugin, resolution).add();
    markInRun(scope, `approval ${plugin}`);
  },
  registration_refused({ plugin = UNKNOWN, hook = "", reason = UNKNOWN }, { recorder }) {
    recorder.metrics.registrationsRefused.at(plugin, hook, reason).add();
  },
  rule({ rule = UNKNOWN, action = UNKNOWN, plugin = "", count }, { recorder }) {
    recorder.metrics.ruleActions.at(rule, action, plugin).add(count);
  },
  handler_skipped({ plugin = UNKNOWN, hook = UNKNOWN }, { recorder }) {
    recorder.metrics.handlersSkipped.at(hook, plugin).add();
    recorder.metrics.dropped.at("observer_call", "plugin_stuck").add();
  },
  dropped({ kind = UNKNOWN, reason = UNKNOWN, count }, { recorder }) {
    recorder.metrics.dropped.at(kind, reason).add(count);
  },
  source_status({ kind = UNKNOWN, handlersVisible, stopping }, { recorder }) {
    recorder.metrics.sourceHandlersVisible.at(kind).set(handlersVisible ? 1 : 0);
    recorder.modelCalls.join.gatewaySeenMs = stopping ? Number.NEGATIVE_INFINITY : Date.now();
  },
};

export function recordSignal(scope: Scope): void {
  const { name, fields } = scope.observation;
  if (Object.hasOwn(RECORDERS, name)) RECORDERS[name as SignalName](fields as never, scope);
  else scope.recorder.metrics.dropped.at("signal", "unknown").add();
}
