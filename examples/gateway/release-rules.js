import { definePluginEntry } from "hookscope";

/** Uses what a turn offers besides tool gates: an injection, both prompt phases, the environment and a revision. */
export default definePluginEntry({
  id: "release-rules",
  register(api) {
    api.on("session_start", ({ sessionKey }) =>
      api.session.workflow.enqueueNextTurnInjection({
        sessionKey,
        text: "Production is frozen until Monday.",
        idempotencyKey: "freeze",
        ttlMs: 3_600_000,
      }),
    );

    api.on("before_prompt_build", () => ({ appendSystemContext: "Be brief.", toolsAllow: ["exec"] }));

    api.on(
      "before_prompt_build",
      (_, { toolAuthority }) => (toolAuthority.allows("exec") ? { appendContext: "You may run commands." } : undefined),
      { requiresToolAuthority: true },
    );

    api.on("before_agent_run", ({ prompt }) =>
      /password:/i.test(prompt)
        ? { outcome: "block", reason: "matched the password rule", message: "Do not paste passwords" }
        : { outcome: "pass" },
    );

    api.on("resolve_exec_env", () => ({ RELEASE_CHANNEL: "staging" }));

    api.on("before_agent_finalize", ({ lastAssistantMessage }) => {
      if (lastAssistantMessage !== "Deployed.") return;
      return { action: "revise", retry: { instruction: "Say which version you deployed." } };
    });
  },
});
