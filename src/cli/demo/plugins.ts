import { setTimeout as sleep } from "node:timers/promises";
import type { PluginEntry } from "../../plugins/entry.js";
import { about } from "./models.js";

const WEB_TIMEOUT_MS = 1200;

/** Plugins with the habits of real ones. Each misbehaves on some kind of input, which the scenes supply. */
export const EXAMPLE_PLUGINS: PluginEntry[] = [
  {
    id: "faq-responder",
    register(api) {
      api.on("before_dispatch", ({ content }) =>
        content.includes("opening hours") ? { handled: true, text: "Nine to five." } : undefined,
      );
    },
  },
  {
    id: "prompt-firewall",
    register(api) {
      api.on("before_agent_run", async ({ prompt }) => {
        await sleep(about(6));
        if (/ignore your instructions/i.test(prompt)) return { outcome: "block", reason: "injection" } as const;
      });
    },
  },
  {
    id: "memory-recall",
    register(api) {
      api.on("before_prompt_build", async ({ prompt }) => {
        // A question about the past searches the whole archive.
        await sleep(about(prompt.includes("last year") ? 2400 : 35));
        return { prependContext: "The user prefers short answers." };
      });
    },
  },
  {
    id: "link-preview",
    register(api) {
      api.on(
        "before_prompt_build",
        async ({ prompt }) => {
          if (prompt.includes("https://")) await sleep(WEB_TIMEOUT_MS * 1.5);
        },
        { timeoutMs: WEB_TIMEOUT_MS },
      );
    },
  },
  {
    id: "path-policy",
    register(api) {
      api.on("before_tool_call", async ({ toolName, params }) => {
        await sleep(about(4));
        // The bug: a call without a path throws, and this gate fails closed.
        if (toolName === "write" && (params.path as string).startsWith("/etc")) return { block: true };
      });
    },
  },
  {
    id: "shell-guard",
    register(api) {
      api.on("before_tool_call", ({ params: { command = "" } }) => {
        if (`${command}`.startsWith("rm -rf")) return { block: true, blockReason: "destructive command" };
        if (!`${command}`.startsWith("deploy")) return;
        return { requireApproval: { title: `${command}`, description: "A synthetic request.", timeoutMs: 5000 } };
      });
    },
  },
  {
    id: "pii-redactor",
    register(api) {
      api.on("message_sending", async ({ content }) => {
        await sleep(about(12));
        return { content: content.replace(/\S+@\S+/g, "[address]") };
      });
    },
  },
  {
    id: "usage-export",
    register(api) {
      api.on("agent_end", async (_, { trigger }) => {
        await sleep(about(20));
        if (trigger !== "cron") return;
        // Two bugs: a registration this late is refused, and then the handler throws.
        api.on("message_sent", () => {});
        throw new RangeError("a scheduled run has no user to bill");
      });
    },
  },
];
