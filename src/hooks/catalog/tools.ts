import { type AgentMessage, type BaseContext, isRecord, type Json } from "../context.js";
import { deepCopy } from "../copy.js";
import { amount, failed, flag, id, name, oneOf, orFromContext, word } from "../fields.js";
import { byField, last, sticky } from "../merge.js";
import { type HandlerOptions, type MergeStep, merging, observing, synchronous } from "../spec.js";
import { toolMatcher } from "../tool-names.js";

export const APPROVAL_RESOLUTIONS = ["allow-once", "allow-always", "deny", "timeout", "cancelled"] as const;
export type PluginApprovalResolution = (typeof APPROVAL_RESOLUTIONS)[number];
export type ApprovalDecision = Exclude<PluginApprovalResolution, "timeout" | "cancelled">;

export interface RequireApproval {
  title: string;
  description: string;
  severity?: "info" | "warning" | "critical";
  timeoutMs?: number;
  allowedDecisions?: ApprovalDecision[];
  /** Overwritten with the id of the plugin that asked. */
  pluginId?: string;
  onResolution?(resolution: PluginApprovalResolution): unknown;
  /** @deprecated Ignored: silence denies. */
  timeoutBehavior?: "allow" | "deny";
  scope?: unknown;
  timeoutReason?: string;
}

export interface ToolContext extends BaseContext {
  toolName?: string;
  toolCallId?: string;
  toolKind?: string;
  toolInputKind?: string;
  jobId?: string;
  channelId?: string;
  requester?: Json;
  /** The tool call's signal. A handler's timeout does not abort it. */
  abortSignal?: AbortSignal;
}

export interface ToolCall {
  toolName: string;
  params: Json;
  runId?: string;
  toolCallId?: string;
}

export interface ToolCallEvent extends ToolCall {
  toolKind?: string;
  toolInputKind?: string;
  derivedPaths?: string[];
}

export interface ToolCallResult {
  /** From a handler: the params to change. From a dispatch: all the params that would run. */
  params?: Json;
  block?: boolean;
  blockReason?: string;
  requireApproval?: RequireApproval;
}

const TOOL = { toolName: orFromContext("toolName", name()), toolCallId: orFromContext("toolCallId", id()) };

const condition = ({ matcher }: HandlerOptions) => (matcher === undefined ? undefined : toolMatcher(matcher));

const mergeBlock = byField<ToolCallResult>({ params: (kept: Json) => kept, block: sticky, blockReason: last });

function mergeToolCall(merged: ToolCallResult | undefined, result: ToolCallResult, step: MergeStep<ToolCallEvent>) {
  const next = mergeBlock(merged, result);
  // What a person is asked to approve is what runs, so later rewrites are ignored.
  if (merged?.requireApproval) return { ...next, requireApproval: merged.requireApproval };
  // Copied, or the handler could change them through its own reference after a later gate has passed them.
  if (isRecord(result.params)) next.params = deepCopy({ ...(next.params ?? step.event.params), ...result.params });
  if (result.requireApproval) next.requireApproval = { ...result.requireApproval, pluginId: step.pluginId };
  return next;
}

const latestMessage = (_: unknown, merged: { message?: AgentMessage } | undefined) => merged;

export const toolHooks = {
  before_tool_call: merging<ToolCallEvent, ToolContext, ToolCallResult>({
    summary: "Rewrites a tool call's params, blocks it, or asks for approval. Each handler sees earlier rewrites.",
    timeoutMs: 15_000,
    closed: true,
    sees: "copy",
    fields: { ...TOOL, toolKind: word() },
    condition,
    view: (event, merged) => deepCopy(merged?.params ? { ...event, params: merged.params } : event),
    merge: mergeToolCall,
    resultFields: ["params", "block", "blockReason", "requireApproval"],
    stops: (merged) => merged.block === true,
    judge: (result) => (result.block ? "blocked" : result.requireApproval ? "approval" : undefined),
  }),

  after_tool_call: observing<ToolCall & { result?: unknown; error?: string; durationMs?: number }, ToolContext>({
    summary: "A tool call has ended.",
    fields: { ...TOOL, durationMs: amount, failed },
    condition,
  }),

  resolve_exec_env: merging<
    { toolName: "exec"; host: "gateway" | "sandbox" | "node"; sessionKey?: string },
    BaseContext & { messageProvider?: string; channelId?: string },
    Record<string, string>
  >({
    summary: "Adds variables to an `exec` command's environment. Later keys overwrite earlier ones.",
    timeoutMs: 15_000,
    fields: { host: oneOf("gateway", "sandbox", "node") },
    merge: (merged, result) => ({ ...merged, ...(isRecord(result) && result) }),
    finish: (merged) => merged ?? {},
  }),

  tool_result_persist: synchronous<
    { message: AgentMessage; toolName?: string; toolCallId?: string; isSynthetic?: boolean },
    ToolContext,
    { message?: AgentMessage }
  >({
    summary: "Rewrites a tool result before it is stored.",
    fields: { ...TOOL, isSynthetic: flag },
    view: latestMessage,
    merge: (merged, { message }) => (message ? { message } : merged),
    finish: (merged, { message }, called) => merged ?? (called ? { message } : undefined),
  }),

  before_message_write: synchronous<
    { message: AgentMessage; sessionKey?: string; agentId?: string },
    BaseContext,
    { block?: boolean; message?: AgentMessage }
  >({
    summary: "Rewrites or drops any message before it enters the transcript.",
    view: latestMessage,
    merge: (merged, { block, message }) => (block ? { block: true } : message ? { message } : merged),
    stops: (merged) => merged.block === true,
    finish: (merged, { message }) => (merged?.block || merged?.message !== message ? merged : undefined),
    judge: (result) => (result.block ? "blocked" : undefined),
  }),
};
