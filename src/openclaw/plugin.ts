import { HOOK_NAMES, specOf } from "../hooks/catalog.js";
import { Attachment } from "./attachment.js";
import type { PluginApi, Sdk } from "./gateway.js";
import { type Backlog, newBacklog } from "./outbox.js";
import { eventsUrl } from "./post.js";

// OpenClaw acts differently once anyone registers for some hooks. A `message_sending` handler turns off live previews,
// `before_dispatch` turns off restart recovery, `before_tool_call` writes policy receipts. So the plugin registers for
// no hook that can decide anything, and not for these, which make the gateway start a process for each Codex tool call,
// read back a whole transcript, and snapshot a skill's files. A hook that another plugin uses is seen all the same.
const COSTLY = ["after_tool_call", "before_reset", "skill_changed"];

const OBSERVED_HOOKS = HOOK_NAMES.filter((hook) => {
  const spec = specOf(hook);
  return spec?.kind === "observe" && !spec.gates && !spec.deprecated && !COSTLY.includes(hook);
});

/** OpenClaw calls `register` many times, each in a fresh copy of this module, and starts the service in only one. */
interface Shared {
  attachment?: Pick<Attachment, "onHook" | "stop">;
  /** Outlives reloads and upgrades of the plugin. A release that changes its shape must change the key below. */
  backlog: Backlog;
}

const SHARED = Symbol.for("hookscope.openclaw.v1");

function sharedState(): Shared {
  const holder = globalThis as { [SHARED]?: Shared };
  holder[SHARED] ??= { backlog: newBacklog() };
  return holder[SHARED];
}

export function createPlugin(loadSdk: () => Promise<Sdk>) {
  return {
    id: "hookscope",
    name: "Hookscope",
    description: "Reports hook dispatches, plugin handlers, model calls and runs to a Hookscope sidecar.",
    register(api: PluginApi): void {
      const shared = sharedState();
      for (const hook of OBSERVED_HOOKS) {
        api.on(hook, (event, ctx) => shared.attachment?.onHook(hook, event, ctx), {
          priority: Number.MAX_SAFE_INTEGER,
        });
      }

      let own: Attachment | undefined;
      api.registerService({
        id: "hookscope",
        async start() {
          const url = eventsUrl(api.pluginConfig?.url);
          if (!url) {
            api.logger.warn("hookscope: reporting nothing, since the setting `url` is not an http or https address");
            return;
          }
          const sdk = await loadSdk();
          await shared.attachment?.stop();
          own = new Attachment(api, sdk, url, shared.backlog);
          shared.attachment = own;
        },
        async stop() {
          const stopping = own;
          own = undefined;
          await stopping?.stop();
          if (shared.attachment === stopping) shared.attachment = undefined;
        },
      });
    },
  };
}
