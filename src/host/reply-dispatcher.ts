import type { ReplyPayload } from "../hooks/catalog/delivery.js";
import type { MessageContext } from "../hooks/catalog/inbound.js";
import type { Json } from "../hooks/context.js";
import type { Observer } from "../hooks/observer.js";
import { textOf } from "../runtime/failure.js";
import type { Awaitable } from "../runtime/host-api.js";
import type { DispatchFunction } from "./results.js";
import type { Suppressed } from "./suppression.js";
import { EXPIRED, within } from "./waiting.js";

const STAGE_TIMEOUT_MS = 15_000;
const MAX_QUEUED_REPLIES = 1000;

export type ReplyKind = "tool" | "block" | "final";

/** Yields the payload to go on with, or nothing to suppress it. */
export type BeforeDeliver = (
  payload: ReplyPayload,
  info: { kind: ReplyKind },
) => Awaitable<ReplyPayload | null | undefined>;

export type DeliveryResult =
  { status: "sent"; payload: ReplyPayload; messageId?: string } | Suppressed | { status: "failed"; error: unknown };

export interface ReplyDispatcherOptions {
  /** Sends one payload to the channel. It may yield `{ messageId }`. */
  deliver(payload: ReplyPayload, info: { kind: ReplyKind }): unknown;
  /** Runs the two sending hooks before each delivery, and `message_sent` after it. */
  runtime?: { dispatch: DispatchFunction; signal: Observer["signal"] };
  to?: string;
  channel?: string;
  ctx?: MessageContext;
  usageState?: Json;
  beforeDeliver?: BeforeDeliver;
  beforeDeliverOptions?: { timeoutMs?: number };
  onError?(error: unknown, info: { kind: ReplyKind }): unknown;
}

const isEmpty = ({ text, mediaUrl, mediaUrls, trustedLocalMedia: _, ...rest }: ReplyPayload): boolean =>
  !text?.trim() && !mediaUrl && !mediaUrls?.length && Object.keys(rest).length === 0;

/** The host's stages, then the plugins', so that a redactor sees what would really be sent. */
async function deliverOne(
  options: ReplyDispatcherOptions,
  stages: readonly { run: BeforeDeliver; timeoutMs: number }[],
  kind: ReplyKind,
  original: ReplyPayload,
): Promise<DeliveryResult> {
  const { runtime, to = "", channel, ctx = {}, usageState } = options;
  const ids = { sessionKey: ctx.sessionKey, runId: ctx.runId };
  let payload = original;
  for (const { run, timeoutMs } of stages) {
    const next = await within(timeoutMs, run(payload, { kind }));
    if (next === EXPIRED) throw new Error(`beforeDeliver timed out after ${timeoutMs}ms`);
    if (!next) return { status: "suppressed", reason: "cancelled_before_deliver" };
    payload = next;
  }

  const shaped = await runtime?.dispatch("reply_payload_sending", { payload, kind, channel, usageState, ...ids }, ctx);
  if (shaped?.suppressed) return shaped.suppressed;
  payload = shaped?.payload ?? payload;

  // An audio-only reply shows hooks its hidden transcript, and a rewrite of that must not become a caption.
  const field = !payload.text && typeof payload.spokenText === "string" ? "spokenText" : "text";
  const content = () => (payload[field] as string | undefined) ?? "";
  const sending = await runtime?.dispatch("message_sending", { to, content: content() }, ctx);
  if (sending?.suppressed) return sending.suppressed;
  if (typeof sending?.content === "string") payload = { ...payload, [field]: sending.content };
  if (isEmpty(payload)) return { status: "suppressed", reason: "empty_payload" };

  const sent = { to, content: content(), ...ids };
  try {
    const { messageId } = ((await options.deliver(payload, { kind })) ?? {}) as { messageId?: string };
    void runtime?.dispatch("message_sent", { ...sent, success: true, messageId }, ctx);
    return { status: "sent", payload, messageId };
  } catch (error) {
    void runtime?.dispatch("message_sent", { ...sent, success: false, error: textOf(error) }, ctx);
    throw error;
  }
}

/** Delivers one conversation's replies in order. Each stage has a budget, so that none can hold up the rest. */
export function createReplyDispatcher(options: ReplyDispatcherOptions) {
  const stages: { run: BeforeDeliver; timeoutMs: number }[] = [];
  const counts = { tool: 0, block: 0, final: 0 };
  let last: Promise<unknown> = Promise.resolve();
  let queued = 0;

  function appendBeforeDeliver(run: BeforeDeliver, { timeoutMs = STAGE_TIMEOUT_MS } = {}): void {
    if (!Number.isFinite(timeoutMs) || timeoutMs <= 0) throw new RangeError("timeoutMs must be a positive number");
    stages.push({ run, timeoutMs });
  }

  function failed(error: unknown, kind: ReplyKind): DeliveryResult {
    options.runtime?.signal("rule", { rule: "delivery", action: "failed", count: 1 }, options.ctx);
    (async () => options.onError?.(error, { kind }))().catch(() => {});
    return { status: "failed", error };
  }

  /** Never rejects: a failure is one of the results. */
  function send(payload: ReplyPayload, kind: ReplyKind = "final"): Promise<DeliveryResult> {
    if (queued >= MAX_QUEUED_REPLIES) {
      return Promise.resolve(failed(new RangeError(`${MAX_QUEUED_REPLIES} replies are already waiting`), kind));
    }
    queued++;
    counts[kind]++;
    const result = last
      .then(() => deliverOne(options, stages, kind, payload))
      .catch((error) => failed(error, kind))
      .finally(() => queued--);
    last = result;
    return result;
  }

  // OpenClaw's form, which `reply_dispatch` plugins call: it tells only whether the reply was queued.
  const enqueue = (kind: ReplyKind) => (payload: ReplyPayload) => {
    const before = queued;
    void send(payload, kind);
    return queued > before;
  };

  if (options.beforeDeliver) appendBeforeDeliver(options.beforeDeliver, options.beforeDeliverOptions);
  return {
    send,
    sendToolResult: enqueue("tool"),
    sendBlockReply: enqueue("block"),
    sendFinalReply: enqueue("final"),
    appendBeforeDeliver,
    getQueuedCounts: () => ({ ...counts }),
    async waitForIdle(): Promise<void> {
      while (queued > 0) await last;
    },
  };
}

export type ReplyDispatcher = ReturnType<typeof createReplyDispatcher>;
