import type { BaseContext, Json, TraceContext } from "../context.js";
import { flag } from "../fields.js";
import { claiming, eligibility, observing } from "../spec.js";
import type { ReplyPayload } from "./delivery.js";

export interface Quote {
  replyToId?: string;
  replyToIdFull?: string;
  replyToBody?: string;
  replyToSender?: string;
  replyToIsQuote?: boolean;
}

export interface MessageTrace {
  trace?: TraceContext;
  traceId?: string;
  spanId?: string;
  parentSpanId?: string;
}

export interface MessageContext extends BaseContext, Quote {
  channelId?: string;
  accountId?: string;
  conversationId?: string;
  messageId?: string;
  senderId?: string;
}

export interface InboundMessage extends Quote, MessageTrace {
  content: string;
  timestamp?: number;
  threadId?: string | number;
  messageId?: string;
  senderId?: string;
  sessionKey?: string;
  runId?: string;
  metadata?: Json;
  media?: unknown[];
  originalMedia?: unknown[];
  mediaStagingPending?: boolean;
  location?: Json;
  providerUpdate?: unknown;
}

const DISPATCH_KINDS = ["agent", "acp"];

export const inboundHooks = {
  inbound_claim: claiming<
    InboundMessage & {
      channel: string;
      isGroup: boolean;
      body?: string;
      bodyForAgent?: string;
      transcript?: string;
      accountId?: string;
      conversationId?: string;
      parentConversationId?: string;
      senderName?: string;
      senderUsername?: string;
      senderIsOwner?: boolean;
      commandAuthorized?: boolean;
      wasMentioned?: boolean;
    },
    MessageContext & {
      /** The plugin that owns the conversation. When set, no other plugin is asked. */
      ownerPluginId?: string;
    },
    { handled: boolean; reply?: ReplyPayload }
  >({
    summary: "Lets the plugin that owns a conversation take an inbound message.",
    phase: "inbound",
    fields: { isGroup: flag },
  }),

  channel_pairing_requested: observing<
    { channel: string; senderId: string; code: string; accountId?: string; metadata?: Json },
    MessageContext
  >({
    summary: "An unpaired sender asked to pair. `code` is a live credential and `metadata` is untrusted.",
    phase: "between",
    timeoutMs: 2000,
  }),

  message_received: observing<InboundMessage & { from: string }, MessageContext>({
    summary: "A message has arrived.",
    phase: "inbound",
  }),

  before_dispatch: claiming<
    Quote & {
      content: string;
      body?: string;
      channel?: string;
      messageId?: string;
      sessionKey?: string;
      senderId?: string;
      isGroup?: boolean;
      timestamp?: number;
    },
    MessageContext,
    { handled: boolean; text?: string }
  >({
    summary: "Answers an inbound message before the model runs.",
    phase: "inbound",
    fields: { isGroup: flag },
  }),

  reply_dispatch: claiming<
    {
      ctx: Json;
      sendPolicy: string;
      inboundAudio: boolean;
      shouldRouteToOriginating: boolean;
      shouldSendToolSummaries: boolean;
      shouldSendFullToolDetails: boolean;
      runId?: string;
      sessionKey?: string;
      toolsAllow?: string[];
      images?: unknown[];
      [routingOrSpeech: string]: unknown;
    },
    BaseContext & { dispatchKind?: string; cfg?: unknown; dispatcher?: unknown; abortSignal?: AbortSignal },
    { handled: boolean; queuedFinal?: boolean; counts?: Record<string, number> }
  >({
    summary: "Takes over producing and delivering the reply.",
    phase: "inbound",
    condition({ eligibleDispatchKinds }) {
      const kinds = eligibility(eligibleDispatchKinds, DISPATCH_KINDS);
      return (
        kinds && ((_, { dispatchKind = "" }) => kinds.includes(dispatchKind) || !DISPATCH_KINDS.includes(dispatchKind))
      );
    },
  }),
};
