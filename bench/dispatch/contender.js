// One runner in a process of its own, so that neither's heap or compiled code colours the other's time.
import assert from "node:assert/strict";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { cpuMicros } from "../measure.js";
import { hookscope, openclawBare, openclawInstrumented } from "./runners.js";
import { serialisingProvider } from "./tracing.js";
import { largeParams, turn } from "./workloads.js";

const { runner, workload, size, asynchronous, count } = JSON.parse(process.argv[2]);
const work = { turn, largeParams }[workload](size);
const SYNCHRONOUS_HOOKS = ["tool_result_persist", "before_message_write"];

let calls = 0;
const idle = (hook) =>
  asynchronous && !SYNCHRONOUS_HOOKS.includes(hook) ? async () => void calls++ : () => void calls++;
const { provider, totals } = serialisingProvider();
const start = { hookscope, openclawBare, openclawInstrumented }[runner];
const { dispatch, endRun } = await start(work.hooks, Array(work.handlers).fill(idle), provider);

async function measure() {
  let dispatched = 0;
  calls = totals.spans = 0;
  const micros = await cpuMicros(count, async (index) => {
    const { runId, dispatches } = work.next();
    for (const { hook, event, ctx } of dispatches) await dispatch(hook, event, ctx);
    dispatched += dispatches.length;
    if (runId) endRun(runId);
    if (index % 10 === 0) await yieldToEventLoop();
    if (index === count - 1) await provider.forceFlush();
  });
  assert.equal(calls, dispatched * work.handlers, "a handler was not called");
  assert.ok(runner === "openclawBare" || totals.spans >= dispatched, "a span was not serialised");
  return micros;
}

process.on("message", async () => process.send(await measure()));
process.on("disconnect", () => process.exit());
process.send("ready");
