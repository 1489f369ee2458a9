/** A position in a trace, in the shape OpenClaw gives `ctx.trace`. */
export interface TraceContext {
  traceId: string;
  spanId?: string;
  parentSpanId?: string;
  /** Two hex digits, as in `traceparent`. */
  traceFlags?: string;
}

/** The ids of one dispatch. Every handler finds them on its `ctx`. */
export interface DispatchIds {
  traceId: string;
  spanId: string;
  parentSpanId: string | undefined;
  /** 0 for a dispatch by the host, and one more for each dispatch that a handler causes. */
  callDepth: number;
  /** Given to a dispatch's `onStart`. Handlers find it in `ctx.trace`. */
  traceFlags?: string;
}

/** What any dispatch may be given. Passing on a handler's own `ctx` nests a dispatch, also over HTTP. */
export interface BaseContext extends Partial<DispatchIds> {
  runId?: string;
  agentId?: string;
  sessionKey?: string;
  sessionId?: string;
  trace?: TraceContext;
  traceparent?: string;
}

/** Channel plugins add their own fields by module augmentation. */
export interface PluginHookChannelSenderContext {
  id?: string;
}

/** Channel plugins add their own fields by module augmentation. */
export interface PluginHookChannelChatContext {
  id?: string;
}

export interface ContextWindow {
  contextTokenBudget?: number;
  contextWindowSource?: "model" | "modelsConfig" | "agentContextTokens" | "default";
  contextWindowReferenceTokens?: number;
}

export interface AgentContext extends BaseContext, ContextWindow {
  workspaceDir?: string;
  trigger?: string;
  jobId?: string;
  modelProviderId?: string;
  modelId?: string;
  /** The platform, such as `discord`; `channelId` is the conversation. */
  channel?: string;
  messageProvider?: string;
  channelId?: string;
  senderId?: string;
  chatId?: string;
  channelContext?: { sender?: PluginHookChannelSenderContext; chat?: PluginHookChannelChatContext };
  /** @deprecated Never filled: read `channelContext.sender`. */
  senderExternalId?: string;
}

/** Transcript messages belong to the gateway; only the fields that the contract names are typed. */
export interface AgentMessage {
  role?: string;
  content?: unknown;
  details?: unknown;
  [field: string]: unknown;
}

export type Json = Record<string, unknown>;

export function isRecord(value: unknown): value is Json {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export const isText = (value: unknown): value is string => typeof value === "string" && value.trim() !== "";
