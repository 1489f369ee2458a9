import { setTimeout as sleep } from "node:timers/promises";

export default {
  id: "sloth",
  register(api) {
    api.on("gateway_start", () => sleep(50));
    api.on("before_prompt_build", ({ prompt }) => (prompt.includes("play:slow") ? sleep(1200) : undefined));
    api.on("before_tool_call", ({ params }) => (params.path === "stuck.txt" ? sleep(2000) : undefined), {
      timeoutMs: 300,
    });
    api.on("message_sending", (_, { sessionKey }) => (sessionKey?.includes("slow") ? sleep(400) : undefined));
    // With these two the gateway dispatches an attempt's summed usage, which must not be counted on top of its calls'.
    api.on("llm_output", () => {});
    api.on("agent_end", () => {});
  },
};
