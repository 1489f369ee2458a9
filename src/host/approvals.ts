import { randomUUID } from "node:crypto";
import type {
  ApprovalDecision,
  PluginApprovalResolution,
  RequireApproval,
  ToolCallEvent,
  ToolCallResult,
  ToolContext,
} from "../hooks/catalog/tools.js";
import type { Json } from "../hooks/context.js";
import { deepCopy } from "../hooks/copy.js";
import type { Dispatch, Environment } from "../runtime/dispatch.js";
import type { Awaitable } from "../runtime/host-api.js";
import { withHostField } from "./results.js";

export const APPROVAL_DECISIONS = ["allow-once", "allow-always", "deny"] as const;
export const MAX_PENDING_APPROVALS = 1000;
const DEFAULT_TIMEOUT_MS = 120_000;
const MAX_TIMEOUT_MS = 600_000;

/** A question for a person. It holds the tool's params, so it is content, not telemetry. */
export interface ApprovalRequest extends Pick<ToolContext, "runId" | "toolCallId" | "agentId" | "sessionKey"> {
  id: string;
  pluginId: string;
  title: string;
  description: string;
  severity: NonNullable<RequireApproval["severity"]>;
  scope?: unknown;
  toolName: string;
  params: Json;
  allowedDecisions: ApprovalDecision[];
  timeoutMs: number;
  expiresAtMs: number;
  traceId: string;
}

/** `signal` aborts once the request is resolved, in whatever way: take the question down then. */
export type Approve = (request: ApprovalRequest, options: { signal: AbortSignal }) => Promise<PluginApprovalResolution>;

const BLOCK_REASONS: Partial<Record<PluginApprovalResolution, string>> = {
  deny: "Approval denied",
  timeout: "Approval timed out",
  cancelled: "Approval cancelled",
};

function requestFor(asked: RequireApproval, event: ToolCallEvent, ctx: ToolContext, traceId: string): ApprovalRequest {
  const { title, description, severity = "warning", scope, pluginId = "", allowedDecisions: narrowed } = asked;
  const wantedMs = asked.timeoutMs ?? 0;
  const timeoutMs = wantedMs > 0 ? Math.min(Math.ceil(wantedMs), MAX_TIMEOUT_MS) : DEFAULT_TIMEOUT_MS;
  const open = !Array.isArray(narrowed) || narrowed.length === 0;
  return {
    id: randomUUID(),
    ...{ pluginId, title, description, severity, scope },
    toolName: event.toolName,
    params: deepCopy(event.params),
    allowedDecisions: APPROVAL_DECISIONS.filter(
      (decision) => open || decision === "deny" || narrowed.includes(decision),
    ),
    timeoutMs,
    expiresAtMs: Date.now() + timeoutMs,
    runId: event.runId ?? ctx.runId,
    toolCallId: event.toolCallId ?? ctx.toolCallId,
    agentId: ctx.agentId,
    sessionKey: ctx.sessionKey,
    traceId,
  };
}

/** Pauses tool calls until a person has answered. Anything but a permitted allow blocks the call. */
export class Approvals {
  readonly #pending = new Set<() => void>();
  #closed = false;

  constructor(
    readonly environment: Environment,
    readonly approve: Approve | undefined,
  ) {}

  /** Resolves the approval that `result` asks for, and yields the result that follows from the answer. */
  async resolve(dispatch: Dispatch, result: ToolCallResult, event: ToolCallEvent, ctx: ToolContext) {
    const { observer, log, describe } = this.environment;
    const asked = result.requireApproval as RequireApproval;
    const request = requestFor(asked, { ...event, params: result.params ?? event.params }, ctx, dispatch.traceId);
    const { pluginId: plugin, toolName } = request;
    const startedMs = performance.now();
    const resolution = await this.#ask(request, ctx.abortSignal);

    const { traceId, spanId, callDepth } = dispatch;
    const fields = { plugin, toolName, resolution, durationMs: performance.now() - startedMs };
    observer.signal("approval", fields, { ...ctx, runId: request.runId, traceId, spanId, callDepth });
    (async () => asked.onResolution?.(resolution))().catch((error) =>
      log.error(`[approvals] onResolution of ${plugin} failed: ${describe(error)}`),
    );

    const blockReason = (resolution === "timeout" && asked.timeoutReason) || BLOCK_REASONS[resolution];
    if (blockReason) dispatch.outcome = "blocked";
    return withHostField<ToolCallResult>(
      { ...result, ...(blockReason && { block: true, blockReason }) },
      "approval",
      resolution,
    );
  }

  cancelPending(): void {
    for (const cancel of this.#pending) cancel();
  }

  /** Also cancels every later request, as nobody will be left to answer it. */
  close(): void {
    this.#closed = true;
    this.cancelPending();
  }

  #ask(request: ApprovalRequest, runSignal: unknown): Awaitable<PluginApprovalResolution> {
    const { approve } = this;
    const { observer, log, describe } = this.environment;
    const run = runSignal instanceof AbortSignal ? runSignal : undefined;
    if (!approve) log.warn(`[approvals] ${request.pluginId} asked for approval, but the host passed no approve option`);
    if (!approve || this.#closed || run?.aborted) return "cancelled";
    if (this.#pending.size >= MAX_PENDING_APPROVALS) {
      observer.signal("dropped", { kind: "approval", reason: "queue_full", count: 1 });
      return "cancelled";
    }

    return new Promise((resolve) => {
      const asking = new AbortController();
      const accepted: unknown[] = [...request.allowedDecisions, "cancelled"];
      const end = (resolution: PluginApprovalResolution) => {
        clearTimeout(timer);
        run?.removeEventListener("abort", cancel);
        this.#pending.delete(cancel);
        resolve(resolution);
        asking.abort();
      };
      const cancel = () => end("cancelled");
      const timer = setTimeout(end, request.timeoutMs, "timeout");
      run?.addEventListener("abort", cancel);
      this.#pending.add(cancel);
      (async () => approve(request, { signal: asking.signal }))().then(
        (answer) => end(accepted.includes(answer) ? answer : "timeout"),
        (error) => {
          if (!asking.signal.aborted) log.error(`[approvals] approve failed: ${describe(error)}`);
          cancel();
        },
      );
    });
  }
}
