import type { BaseContext, Json } from "../context.js";
import { frozenCopy } from "../copy.js";
import { oneOf } from "../fields.js";
import { append, byField, last, sticky } from "../merge.js";
import { evaluating, merging, observing } from "../spec.js";

export interface InstallEvent {
  targetType: "skill" | "plugin";
  targetName: string;
  sourcePath: string;
  sourcePathKind: "file" | "directory";
  request: Json;
  builtinScan?: Json;
  origin?: string;
  skill?: Json;
  plugin?: Json;
}

export interface InstallFinding {
  ruleId: string;
  severity: "info" | "warn" | "critical";
  file: string;
  line: number;
  message: string;
}

export interface InstallResult {
  findings?: InstallFinding[];
  block?: boolean;
  blockReason?: string;
}

export interface SkillEvaluation {
  decision?: "pass" | "revise" | "block";
  decisionReason?: string;
  summary?: string;
  findings?: Json[];
  metrics?: Json;
  mode?: string;
  evaluatorVersion?: string;
}

export type Evaluation<Result> = { evaluatorId: string; pluginId: string; pluginVersion?: string } & (
  | { status: "completed"; result: Result }
  | { status: "skipped" }
  | { status: "error"; error: string }
);

const frozen = { phase: "between", sees: "frozen", prepare: frozenCopy } as const;

export const installHooks = {
  before_install: merging<InstallEvent, BaseContext, InstallResult>({
    summary: "Adds findings to an install of a skill or plugin, or blocks it.",
    phase: "between",
    timeoutMs: 15_000,
    closed: true,
    fields: { targetType: oneOf("skill", "plugin") },
    resultFields: ["findings", "block", "blockReason"],
    merge: byField({ findings: append, block: sticky, blockReason: last }),
    stops: (merged) => merged.block === true,
    judge: (result) => (result.block ? "blocked" : undefined),
  }),

  skill_proposal_evaluate: evaluating<
    { proposal: Json; skill: Json; candidate: Json; reason: string; baseline?: Json; correlationId?: string },
    BaseContext,
    SkillEvaluation,
    Evaluation<SkillEvaluation>[]
  >({
    summary: "Judges a proposed skill. Yields one outcome per handler; only a completed `block` vetoes.",
    ...frozen,
    timeoutMs: 120_000,
    judge: (result) => (result.decision === "block" ? "blocked" : result.decision === "revise" ? "modified" : "ok"),
  }),

  skill_proposal_changed: observing<{
    eventId: string;
    sequence: number;
    action: string;
    occurredAt: string;
    proposal: Json;
    correlationId?: string;
    evaluations?: Evaluation<SkillEvaluation>[];
  }>({ summary: "A skill proposal has changed.", ...frozen, timeoutMs: 30_000 }),

  skill_changed: observing<{
    action: string;
    source: string;
    occurredAt: string;
    before?: Json;
    after?: Json;
    proposal?: Json;
  }>({ summary: "A skill has been added, changed or removed.", ...frozen, timeoutMs: 30_000 }),
};
