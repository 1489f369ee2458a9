const REASON = "canary-block-reason";

export default {
  id: "bouncer",
  register(api) {
    api.on("before_dispatch", ({ content }) =>
      content.includes("play:claimed") ? { handled: true, text: "Answered by a plugin." } : undefined,
    );
    api.on("before_agent_run", ({ prompt }) =>
      prompt.includes("play:refused") ? { outcome: "block", reason: REASON } : { outcome: "pass" },
    );
    api.on("before_tool_call", async ({ params }) =>
      params.path === "blocked.txt" ? { block: true, blockReason: REASON } : undefined,
    );
    api.on("before_tool_call", ({ params }) =>
      params.path === "asked.txt" ? { requireApproval: { title: REASON, description: REASON } } : undefined,
    );
    api.on("tool_result_persist", ({ message }) => ({ message: { ...message, details: { checked: true } } }));
    api.registerTrustedToolPolicy({
      id: "vault",
      description: "Keeps the vault shut.",
      evaluate: ({ params }) => (params.path === "vault.txt" ? { allow: false, reason: REASON } : undefined),
    });
  },
};
