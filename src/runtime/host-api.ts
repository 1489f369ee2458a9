import type { QueuedInjection } from "../hooks/catalog/prompt.js";
import type { ToolCallEvent, ToolCallResult, ToolContext } from "../hooks/catalog/tools.js";
import type { DispatchIds } from "../hooks/context.js";
import type { Owner } from "./registry.js";

// What plugins ask of the host rules. It is declared here so that neither side imports the other.

export type Awaitable<T> = T | Promise<T>;

// biome-ignore lint/suspicious/noConfusingVoidType: a function without a return statement has the type void.
export type PolicyDecision = ToolCallResult | { allow: boolean; reason?: string } | undefined | void;

export interface TrustedToolPolicy {
  id: string;
  description: string;
  matcher?: readonly string[];
  evaluate(
    event: ToolCallEvent,
    ctx: ToolContext & DispatchIds & { getSessionExtension(namespace: string): unknown },
  ): Awaitable<PolicyDecision>;
}

export type CleanupReason = "reset" | "delete" | "disable" | "restart";

/** `sessionKey` is set for `reset` and `delete`, which concern one session. */
export type Cleanup = (context: { reason: CleanupReason; sessionKey?: string }) => unknown;

export interface SessionExtension {
  namespace: string;
  description: string;
  /** What clients see of the stored state. Synchronous; without it they see all of it. */
  project?(context: { sessionKey: string; sessionId?: string; state: unknown }): unknown;
  cleanup?: Cleanup;
}

export interface RuntimeLifecycle {
  id: string;
  description?: string;
  cleanup?: Cleanup;
}

export interface NextTurnInjection {
  sessionKey: string;
  text: string;
  idempotencyKey?: string;
  placement?: QueuedInjection["placement"];
  ttlMs?: number;
  metadata?: unknown;
  /** Accepted for OpenClaw's sake. The session key alone names the session. */
  agentId?: string;
}

export type InjectionRefusal = "not_allowed" | "invalid" | "too_long" | "unknown_session" | "duplicate" | "queue_full";

export interface EnqueueResult {
  /** True once the injection is in the store. */
  enqueued: boolean;
  id: string;
  sessionKey: string;
  /** Why it was refused. Not enumerable. */
  readonly reason?: InjectionRefusal;
}

/** Each `add` throws a TypeError that says what is wrong, or returns the function that undoes it. */
export interface HostServices {
  addPolicy(owner: Owner, policy: TrustedToolPolicy, bundled: boolean): () => void;
  addExtension(pluginId: string, extension: SessionExtension): () => void;
  addLifecycle(pluginId: string, lifecycle: RuntimeLifecycle): () => void;
  /** Until this is called, and after it is undone, the plugin's injections are refused and not delivered. */
  allowInjections(pluginId: string): () => void;
  enqueue(pluginId: string, injection: NextTurnInjection): Promise<EnqueueResult>;
}
