import fc from "fast-check";
import { expect, test } from "vitest";
import { toEventLine } from "../../src/hooks/event-line.js";
import { observe } from "../../src/hooks/observation.js";
import { signals } from "../../src/hooks/signals.js";
import { HOOK_NAMES } from "../../src/index.js";
import { parseEventLine } from "../../src/sidecar/event-line.js";
import { observed, pluginOn } from "../support/observed.js";

// A plain word, so that it would pass any check of form alone.
const CANARY = "canary";

/** Every field that the contract names and the design does not call safe. */
const UNSAFE =
  `prompt messages systemPrompt content body cleanedBody from to senderId senderName chatId channelId accountId
  conversationId sessionKey childSessionKey requesterSessionKey targetSessionKey params result error errorCategory errorType
  failureKind reason blockReason cancelReason message category metadata payload code summary job config cfg workspaceDir
  sessionFile assistantTexts lastAssistant usage label requester outcome status action kind phase mode host targetName
  sourcePath messageId threadId stopReason upstreamRequestIdHash contextWindowSource durationMs trace traceparent`.split(
    /\s+/,
  );

const value = fc.oneof(
  fc.constant(CANARY),
  fc.constant([CANARY]),
  fc.dictionary(fc.constantFrom(...UNSAFE, CANARY), fc.constant(CANARY)),
);
const fields = fc.dictionary(fc.oneof(fc.constantFrom(...UNSAFE), fc.stringMatching(/^x[a-z]{1,6}$/)), value, {
  minKeys: 8,
  maxKeys: 30,
  noNullPrototype: true,
});
const hook = fc.constantFrom(...HOOK_NAMES);

test("a canary outside the allowlist reaches no span, metric, log or event line", () =>
  fc.assert(
    fc.asyncProperty(hook, fields, fields, fields, fc.boolean(), async (name, event, ctx, result, inRun) => {
      const plugins = [
        pluginOn("returns", name, () => ({ ...result })),
        pluginOn("throws", name, () => {
          throw Object.assign(new Error(CANARY), { name: CANARY, code: CANARY });
        }),
      ];
      const { dispatch, runtime, telemetry, spans, log } = observed(plugins, { handlerSpans: "all" });
      if (inRun) ctx.runId = "run";
      await Promise.allSettled([dispatch(name, event, ctx)]);
      telemetry.record([parseEventLine({ hook: name, event, ctx }, Date.now()).observation]);
      await runtime.close();
      const line = toEventLine(observe(name, event, ctx), () => "alias");
      expect(spans("hook ").length).toBeGreaterThanOrEqual(2);
      expect(JSON.stringify([spans(), log, line, await telemetry.scrape({ openMetrics: true })])).not.toContain(CANARY);
    }),
    { seed: 7, numRuns: 200 },
  ));

test("an id that is built around a session key, or is free text, leaves as a hash that still joins", async () => {
  for (const runId of ["announce:v1:agent:main:whatsapp:+15550100:7", "tell me a secret"]) {
    const { dispatch, runtime, spans } = observed();
    await dispatch("llm_input", { runId });
    await dispatch("agent_end", {}, { runId });
    await runtime.close();
    expect(spans("invoke_agent")).toMatchObject([
      { attributes: { "hookscope.run_id": expect.stringMatching(/^sha256:[0-9a-f]{24}$/) } },
    ]);
  }
});

test("sanitizing twice, in the gateway and in the sidecar, loses nothing", () => {
  const event = {
    ...{
      runId: "agent:main:x",
      callId: "c",
      provider: "p",
      model: "m",
      toolName: "t",
      durationMs: 5,
      outcome: "error",
    },
    ...{
      error: "text",
      usage: { input: 1, cost: { total: 2 } },
      lastAssistant: { stopReason: "error" },
      channel: "slack",
    },
  };
  const ctx = { agentId: "main", trigger: "cron", contextTokenBudget: 9, trace: { traceId: "a".repeat(32) } };
  for (const name of [...HOOK_NAMES.filter((each) => each !== "deactivate"), ...Object.keys(signals)]) {
    const sent = observe(name, event, ctx, name in signals);
    const line = JSON.parse(JSON.stringify(toEventLine(sent, String)));
    expect(parseEventLine(line, 0)).toEqual({ observation: sent, ignored: [] });
  }
});
