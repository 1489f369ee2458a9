import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { rootsOf, startCollector } from "../support/otlp.js";
import { startPrometheus } from "../support/prometheus.js";
import { startSidecar } from "../support/sidecar.js";

const recorded = (name) => readFileSync(new URL(`../../../shared/openclaw/recorded/${name}`, import.meta.url), "utf8");
const linesOf = (text) => text.trim().split("\n").map(JSON.parse);
const file = recorded("hook-events.jsonl");

let sidecar, spans, exported, answer, metrics, openMetrics, prometheus;

beforeAll(async () => {
  const collector = await startCollector();
  sidecar = await startSidecar(["--log-level", "debug"], { env: collector.env });
  answer = await sidecar.post("/v1/events", file);
  prometheus = await startPrometheus(sidecar.url);
  metrics = await sidecar.metrics();
  openMetrics = await (
    await sidecar.request("/metrics", { headers: { accept: "application/openmetrics-text" } })
  ).text();
  await sidecar.stop();
  spans = collector.spans;
  exported = Buffer.concat(collector.bodies).toString("latin1");
});

const lastValue = (selector) => prometheus.scalar(`sum(last_over_time(${selector}[5m]))`);
const named = (prefix) => spans.filter(({ name }) => name.startsWith(prefix));

test("every recorded event is a dispatch and a span with its own ids", async () => {
  expect(answer).toEqual({ status: 200, body: { accepted: 662, rejected: [] } });
  // The sidecar fires its own gateway_start before the scrape, and gateway_stop after it.
  expect(await lastValue("hookscope_dispatches_total")).toBe(662 + 1);
  expect(named("hook ")).toHaveLength(662 + 2);
  for (const { attributes, traceId, spanId } of named("hook ")) {
    expect(attributes).toMatchObject({ traceId, spanId, callDepth: 0 });
  }
});

test("Prometheus sees 43 model calls, though their ids repeat", async () => {
  const calls = (outcome) => lastValue(`hookscope_model_calls_total{outcome="${outcome}"}`);
  expect([await calls("completed"), await calls("error"), await calls("aborted")]).toEqual([32, 10, 1]);
  expect(await lastValue("gen_ai_client_operation_duration_seconds_count")).toBe(43);
  expect(named("chat ")).toHaveLength(43);
  expect(metrics.sum("hookscope_dropped_total")).toBe(0);
});

test("tokens equal the attempts' sums, with cached input included", async () => {
  const sums = linesOf(file).flatMap(({ hook, event }) => (hook === "llm_output" && event.usage ? [event.usage] : []));
  const total = (...kinds) =>
    sums.reduce((sum, usage) => sum + kinds.reduce((n, kind) => n + (usage[kind] ?? 0), 0), 0);
  const tokens = (type) => lastValue(`gen_ai_client_token_usage_sum{gen_ai_token_type="${type}"}`);
  expect(await tokens("input")).toBe(total("input", "cacheRead", "cacheWrite"));
  expect(await tokens("output")).toBe(total("output"));
});

test("exemplars lead from a request id's hash to an exported trace", async () => {
  const query = "gen_ai_client_operation_duration_seconds_bucket";
  const labels = (await prometheus.api("query_exemplars", { query })).flatMap(({ exemplars }) =>
    exemplars.map((e) => e.labels),
  );
  const hashed = labels.filter((exemplar) => exemplar.upstream_request_id_hash);
  expect(hashed.length).toBeGreaterThan(0);
  for (const { trace_id, upstream_request_id_hash } of hashed) {
    const span = named("chat ").find(({ attributes }) => attributes.upstreamRequestIdHash === upstream_request_id_hash);
    expect(span.traceId).toBe(trace_id);
  }
});

test("promtool finds nothing wrong with the scrape, also after an OpenMetrics one", () => {
  const check = spawnSync("promtool", ["check", "metrics"], { input: metrics.text, encoding: "utf8" });
  expect({ status: check.status, output: check.stdout + check.stderr }).toEqual({ status: 0, output: "" });
});

test("no secret, chat text or session key is in a span, a metric or the log", () => {
  const sessionKeys = new Set(file.match(/agent:main:[\w:-]+/g));
  const forbidden = ["lab-token-not-a-secret", "mock-key", "sk-test-FAKE", "CASE_", "please answer", "from the mock"];
  forbidden.push("not allowed here", "gateway-client", "note.txt", "/home/user", ...sessionKeys);
  for (const text of forbidden) {
    expect(file).toContain(text);
    for (const output of [exported, metrics.text, openMetrics, sidecar.stdout, sidecar.stderr]) {
      expect(output.includes(text), text).toBe(false);
    }
  }
});

test("each turn is one trace under the gateway's trace id, and a subagent nests in its parent", () => {
  const runs = named("invoke_agent");
  const run = (runId) => runs.find(({ attributes }) => attributes["hookscope.run_id"] === runId);
  for (const { traceId } of runs) expect(rootsOf(spans.filter((span) => span.traceId === traceId))).toHaveLength(1);
  expect(run("run-traceparent").traceId).toBe("1".repeat(32));
  const childId = linesOf(file).find(({ hook }) => hook === "subagent_spawned").event.runId;
  expect(run(childId).parentSpanId).toBe(run("run-subagent").spanId);

  const outcomes = ["plain", "failover", "fatal", "abort"].map(
    (step) => run(`run-${step}`).attributes["hookscope.outcome"],
  );
  expect(outcomes).toEqual(["completed", "completed", "error", "aborted"]);
});

test("without conversation access, the same calls and failures are counted", async () => {
  const plain = await startSidecar();
  const { body } = await plain.post("/v1/events", recorded("hook-events.no-conversation-access.jsonl"));
  const counted = await plain.metrics();
  expect(body).toEqual({ accepted: 387, rejected: [] });
  expect(counted.sum("hookscope_model_calls_total")).toBe(43);
  expect(counted.sum("hookscope_model_calls_without_usage_total")).toBe(32);
});
