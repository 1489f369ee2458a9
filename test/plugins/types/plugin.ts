// Compiled against the built package by types.test.js. A line marked as an expected error must be one.
import { createReplyDispatcher, createRuntime, definePluginEntry, type PluginApprovalResolution } from "hookscope";

declare module "hookscope" {
  interface PluginHookChannelSenderContext {
    teamId?: string;
  }
  interface PluginHookChannelChatContext {
    topic?: number;
  }
}

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function typeOf<Actual>(value: Actual): { is<Expected>(proof: Same<Actual, Expected>): void };

const plugin = definePluginEntry({
  id: "typed",
  register(api) {
    api.on("before_tool_call", (event, ctx) => {
      typeOf(event.toolName).is<string>(true);
      typeOf(ctx.callDepth).is<number>(true);
      return {
        requireApproval: {
          title: "t",
          description: "d",
          onResolution: (resolution) => typeOf(resolution).is<PluginApprovalResolution>(true),
        },
      };
    });
    api.on("before_agent_run", (_, { channelContext }) => {
      typeOf(channelContext?.sender?.teamId).is<string | undefined>(true);
      typeOf(channelContext?.chat?.topic).is<number | undefined>(true);
      // @ts-expect-error: no channel declared this field
      channelContext?.sender?.unknownField;
      return { outcome: "pass" };
    });
    api.on("before_agent_finalize", async () => ({ action: "revise", reason: "Again" }));
    api.on("before_prompt_build", (_, ctx) => typeOf(ctx.toolAuthority?.allows("exec")).is<boolean | undefined>(true));
    api.registerTrustedToolPolicy({ id: "p", description: "d", evaluate: ({ params }) => ({ allow: !params.force }) });
    // @ts-expect-error: not a hook
    api.on("before_tool_cal", () => {});
    // @ts-expect-error: this hook's event has no prompt
    api.on("message_sent", (event) => event.prompt);
    // @ts-expect-error: a block needs a reason
    api.on("before_agent_run", () => ({ outcome: "block" }));
    // @ts-expect-error: this hook is synchronous
    api.on("tool_result_persist", async () => ({}));
  },
});

const runtime = createRuntime({ plugins: [plugin], approve: async () => "allow-once" });

const verdict = await runtime.dispatch("before_tool_call", { toolName: "exec", params: {} });
typeOf(verdict?.block).is<boolean | undefined>(true);
typeOf(verdict?.approval).is<PluginApprovalResolution | undefined>(true);

const prompt = { prompt: "", messages: [] };
typeOf((await runtime.dispatch("before_agent_run", prompt))?.replacement?.content).is<string | undefined>(true);
await runtime.dispatch("before_prompt_build", prompt, { toolAuthority: ["exec"], runId: "r" });
typeOf(runtime.dispatch("before_message_write", { message: {} })?.block).is<boolean | undefined>(true);

// @ts-expect-error: params is missing
await runtime.dispatch("before_tool_call", { toolName: "exec" });
// @ts-expect-error: not a decision
createRuntime({ approve: async () => "yes" });

const delivery = await createReplyDispatcher({ runtime, deliver() {} }).send({ text: "hi" });
if (delivery.status === "suppressed") typeOf(delivery.hookEffect?.cancelReason).is<string | undefined>(true);
