import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { beforeAll, describe, expect, test } from "vitest";
import { gatewayReport } from "../../src/cli/doctor/gateway.js";
import { TESTED_VERSIONS } from "../../src/openclaw/status.js";
import {
  DENIAL_MS,
  PRICES_PER_MILLION,
  SIDECAR_TOKEN,
  sessionKey,
  TROUBLEMAKERS,
  until,
} from "../support/openclaw/gateway.js";
import * as scene from "../support/openclaw/scene.js";
import { rootsOf, startCollector } from "../support/otlp.js";
import { atEnd } from "../support/scratch.js";
import { startSidecar } from "../support/sidecar.js";

const CHATS = "plain slow tool blocked vault asked crash stuck retry failover fatal refused claimed".split(" ");
const CALLER = { traceId: "1".repeat(32), spanId: "2".repeat(16) };
const RPC_CALLER = { traceId: "3".repeat(32), spanId: "4".repeat(16) };
const frameOf = ({ traceId, spanId }) => ({ traceparent: `00-${traceId}-${spanId}-01` });

/** Stands between plugin and sidecar, and keeps all that passes. */
async function startWireTap(sidecar) {
  const tap = { passed: "" };
  const server = createServer(async (request, response) => {
    const body = await text(request);
    tap.passed += JSON.stringify(request.headers) + body;
    const answer = await sidecar.post(request.url, body);
    response.writeHead(answer.status).end(JSON.stringify(answer.body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  atEnd(() => server.close().closeAllConnections());
  return Object.assign(tap, { url: `http://127.0.0.1:${server.address().port}` });
}

async function chatThrough(gateway, names) {
  const replies = {};
  for (const name of names) replies[name] = await gateway.chat(name);
  return replies;
}

let replies;

describe("a real gateway with a slow, a blocking and a crashing plugin", () => {
  let calls, spans, metrics, tap, running, stopped, exitCode, output;

  beforeAll(async () => {
    const [provider, collector] = [await scene.provider(), await startCollector()];
    const sidecar = await startSidecar([], { env: collector.env });
    tap = await startWireTap(sidecar);
    const token = { source: "env", provider: "default", id: "SIDECAR_TOKEN" };
    const plugins = { ...TROUBLEMAKERS, hookscope: { path: scene.PLUGIN, config: { url: tap.url, token } } };
    const gateway = await (await scene.configuredGateway({ providerUrl: provider.url, plugins })).start();
    await scene.attached(sidecar);
    const served = (play) => until(`the ${play} call`, () => provider.calls.some((call) => call.play === play));
    const dispatched = (hook) =>
      until(hook, async () => (await sidecar.metrics()).sum("hookscope_dispatches_total", { hook }));

    replies = await chatThrough(gateway, CHATS);
    await gateway.chat("traced", { frame: frameOf(CALLER) });

    const request = { sessionKey: sessionKey("rpc"), message: "play:rpc", idempotencyKey: "run-rpc" };
    await gateway.rpc("agent", request, frameOf(RPC_CALLER));
    await gateway.rpc("agent.wait", { runId: "run-rpc", timeoutMs: 60_000 });

    const aborted = gateway.chat("abort");
    await served("abort");
    await gateway.rpc("chat.abort", { sessionKey: sessionKey("abort"), runId: "run-abort" });
    await aborted;

    await gateway.chat("subagent");
    await dispatched("subagent_ended");

    await gateway.rpc("sessions.compact", { key: sessionKey("tool") });

    const job = await gateway.rpc("cron.add", {
      ...{ name: "canary-job-name", sessionTarget: "isolated", wakeMode: "now", delivery: { mode: "none" } },
      schedule: { kind: "every", everyMs: 3_600_000 },
      payload: { kind: "agentTurn", message: "play:cron canary-chat-text" },
    });
    await gateway.rpc("cron.run", { id: job.id, mode: "force" });
    await until("the cron run", async () => (await sidecar.metrics()).sum("hookscope_runs_total", { trigger: "cron" }));

    for (const pluginId of ["hookscope", "crasher"]) {
      await gateway.reload(pluginId);
      await gateway.chat(`crash-after-${pluginId}`);
    }

    running = await scene.statusOf(sidecar);
    // No wait: the last turn's end is still in the plugin, and has to be flushed.
    exitCode = await gateway.stop();
    [stopped, metrics] = [await scene.statusOf(sidecar), await sidecar.metrics()];
    await sidecar.stop();
    [calls, spans, output] = [provider.calls, collector.spans, gateway.output];
  });

  const runs = () => spans.filter(({ name }) => name.startsWith("invoke_agent"));
  const runOf = (name) => runs().find(({ attributes }) => attributes["hookscope.run_id"] === `run-${name}`);
  const traceOf = (name) => spans.filter(({ traceId }) => traceId === runOf(name).traceId);
  const parentOf = (span) => spans.find(({ spanId }) => spanId === span.parentSpanId);
  const named = (name, spanName) => traceOf(name).filter((span) => span.name === spanName);
  const lengthMs = ({ startAt, endAt }) => endAt - startAt;
  const outcome = ({ attributes }) => attributes["hookscope.outcome"];
  const handled = (labels) => metrics.sum("hookscope_handler_duration_seconds_count", labels);

  test("names the plugin and hook that slowed a turn, as a span within it", () => {
    const slow = named("slow", "handler sloth").filter((span) => lengthMs(span) > 350);
    expect(slow.map((span) => parentOf(span).name).sort()).toEqual([
      "hook before_prompt_build",
      "hook message_sending",
    ]);
    for (const span of slow) {
      expect(parentOf(parentOf(span))).toBe(runOf("slow"));
      expect(span.endAt).toBeLessThanOrEqual(runOf("slow").endAt + 2);
    }
    const seconds = (plugin) =>
      metrics.sum("hookscope_handler_duration_seconds_sum", { plugin, hook: "before_prompt_build" });
    expect(seconds("sloth")).toBeGreaterThan(1.19);
    expect(handled({ plugin: "sloth", hook: "gateway_start" })).toBe(1);
  });

  test.each([
    ["blocked", "bouncer", "blocked", 2],
    ["vault", "bouncer", "blocked", 2],
    ["stuck", "sloth", "timeout", 1],
    ["crash", "crasher", "error", 3],
    ["crash-after-hookscope", "crasher", "error", 3],
    ["crash-after-crasher", "crasher", "error", 3],
  ])("names the plugin that stopped the tool call in turn %s", (turn, plugin, how, timesInAll) => {
    const handlers = named(turn, `handler ${plugin}`).filter((span) => outcome(span) === how);
    expect(handlers.map((span) => parentOf(span).name)).toEqual(["hook before_tool_call"]);
    expect(named(turn, "execute_tool read").map(({ attributes }) => attributes)).toMatchObject([
      { "hookscope.outcome": "blocked", "hookscope.plugin": plugin },
    ]);
    expect(handled({ hook: "before_tool_call", plugin, outcome: how })).toBe(timesInAll);
  });

  test("names the plugin whose request for approval held up a tool call and was denied", () => {
    const [approval] = named("asked", "approval bouncer");
    expect(lengthMs(approval)).toBeGreaterThanOrEqual(DENIAL_MS);
    expect(named("asked", "execute_tool read").map(({ attributes }) => attributes)).toMatchObject([
      { "hookscope.outcome": "blocked", "hookscope.plugin": "bouncer" },
    ]);
    expect(metrics.sum("hookscope_approvals_total", { plugin: "bouncer", resolution: "deny" })).toBe(1);
  });

  test("times a tool that ran, and never lists itself as a handler", () => {
    expect(named("tool", "execute_tool read").map(outcome)).toEqual(["completed"]);
    expect(handled({ plugin: "bouncer", hook: "tool_result_persist", outcome: "modified" })).toBeGreaterThan(0);
    expect(handled({ plugin: "hookscope" })).toBe(0);
  });

  test("counts the model calls, tokens and cost that the provider served", () => {
    scene.expectCounted(metrics, calls);
    expect(new Set(calls.map((call) => call.outcome)).size).toBe(3);
    const [input, cached, written] = ["input", "cached", "output"].map((field) => scene.total(calls, field));
    const price = PRICES_PER_MILLION;
    const cost = ((input - cached) * price.input + cached * price.cacheRead + written * price.output) / 1e6;
    expect(metrics.sum("hookscope_model_cost_usd_total")).toBeCloseTo(cost, 9);
    const completed = calls.filter((call) => call.outcome === "completed").length;
    expect(metrics.sum("gen_ai_client_operation_time_to_first_chunk_seconds_count")).toBe(completed);
    expect(metrics.sum("hookscope_model_context_used_ratio_count")).toBe(completed);
    expect(metrics.sum("hookscope_dropped_total")).toBe(0);
    expect(metrics.sum("hookscope_event_lines_total", { result: "rejected" })).toBe(0);
  });

  test("keeps retries and failovers within their turn", () => {
    const callsOf = (name) =>
      traceOf(name)
        .filter((span) => span.name.startsWith("chat "))
        .sort((a, b) => a.startAt - b.startAt)
        .map((span) => `${span.name} ${outcome(span)}`);
    expect(callsOf("retry")).toEqual(["chat primary error", "chat primary completed"]);
    expect(callsOf("failover")).toEqual(["chat primary error", "chat primary error", "chat backup completed"]);
    expect(named("failover", "failover")).toHaveLength(1);
    expect(metrics.sum("hookscope_model_failovers_total", { reason: "server_error" })).toBe(1);
  });

  test("gives each run its true outcome, although OpenClaw calls a turn whose every model failed a success", () => {
    const expected = { plain: "completed", failover: "completed", rpc: "completed", fatal: "error", abort: "aborted" };
    for (const [name, how] of Object.entries({ ...expected, refused: "blocked" })) {
      expect(outcome(runOf(name)), name).toBe(how);
    }
    const counted = (how) => metrics.sum("hookscope_runs_total", { outcome: how });
    expect(["error", "aborted", "blocked", "incomplete"].map(counted)).toEqual([1, 1, 1, 0]);
    expect(runs().filter((span) => outcome(span) === "claimed")).toHaveLength(1);
    for (const trigger of ["cron", "compaction"]) {
      const found = runs().filter(({ attributes }) => attributes["hookscope.trigger"] === trigger);
      expect(found.map(outcome), trigger).toEqual(["completed"]);
    }
    expect(metrics.sum("hookscope_in_flight")).toBe(0);
  });

  test("makes each turn one trace with one root, from its message to its reply", () => {
    const turns = [...CHATS.filter((name) => name !== "claimed"), "abort", "subagent"];
    for (const name of turns) {
      expect(rootsOf(traceOf(name)), name).toEqual([runOf(name)]);
      expect(runOf(name).parentSpanId).toBeUndefined();
      expect(named(name, "hook message_received"), name).toHaveLength(1);
    }
    expect(named("rpc", "hook session_start")).toHaveLength(1);
    const ofRuns = spans.filter(({ attributes }) => attributes["hookscope.run_id"] === "run-failover");
    expect(new Set(ofRuns.map(({ traceId }) => traceId)).size).toBe(1);
    const orphans = rootsOf(spans).filter(({ parentSpanId }) => parentSpanId);
    expect(new Set(orphans.map(({ parentSpanId }) => parentSpanId))).toEqual(
      new Set([CALLER.spanId, RPC_CALLER.spanId]),
    );
  });

  test("nests a subagent's run in its parent's, and a run under the client's traceparent", () => {
    const nested = traceOf("subagent").filter((span) => runs().includes(span) && span !== runOf("subagent"));
    expect(nested.length).toBeGreaterThan(0);
    for (const span of nested) expect([parentOf(span), outcome(span)]).toEqual([runOf("subagent"), "completed"]);
    expect(runOf("traced")).toMatchObject({ traceId: CALLER.traceId, parentSpanId: CALLER.spanId });
    expect(runOf("rpc")).toMatchObject({ traceId: RPC_CALLER.traceId, parentSpanId: RPC_CALLER.spanId });
  });

  test("sends no token, key, chat text, file, reason, error text or session key", () => {
    expect(replies.blocked.text).toContain("canary-block-reason");
    expect(tap.passed).toContain("run-blocked");
    expect(tap.passed).not.toMatch(/canary|play:|\.txt|agent:main/);
  });

  test("presents the token that a SecretRef names", () => {
    expect(tap.passed).toContain(`"authorization":"Bearer ${SIDECAR_TOKEN}"`);
  });

  test("tells doctor that it is attached, as one source through reloads, and then that it has stopped", () => {
    expect(running.sources).toMatchObject([{ version: TESTED_VERSIONS[0], handlersVisible: true, missing: [] }]);
    expect(gatewayReport(running, running.sources[0].lastContactAt).problems).toBe(0);
    expect(gatewayReport(stopped, Date.now()).lines[0]).toContain("has shut down");
    expect(exitCode).toBe(0);
    expect(output).not.toMatch(/hookscope: (?!reporting to)|blocked because non-bundled/);
  });
});

test("turns give the same replies without the plugin", async () => {
  const provider = await scene.provider();
  const gateway = await (await scene.configuredGateway({ providerUrl: provider.url, plugins: TROUBLEMAKERS })).start();
  expect(await chatThrough(gateway, CHATS)).toEqual(replies);
  await gateway.stop();
});

test("turns give the same replies with the sidecar killed mid-run, and what was buffered arrives once", async () => {
  const provider = await scene.provider();
  const first = await startSidecar();
  const plugins = { ...TROUBLEMAKERS, hookscope: { path: scene.PLUGIN, config: { url: first.url } } };
  const gateway = await (await scene.configuredGateway({ providerUrl: provider.url, plugins })).start();
  await scene.attached(first);
  expect(await gateway.chat("plain")).toEqual(replies.plain);
  await scene.runsEnded(first, 1);

  const dispatches = async () =>
    (await first.metrics()).sum("hookscope_dispatches_total", { hook: "message_received" });
  const slow = gateway.chat("slow");
  await until("the turn to begin", async () => (await dispatches()) === 2);
  await first.stop("SIGKILL");
  expect(await slow).toEqual(replies.slow);
  const later = ["tool", "blocked", "crash", "fatal"];
  for (const name of later) expect(await gateway.chat(name), name).toEqual(replies[name]);
  await gateway.reload("hookscope");

  const second = await startSidecar(["--port", new URL(first.url).port]);
  await scene.runsEnded(second, 1 + later.length);
  await gateway.stop();
  const metrics = await second.metrics();
  scene.expectCounted(metrics, provider.calls.slice(1));
  expect(metrics.sum("hookscope_runs_total")).toBe(1 + later.length);
  expect(metrics.sum("hookscope_handler_duration_seconds_count", { plugin: "crasher", outcome: "error" })).toBe(1);
  expect(metrics.sum("hookscope_dropped_total")).toBe(0);
  expect(gateway.output).toContain("buffering and retrying");
});
