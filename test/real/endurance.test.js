import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { startCollector } from "../support/otlp.js";
import { atEnd, scratchFolder } from "../support/scratch.js";
import { startSidecar } from "../support/sidecar.js";
import { startUpstream } from "../support/upstream.js";

const events = (count) => Array(count).fill({ hook: "message_sent", event: {} });

/** A sidecar with one gate and one upstream, and `work`, which uses every way in once and checks the answers. */
async function busySidecar(env, args = []) {
  const plugin = join(scratchFolder(), "gate.js");
  writeFileSync(
    plugin,
    'export default { id: "gate", register: (api) => api.on("message_sending", async () => ({ cancel: true })) };',
  );
  const upstream = await startUpstream((response) => response.end('{"choices":[],"usage":{"prompt_tokens":1}}'));
  const sidecar = await startSidecar(["--plugin", plugin, "--upstream", `u=${upstream.url}`, ...args], { env });
  const acknowledged = { events: 0, dispatches: 0 };
  async function work() {
    acknowledged.events += (await sidecar.postEvents(events(200))).body.accepted;
    expect((await sidecar.post("/v1/hooks/message_sending", { event: {} })).body.result).toEqual({ cancel: true });
    acknowledged.dispatches++;
    expect((await sidecar.post("/proxy/u/chat/completions", { model: "m" })).status).toBe(200);
  }
  return { sidecar, work, acknowledged };
}

