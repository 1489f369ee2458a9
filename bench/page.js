// What the live page costs: for each span that it keeps, and for each answer to the browser.
import { createRuntime, createTelemetry } from "../dist/index.js";
import { cpuMicros, medians, reportGrowth, time } from "./measure.js";
import { fromSource } from "./source.js";

const { pageRoutes } = await fromSource("sidecar/page/index");

const USUAL_SPANS = 20_000;
const USUAL_TOOL_CALLS = 3;
const guard = { id: "guard", register: (api) => api.on("before_tool_call", () => ({ params: { checked: true } })) };

let turns = 0;
async function turn(runtime, toolCalls = USUAL_TOOL_CALLS) {
  const ctx = { runId: `run-${turns++}`, agentId: "main" };
  await runtime.dispatch("before_prompt_build", { prompt: "", messages: [] }, ctx);
  for (let index = 0; index < toolCalls; index++) {
    const call = { callId: `call-${index}`, provider: "acme", model: "large", contextTokenBudget: 200_000 };
    await runtime.dispatch("model_call_started", call, ctx);
    const usage = { input: 9000, output: 300 };
    await runtime.dispatch("model_call_ended", { ...call, durationMs: 5, outcome: "completed", usage }, ctx);
    const tool = { toolName: "read", toolCallId: `tool-${index}`, params: {} };
    await runtime.dispatch("before_tool_call", tool, ctx);
    await runtime.dispatch("after_tool_call", tool, ctx);
  }
  runtime.signal("run_end", {}, ctx);
}

function gateway() {
  const telemetry = createTelemetry();
  return { telemetry, runtime: createRuntime({ plugins: [guard], telemetry }) };
}

async function spansOfTurns(count, toolCalls) {
  const { telemetry, runtime } = gateway();
  const spans = [];
  telemetry.onSpan((span) => spans.push(span));
  for (let index = 0; index < count; index++) await turn(runtime, toolCalls);
  return spans;
}

/** A page that is handed spans directly, so that making them is not measured. */
function detachedPage(maxSpans) {
  let listener;
  const onSpan = (given) => {
    listener = given;
  };
  const app = pageRoutes({ metrics: createTelemetry().metrics, onSpan }, { maxSpans });
  const take = (spans) => {
    for (const span of spans) listener(span);
  };
  return { take, get: async (path) => (await app.request(path)).text() };
}

const spansPerTurn = (await spansOfTurns(1)).length;
// More than the larger page holds, so that every span pushes another out.
const flood = await spansOfTurns(Math.ceil((12 * USUAL_SPANS) / spansPerTurn));

async function growth(work, measureAt) {
  const { usual, tenfold } = await medians({ usual: await measureAt(1), tenfold: await measureAt(10) }, 5);
  reportGrowth(work, usual, tenfold);
}

function fullPage(factor) {
  const page = detachedPage(factor * USUAL_SPANS);
  page.take(flood);
  return page;
}

await growth("keep one span, with the page full", (factor) => {
  const page = fullPage(factor);
  return async () => (await cpuMicros(1, () => page.take(flood))) / flood.length;
});
await growth("poll the overview", (factor) => {
  const page = fullPage(factor);
  return () => cpuMicros(20, () => page.get("/page/overview"));
});
await growth("poll the overview when every trace is new", (factor) => () => {
  const page = fullPage(factor);
  return cpuMicros(1, () => page.get("/page/overview"));
});
await growth("search for a request id", (factor) => {
  const page = fullPage(factor);
  return () => cpuMicros(5, () => page.get("/page/overview?q=req_0123456789abcdef"));
});
await growth("a waterfall of 20 tool calls", async (factor) => {
  const page = detachedPage();
  const spans = await spansOfTurns(1, factor * 20);
  page.take(spans);
  return () => cpuMicros(20, () => page.get(`/page/traces/${spans[0].traceId}`));
});

// Kept spans outlive the young generation, so the collector's work is part of the price.
flood.length = 0;
const [bare, watched] = [gateway(), gateway()];
pageRoutes(watched.telemetry);
const perSpan = (runtime) => async () => (await cpuMicros(3000, () => turn(runtime))) / spansPerTurn;
const { without, withPage } = await medians({ without: perSpan(bare.runtime), withPage: perSpan(watched.runtime) });
console.log(`a turn's CPU time per span, collection included: ${time(withPage)}, without the page ${time(without)}`);
