export type {
  CleanupReason,
  EnqueueResult,
  NextTurnInjection,
  PolicyDecision,
  RuntimeLifecycle,
  SessionExtension,
  TrustedToolPolicy,
} from "../runtime/host-api.js";
export { type ApprovalQueue, createApprovalQueue } from "./approval-queue.js";
export type { ApprovalRequest, Approve } from "./approvals.js";
export { withChannelContext } from "./conversation.js";
export { messagesForModel } from "./details.js";
export type { HostOptions, Sessions } from "./host.js";
export type { InstallPolicy } from "./installs.js";
export {
  type BeforeDeliver,
  createReplyDispatcher,
  type DeliveryResult,
  type ReplyDispatcher,
  type ReplyDispatcherOptions,
  type ReplyKind,
} from "./reply-dispatcher.js";
export { type DispatchContext, type DispatchResult, hostFieldsOf } from "./results.js";
export { blockedMessage, type Replacement } from "./run-block.js";
export { SessionError, type SessionPatch, type SessionRow } from "./sessions/extensions.js";
export { createFileStore, type FileStoreOptions } from "./sessions/file-store.js";
export { createMemoryStore, type SessionStore } from "./sessions/store.js";
export type { CloseOptions } from "./shutdown.js";
export type { Suppressed } from "./suppression.js";
