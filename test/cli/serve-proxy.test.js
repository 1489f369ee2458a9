import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import OpenAI from "openai";
import { expect, it, vi } from "vitest";
import { startCollector } from "../support/otlp.js";
import { replies, SSE_HEADERS, TEXT } from "../support/replies.js";
import { scratchFolder } from "../support/scratch.js";
import { startSidecar } from "../support/sidecar.js";
import { answering, startUpstream } from "../support/upstream.js";

const { events } = replies.chatStream;
const request = { model: "tuned", stream: true, messages: [{ role: "user", content: "SECRET" }] };
const clientOf = ({ url }) =>
  new OpenAI({ apiKey: "SECRET", baseURL: `${url}/proxy/eu`, maxRetries: 0 }).chat.completions;

it("turns an SDK's call into metrics, one trace and a capture, as the config file says", async () => {
  const upstream = await startUpstream(answering(events, { headers: { ...SSE_HEADERS, "x-request-id": "req_1" } }));
  const collector = await startCollector();
  const [config, raw] = ["config.yaml", "raw.jsonl"].map((name) => join(scratchFolder(), name));
  writeFileSync(
    config,
    `upstreams: { eu: { url: "${upstream.url}/v1", provider: openai } }
prices: { openai/tuned: { usdPerMillionTokens: { input: 10000, output: 50000 }, contextWindowTokens: 400 } }`,
  );
  const sidecar = await startSidecar(["--config", config, "--raw-stream", "--raw-stream-path", raw], {
    env: collector.env,
  });

  const { data, response } = await clientOf(sidecar).create(request).withResponse();
  let text = "";
  for await (const chunk of data) text += chunk.choices[0]?.delta.content ?? "";
  expect(text).toBe(TEXT);

  const metrics = await sidecar.metrics();
  const sum = (name) => metrics.sum(name, { gen_ai_provider_name: "openai", gen_ai_request_model: "tuned" });
  expect(sum("hookscope_model_cost_usd_total")).toBe(2);
  expect(sum("hookscope_model_context_used_ratio_sum")).toBe(0.25);
  expect(sum("gen_ai_client_operation_time_to_first_chunk_seconds_count")).toBe(1);

  expect(await sidecar.stop()).toBe(0);
  const traceId = response.headers.get("x-hookscope-trace-id");
  const spans = collector.spans.filter((span) => span.traceId === traceId);
  expect(spans.map(({ name }) => name).sort()).toEqual([
    "chat tuned",
    "hook model_call_ended",
    "hook model_call_started",
  ]);
  const captured = readFileSync(raw, "utf8");
  const lines = captured.trim().split("\n").map(JSON.parse);
  expect(lines.map((line) => line.data ?? "").join("")).toBe(events.join(""));
  expect(lines.at(-1)).toMatchObject({
    traceId,
    callId: response.headers.get("x-hookscope-call-id"),
    requestId: "req_1",
  });
  expect([metrics.text, captured, Buffer.concat(collector.bodies), sidecar.stderr].join()).not.toContain("SECRET");
});

it("counts a client's abort apart from errors, and what is unknown as missing", async () => {
  const answers = [
    answering(events[0], { end: false }),
    answering("{}", { status: 429 }),
    answering(events.toSpliced(-2, 1)),
  ];
  const upstream = await startUpstream((response) => answers.shift()(response));
  const sidecar = await startSidecar(["--upstream", `eu=${upstream.url}`]);
  for await (const _ of await clientOf(sidecar).create(request)) break;
  await expect(clientOf(sidecar).create(request)).rejects.toMatchObject({ status: 429 });
  for await (const _ of await clientOf(sidecar).create(request));

  await vi.waitFor(async () => {
    const { sum, select } = await sidecar.metrics();
    for (const outcome of ["aborted", "error", "completed"])
      expect(sum("hookscope_model_calls_total", { outcome })).toBe(1);
    expect(sum("gen_ai_client_operation_duration_seconds_count", { error_type: "429" })).toBe(1);
    expect([sum("hookscope_model_calls_without_usage_total"), select("gen_ai_client_token_usage_count")]).toEqual([
      1,
      [],
    ]);
  }, 30_000);
});