const loggedSpanLosses = ({ stderr }) =>
  [...stderr.matchAll(/dropped (\d+) \(kind span/g)].reduce((sum, [, count]) => sum + Number(count), 0);
const countOf = (spans, name) => spans.filter((span) => span.name === name).length;

async function timedStop(sidecar) {
  const startedMs = performance.now();
  expect(await sidecar.stop()).toBe(0);
  expect(performance.now() - startedMs).toBeLessThan(8000);
}

test.each(["dead", "silent", "refuse", "busy"])(
  "with the collector %s, all work succeeds and every span is counted as lost",
  async (mode) => {
    const collector = await startCollector();
    if (mode === "dead") collector.close();
    collector.mode = mode;
    const { sidecar, work, acknowledged } = await busySidecar(collector.env);
    for (let round = 0; round < 120; round++) await work();
    expect((await sidecar.request("/readyz")).status).toBe(200);
    await timedStop(sidecar);
    // Each round also has at least a dispatch, and a proxied call with its two hooks.
    expect(loggedSpanLosses(sidecar)).toBeGreaterThanOrEqual(acknowledged.events + 4 * acknowledged.dispatches);
  },
);

test.each([
  ["", false],
  ["warn", true],
])("spans rejected from an accepted batch count as lost, with OTEL_LOG_LEVEL=%s", async (level, logsReason) => {
  const collector = await startCollector();
  collector.rejects = ({ name }) => name === "hook message_sent";
  const sidecar = await startSidecar([], { env: { ...collector.env, OTEL_LOG_LEVEL: level } });
  await sidecar.postEvents([...events(1500), { hook: "session_start" }]);
  await vi.waitFor(
    async () => {
      const counted = await sidecar.metrics();
      expect(counted.sum("hookscope_dropped_total", { kind: "span", reason: "rejected" })).toBe(1500);
      expect(counted.sum("hookscope_spans_exported_total")).toBe(2);
    },
    { timeout: 10_000 },
  );
  await timedStop(sidecar);
  expect(sidecar.stderr.includes("too old")).toBe(logsReason);
});

test.each([
  ["one batch of lines with many handlers", 1, 20],
  ["many batches at once", 24, 0],
])("a working collector gets every span of %s", async (_, batches, handlerCount) => {
  const collector = await startCollector();
  const sidecar = await startSidecar([], { env: collector.env });
  const handlers = Array(handlerCount).fill({ plugin: "p", outcome: "ok", durationMs: 2 });
  const lines = Array(1500).fill({ hook: "message_sent", handlers });
  await Promise.all(Array.from({ length: batches }, () => sidecar.postEvents(lines)));
  await timedStop(sidecar);
  expect(["hook message_sent", "handler p"].map((name) => countOf(collector.spans, name))).toEqual([
    batches * 1500,
    batches * 1500 * handlerCount,
  ]);
});

test("with a flapping collector, each span is exported or counted, and export resumes", async () => {
  const collector = await startCollector();
  const sidecar = await startSidecar([], { env: collector.env });
  for (let round = 0; round < 8; round++) {
    collector.mode = ["refuse", "accept", "busy", "accept"][round % 4];
    await sidecar.postEvents(events(1500));
    await sleep(300);
  }
  const accounted = async () => {
    const counted = await sidecar.metrics();
    return [counted.sum("hookscope_spans_exported_total"), counted.sum("hookscope_dropped_total", { kind: "span" })];
  };
  await vi.waitUntil(async () => (await accounted()).reduce((a, b) => a + b) === 8 * 1500 + 1, {
    timeout: 60_000,
    interval: 200,
  });
  const [exported, dropped] = await accounted();
  expect([exported, exported > 0, dropped > 0]).toEqual([collector.spans.length, true, true]);
});

test("one batch of 100,000 events loses no span to a working collector", async () => {
  const collector = await startCollector();
  const sidecar = await startSidecar([], { env: collector.env });
  await sidecar.postEvents(events(100_000));
  await sidecar.stop();
  expect(countOf(collector.spans, "hook message_sent")).toBe(100_000);
});

test("SIGTERM under load ends within 8 s, with everything acknowledged exported", async () => {
  const collector = await startCollector();
  const { sidecar, work, acknowledged } = await busySidecar(collector.env);
  const clients = Array.from({ length: 8 }, async () => {
    for (let round = 0; round < 500; round++) await work();
  });
  const ended = Promise.allSettled(clients);
  await vi.waitUntil(() => acknowledged.dispatches > 50, { timeout: 60_000 });
  await timedStop(sidecar);
  for (const { reason } of await ended) expect(reason.message).toBe("fetch failed");
  expect(countOf(collector.spans, "hook message_sent")).toBeGreaterThanOrEqual(acknowledged.events);
  expect(countOf(collector.spans, "hook message_sending")).toBeGreaterThanOrEqual(acknowledged.dispatches);
});

test("a stalled scraper, follower and uploader hold up neither work nor a stop", async () => {
  const { sidecar, work } = await busySidecar({}, ["--raw-stream"]);
  const head = "HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer test-token\r\n";
  const requests = [
    `GET /metrics ${head}\r\n`.repeat(200),
    `GET /v1/raw-stream?follow=true ${head}\r\n`,
    `POST /v1/events ${head}content-length: 99\r\n\r\n{`,
  ];
  for (const request of requests) {
    const socket = connect(new URL(sidecar.url).port, "127.0.0.1").on("error", () => {});
    atEnd(() => socket.destroy());
    await once(socket.pause(), "connect");
    socket.write(request);
  }
  for (let round = 0; round < 30; round++) {
    await work();
    expect((await sidecar.post("/v1/raw-stream", { data: "x".repeat(500_000) })).body.accepted).toBe(1);
  }
  await timedStop(sidecar);
});

test("after SIGKILL, a restart on the same port and folder keeps every acknowledged capture line", async () => {
  const path = join(scratchFolder(), "capture.jsonl");
  const home = scratchFolder();
  const acknowledged = [];
  let port = "0";
  for (let life = 0; life < 4; life++) {
    const sidecar = await startSidecar(["--raw-stream-path", path, "--port", port], { home });
    port = new URL(sidecar.url).port;
    const killed = sleep(200 + 40 * life).then(() => sidecar.stop("SIGKILL"));
    for (let line = 0; line < 5000; line++) {
      const id = `${life}-${line}`;
      if (!(await sidecar.post("/v1/raw-stream", { id }).catch(() => undefined))) break;
      acknowledged.push(JSON.stringify({ id }));
    }
    await killed;
  }
  const stored = new Set(readFileSync(path, "utf8").split("\n"));
  expect([acknowledged.length > 0, acknowledged.filter((line) => !stored.has(line))]).toEqual([true, []]);
});

test("hostile bodies are refused under a 128 MB heap, and the sidecar lives", async () => {
  const sidecar = await startSidecar([], { nodeArgs: ["--max-old-space-size=128"] });
  const size = 30 * 1024 * 1024;
  const bodies = [
    "[".repeat(size),
    `{"event":{"a":[${"{},".repeat(size / 3)}{}]}}`,
    `{"event":{"a":[${"0,".repeat(size / 2)}0]}}`,
    "{\n".repeat(size / 2),
  ];
  for (const body of bodies) {
    const answer = await sidecar.post("/v1/events", body);
    expect(answer.status === 413 || answer.body.rejected.length === 1).toBe(true);
    expect((await sidecar.post("/v1/hooks/llm_input", body)).status).toBe(400);
  }
  expect((await sidecar.post("/v1/events", " ".repeat(33 * 1024 * 1024))).status).toBe(413);
  expect((await sidecar.postEvents(events(1))).body.accepted).toBe(1);
});
