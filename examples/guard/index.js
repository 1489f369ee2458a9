import { definePluginEntry } from "hookscope";

const API_KEY = /\bsk-[\w-]{16,}/g;

// Matching on text shows the hooks. It is no sandbox: a shell has many ways to spell one command.
export default definePluginEntry({
  id: "guard",
  name: "Guard",
  register(api) {
    const { forbidden = ["rm -rf"], askBefore = ["git push", "deploy"] } = api.pluginConfig;

    api.on(
      "before_tool_call",
      ({ params }) => {
        const command = String(params?.command ?? "");
        const banned = forbidden.find((text) => command.includes(text));
        if (banned) return { block: true, blockReason: `"${banned}" is not allowed here` };
        if (!askBefore.some((text) => command.includes(text))) return;
        return {
          requireApproval: {
            title: "Run this command?",
            description: command,
            allowedDecisions: ["allow-once", "deny"],
          },
        };
      },
      // A low priority runs last, so the guard judges the command after other plugins have rewritten it.
      { matcher: ["exec"], priority: -100 },
    );

    api.on(
      "message_sending",
      ({ content }) => {
        const redacted = content.replace(API_KEY, "[redacted]");
        if (redacted !== content) return { content: redacted };
      },
      { priority: -100 },
    );
  },
});
