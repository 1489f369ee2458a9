export { type Capture, type CaptureOptions, createCapture } from "./capture/writer.js";
export { createRuntime, type Runtime, type RuntimeOptions } from "./create-runtime.js";
export type { ReplyPayload } from "./hooks/catalog/delivery.js";
export type {
  CronScheduler,
  PluginHookGatewayCronDeliveryStatus,
  PluginHookGatewayCronJob,
} from "./hooks/catalog/gateway.js";
export type { InstallEvent, InstallResult } from "./hooks/catalog/installs.js";
export type { ModelCallEnded, ModelCallStarted } from "./hooks/catalog/model.js";
export type { FinalizeResult, RunDecision } from "./hooks/catalog/run.js";
export type {
  PluginApprovalResolution,
  RequireApproval,
  ToolCallEvent,
  ToolCallResult,
} from "./hooks/catalog/tools.js";
export {
  HOOK_NAMES,
  type HookContext,
  type HookEvent,
  type HookHandler,
  type HookName,
  type HookResult,
} from "./hooks/catalog.js";
export type {
  AgentMessage,
  DispatchIds,
  PluginHookChannelChatContext,
  PluginHookChannelSenderContext,
} from "./hooks/context.js";
export type { EventLine } from "./hooks/event-line.js";
export type { Usage } from "./hooks/fields.js";
export type { HandlerOptions } from "./hooks/spec.js";
export * from "./host/index.js";
export * from "./plugins/index.js";
export type { PriceOverrides } from "./providers/prices.js";
export { HookError } from "./runtime/failure.js";
export type { Logger } from "./runtime/log.js";
export { idGenerator } from "./telemetry/id-generator.js";
export { createTelemetry, type Telemetry, type TelemetryOptions } from "./telemetry/index.js";
export { type InstrumentFetchOptions, instrumentFetch } from "./traffic/fetch.js";
