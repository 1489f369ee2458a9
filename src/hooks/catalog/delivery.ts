import { isDeepStrictEqual } from "node:util";
import { isRecord, type Json } from "../context.js";
import { deepCopy } from "../copy.js";
import { flag, oneOf } from "../fields.js";
import { byField, last, sticky } from "../merge.js";
import { merging, observing } from "../spec.js";
import type { MessageContext, MessageTrace } from "./inbound.js";

export interface ReplyPayload {
  text?: string;
  mediaUrl?: string;
  mediaUrls?: string[];
  presentation?: unknown;
  delivery?: unknown;
  /** The host's mark on local files. Plugins never see it and cannot grant it. */
  trustedLocalMedia?: boolean;
  [field: string]: unknown;
}

export interface MessageSendingResult {
  content?: string;
  cancel?: boolean;
  cancelReason?: string;
  metadata?: Json;
}

export interface ReplyPayloadResult {
  payload?: ReplyPayload;
  cancel?: boolean;
  reason?: string;
}

function untrusted(payload: ReplyPayload): ReplyPayload {
  const { trustedLocalMedia: _, ...rest } = payload;
  return deepCopy(rest);
}

function acceptPayload(previous: ReplyPayload, returned: ReplyPayload): ReplyPayload {
  if (!isRecord(returned)) throw new TypeError("payload must be an object");
  const payload = untrusted(returned);
  const sameMedia =
    previous.mediaUrl === payload.mediaUrl && isDeepStrictEqual(previous.mediaUrls ?? [], payload.mediaUrls ?? []);
  return previous.trustedLocalMedia === true && sameMedia ? { ...payload, trustedLocalMedia: true } : payload;
}

/** Anything but text would make a later redactor throw, and cost an earlier one its rewrite. */
const lastText = (merged: string | undefined, returned: unknown) => (typeof returned === "string" ? returned : merged);

const mergeCancel = byField<ReplyPayloadResult>({ cancel: sticky, reason: last });

const cancellable = {
  timeoutMs: 15_000,
  sees: "rewrite",
  stops: (merged: { cancel?: boolean }) => merged.cancel === true,
  judge: (result: { cancel?: boolean }) => (result.cancel ? "blocked" : undefined),
} as const;

export const deliveryHooks = {
  message_sending: merging<
    { to: string; content: string; replyToId?: string; threadId?: string | number; metadata?: Json },
    MessageContext,
    MessageSendingResult
  >({
    summary: "Rewrites or cancels an outbound text. Each handler sees the latest `content`.",
    ...cancellable,
    view: (_, merged) => (merged?.content === undefined ? undefined : { content: merged.content }),
    merge: byField({ content: lastText, cancel: sticky, cancelReason: last, metadata: last }),
  }),

  reply_payload_sending: merging<
    { payload: ReplyPayload; kind: string; channel?: string; sessionKey?: string; runId?: string; usageState?: Json },
    MessageContext,
    ReplyPayloadResult
  >({
    summary: "Replaces or cancels a reply's payload, between normalisation and delivery.",
    ...cancellable,
    fields: { kind: oneOf("tool", "block", "final") },
    view: (event, merged) => ({ payload: untrusted(merged?.payload ?? event.payload) }),
    merge(merged, result, { event }) {
      const current = merged?.payload ?? event.payload;
      const payload = result.payload === undefined ? current : acceptPayload(current, result.payload);
      return { payload, ...mergeCancel(merged, result) };
    },
  }),

  message_sent: observing<
    MessageTrace & {
      to: string;
      content: string;
      success: boolean;
      error?: string;
      messageId?: string;
      sessionKey?: string;
      runId?: string;
    },
    MessageContext
  >({
    summary: "A delivery has succeeded or failed.",
    fields: { success: flag },
  }),
};
