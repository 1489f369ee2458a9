import type { MessageSendingResult, ReplyPayloadResult } from "../hooks/catalog/delivery.js";
import type { Json } from "../hooks/context.js";
import type { Rule } from "../runtime/runner.js";
import { withHostField } from "./results.js";
import { andThen } from "./waiting.js";

export interface Suppressed {
  status: "suppressed";
  reason:
    | "cancelled_by_message_sending_hook"
    | "cancelled_by_reply_payload_sending_hook"
    | "cancelled_before_deliver"
    | "empty_payload";
  hookEffect?: { cancelReason?: string; metadata?: Json };
}

/** For the two sending hooks: words a cancellation as the delivery result that a host reports. */
export const suppressionRule =
  (reason: Suppressed["reason"]): Rule =>
  (dispatch, event, ctx) =>
    andThen(dispatch.run(event, ctx) as (MessageSendingResult & ReplyPayloadResult) | undefined, (result) => {
      if (!result?.cancel) return result;
      const { cancelReason = result.reason, metadata } = result;
      const suppressed: Suppressed = { status: "suppressed", reason };
      if (cancelReason || metadata) {
        suppressed.hookEffect = { ...(cancelReason && { cancelReason }), ...(metadata && { metadata }) };
      }
      const plugin = dispatch.calls.at(-1)?.plugin;
      dispatch.environment.observer.signal("rule", { rule: "delivery", action: "suppressed", plugin, count: 1 }, ctx);
      return withHostField(result, "suppressed", suppressed);
    });
