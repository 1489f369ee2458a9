import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { expect, test } from "vitest";
import { heapBytes, never, observed, pluginOn } from "../support/observed.js";

const ended = (model) => ({ provider: "p", model, outcome: "completed", durationMs: 100, usage: { input: 10 } });

test("a million events with junk models, unfinished runs and a hung plugin leave memory flat and totals right", async () => {
  const plugins = [pluginOn("hung", "model_call_started", never, { timeoutMs: 50 })];
  const { dispatch, metrics, runtime } = observed(plugins, { sdk: {} });
  const heap = [];
  for (let run = 1; run <= 250_000; run++) {
    const ctx = { runId: `run-${run}`, sessionKey: `session-${run}`, agentId: `agent-${run}` };
    dispatch("model_call_started", { callId: "never-ends", model: `junk-${run}` }, ctx);
    dispatch("model_call_ended", ended(`junk-${run}`), ctx);
    dispatch("before_tool_call", { toolName: `tool-${run}`, toolCallId: "t", params: {} }, ctx);
    dispatch("message_sent", {}, ctx);
    if (run % 200 === 0) await yieldToEventLoop();
    if (run === 25_000 || run === 250_000) heap.push(heapBytes());
  }
  for (let call = 0; call < 3; call++) await dispatch("model_call_ended", ended("real-model"));
  await runtime.close();

  const counted = await metrics();
  expect(heap[1] - heap[0]).toBeLessThan(8e6);
  expect(counted.sum("hookscope_dispatches_total")).toBe(1_000_003);
  expect(counted.sum("hookscope_model_calls_total")).toBe(250_003);
  expect(counted.sum("gen_ai_client_token_usage_sum")).toBe(2_500_030);
  expect([counted.sum("hookscope_runs_total"), counted.sum("hookscope_tool_calls_total")]).toEqual([250_000, 250_000]);
  expect(counted.sum("hookscope_in_flight")).toBe(0);
  expect(counted.text.length).toBeLessThan(2e6);
  expect(counted.sum("hookscope_model_calls_total", { gen_ai_request_model: "real-model" })).toBeGreaterThan(0);
});
