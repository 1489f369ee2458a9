import type { BaseContext } from "../context.js";
import { amount, flag, oneOf } from "../fields.js";
import { observing } from "../spec.js";

const CRON_ACTIONS = ["added", "updated", "removed", "started", "finished", "scheduled"] as const;
const CRON_STATUSES = ["ok", "error", "skipped"] as const;
const DELIVERY_STATUSES = ["not-requested", "delivered", "not-delivered", "unknown"] as const;

export type PluginHookGatewayCronDeliveryStatus = (typeof DELIVERY_STATUSES)[number];

export interface PluginHookGatewayCronJob {
  id: string;
  name?: string;
  agentId?: string;
  enabled?: boolean;
  schedule?: unknown;
  payload?: unknown;
  state?: { nextRunAtMs?: number; lastRunStatus?: (typeof CRON_STATUSES)[number]; lastError?: string };
}

/** The part of the host's scheduler that plugins read. */
export interface CronScheduler {
  list(options?: { includeDisabled?: boolean }): Promise<PluginHookGatewayCronJob[]>;
}

export interface GatewayContext extends BaseContext {
  port?: number;
  config?: unknown;
  workspaceDir?: string;
  getCron?(): CronScheduler | undefined;
  /** On `cron_reconciled`: aborts when a newer scheduler is armed, or shutdown begins. */
  abortSignal?: AbortSignal;
}

const gatewayStop = observing<{ reason?: string }, GatewayContext>({
  summary: "The gateway is stopping: release services here.",
  phase: "between",
  timeoutMs: 5000,
});

export const gatewayHooks = {
  gateway_start: observing<{ port: number }, GatewayContext>({
    summary: "The gateway is up: start services here. Cron may still be loading.",
    phase: "between",
  }),

  gateway_stop: gatewayStop,

  deactivate: {
    ...gatewayStop,
    summary: "Another name for `gateway_stop`.",
    aliasOf: "gateway_stop",
    deprecated: "gateway_stop",
  },

  cron_reconciled: observing<{ reason: "startup" | "reload"; enabled: boolean }, GatewayContext>({
    summary: "The scheduler has loaded its jobs, at start-up or after a reload replaced it.",
    phase: "between",
    fields: { reason: oneOf("startup", "reload"), enabled: flag },
  }),

  cron_changed: observing<
    {
      action: (typeof CRON_ACTIONS)[number];
      jobId: string;
      job?: PluginHookGatewayCronJob;
      nextRunAtMs?: number;
      runAtMs?: number;
      durationMs?: number;
      status?: (typeof CRON_STATUSES)[number];
      error?: string;
      summary?: string;
      delivered?: boolean;
      deliveryStatus?: PluginHookGatewayCronDeliveryStatus;
      runId?: string;
      agentId?: string;
      sessionId?: string;
      sessionKey?: string;
      provider?: string;
      model?: string;
    },
    GatewayContext
  >({
    summary: "A cron job has changed or run. A hint that may be coalesced, not an ordered log.",
    phase: "between",
    fields: {
      action: oneOf(...CRON_ACTIONS),
      status: oneOf(...CRON_STATUSES),
      deliveryStatus: oneOf(...DELIVERY_STATUSES),
      durationMs: amount,
    },
  }),
};
