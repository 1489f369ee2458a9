// What `instrumentFetch` adds to a call by the `openai` SDK, beside what OpenTelemetry's own instrumentation adds.
// Each has all its signals on, and serialises them as OTLP. The provider is in memory, so that no network hides them.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { setImmediate } from "node:timers/promises";
import { context } from "@opentelemetry/api";
import { ProtobufLogsSerializer, ProtobufTraceSerializer } from "@opentelemetry/otlp-transformer";
import { logs, metrics } from "@opentelemetry/sdk-node";
import { BatchSpanProcessor, TracerProvider } from "@opentelemetry/sdk-trace";
import { createRuntime, createTelemetry, instrumentFetch } from "../dist/index.js";
import { cpuMicros, medians, reportRatio } from "./measure.js";
import { chatRequest, chatResponse, OUTPUT_TOKENS, outputTokensIn, PEERS } from "./traffic/workloads.js";

// Many short rounds, because the SDK's own time drifts by more than is added to it.
const ROUNDS = 101;
const WORKLOADS = [
  { name: "JSON, 2 messages", messages: 2, chunks: 0, calls: 150 },
  { name: "JSON, 20 messages", messages: 20, chunks: 0, calls: 80 },
  { name: "JSON, 200 messages", messages: 200, chunks: 0, calls: 15 },
  { name: "100 chunks, 20 messages", messages: 20, chunks: 100, calls: 20 },
  { name: "100 chunks, 200 messages", messages: 200, chunks: 100, calls: 10 },
];

// The instrumentation patches `openai` as it is required, so it must exist first.
const require = createRequire(import.meta.url);
const { AsyncLocalStorageContextManager } = require("@opentelemetry/context-async-hooks");
const { OpenAIInstrumentation } = createRequire(PEERS)("@opentelemetry/instrumentation-openai");
const instrumentation = new OpenAIInstrumentation();
const { OpenAI } = require("openai");

function serialising(serializer) {
  const exporter = {
    exported: 0,
    export(batch, done) {
      serializer.serializeRequest(batch);
      exporter.exported += batch.length;
      done({ code: 0 });
    },
    async forceFlush() {},
    async shutdown() {},
  };
  return exporter;
}

function tracing() {
  const exporter = serialising(ProtobufTraceSerializer);
  return { exporter, provider: new TracerProvider({ spanProcessors: [new BatchSpanProcessor({ exporter })] }) };
}

class PullReader extends metrics.MetricReader {
  async onForceFlush() {}
  async onShutdown() {}
}

context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
const [ourTracing, peerTracing] = [tracing(), tracing()];
const logProcessor = new logs.BatchLogRecordProcessor({ exporter: serialising(ProtobufLogsSerializer) });
instrumentation.setTracerProvider(peerTracing.provider);
instrumentation.setLoggerProvider(new logs.LoggerProvider({ processors: [logProcessor] }));
instrumentation.setMeterProvider(new metrics.MeterProvider({ readers: [new PullReader()] }));
const telemetry = createTelemetry({ tracerProvider: ourTracing.provider });

let answer;
async function provider(_url, { body }) {
  // Any real `fetch` encodes the body, which is also when V8 flattens the string.
  Buffer.from(body);
  const pieces = answer.pieces.values();
  const pull = (controller) => {
    const { done, value } = pieces.next();
    if (done) controller.close();
    else controller.enqueue(value);
  };
  return new Response(new ReadableStream({ pull }), { headers: answer.headers });
}

function client(fetch, { patched }) {
  const { completions } = new OpenAI({ apiKey: "key", baseURL: "http://127.0.0.1/v1", fetch }).chat;
  if (!patched) completions.create = completions.create.__original;
  return completions;
}

const bare = client(provider, { patched: false });
const peer = client(provider, { patched: true });
const ours = client(instrumentFetch({ runtime: createRuntime({ telemetry }), fetch: provider }), { patched: false });

function measure(completions, request, calls) {
  return cpuMicros(calls, async (index) => {
    const result = await completions.create(request);
    if (request.stream) for await (const _ of result);
    // The batch processors export between turns of the event loop, and pay for their last batch here.
    await setImmediate();
    if (index === calls - 1) {
      await Promise.all([ourTracing.provider, peerTracing.provider, logProcessor].map((each) => each.forceFlush()));
    }
  });
}

let total = 0;
for (const { name, messages, chunks, calls } of WORKLOADS) {
  answer = chatResponse(chunks);
  const request = chatRequest(messages, chunks > 0);
  const of = (completions) => () => measure(completions, request, calls);
  const times = await medians({ bare: of(bare), ours: of(ours), peer: of(peer) }, ROUNDS);
  reportRatio(`fetch wrapper's added cost, ${name}`, {
    ours: times.ours - times.bare,
    peer: times.peer - times.bare,
    peerName: "instrumentation-openai",
    atLeast: 1,
  });
  total += calls * (ROUNDS + 1);
}

assert.equal(outputTokensIn((await telemetry.scrape()).body), total * OUTPUT_TOKENS);
assert.equal(peerTracing.exporter.exported, total);
assert.ok(ourTracing.exporter.exported >= total);
