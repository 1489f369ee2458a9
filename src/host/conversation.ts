import type { AgentContext } from "../hooks/context.js";
import type { Rule } from "../runtime/runner.js";

/** A conversation that is bound to a plugin is offered to that plugin alone. */
export const inboundClaimRule: Rule = (dispatch, event, ctx) => {
  const owner = ctx.ownerPluginId;
  return dispatch.run(event, ctx, owner ? dispatch.handlers.filter(({ pluginId }) => pluginId === owner) : undefined);
};

const SYSTEM_TRIGGERS = ["heartbeat", "cron", "exec-event"];

/** Repeats `senderId` and `chatId` in `channelContext`, beside the channel's own fields. System runs have neither. */
export function withChannelContext<Context extends AgentContext>(ctx: Context): Context & AgentContext {
  const { senderId, chatId, channelContext = {}, ...rest } = ctx;
  if (SYSTEM_TRIGGERS.includes(ctx.trigger ?? "")) return rest as Context;
  const { sender, chat } = channelContext;
  return {
    ...ctx,
    channelContext: {
      ...channelContext,
      ...(senderId && { sender: { ...sender, id: senderId } }),
      ...(chatId && { chat: { ...chat, id: chatId } }),
    },
  };
}
