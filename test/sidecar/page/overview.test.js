import { createHash } from "node:crypto";
import { Hono } from "hono";
import { describe, expect, test } from "vitest";
import { createSidecar } from "../../../src/sidecar/index.js";
import { hook, livePage, modelCall, runLines } from "../../support/page.js";

describe("search", async () => {
  const hash = createHash("sha256").update("req_AbC123").digest("hex").slice(0, 12);
  const page = livePage();
  await page.post([
    ...runLines("wanted-run", [
      hook("before_prompt_build", [["Recall", 5]]),
      modelCall(9, { upstreamRequestIdHash: `sha256:${hash}` }),
    ]),
    ...runLines("announce:agent:main:alice", [modelCall(9, { model: "small" })]),
  ]);
  page.runtime.telemetry.flush();
  const { traceId } = await page.find("wanted-run");
  const found = async (q) => (await page.overview({ q })).traces.map((trace) => trace.traceId);

  test.each([
    ["a trace id", traceId],
    ["the start of one, in capitals", traceId.slice(0, 8).toUpperCase()],
    ["a traceparent", `00-${traceId}-${"1".repeat(16)}-01`],
    ["a run id", "wanted-run"],
    ["a provider's request id", "req_AbC123"],
    ["one as copied from JSON", ' "req_AbC123",\n'],
    ["its hash", `sha256:${hash}`],
    ["its hash without the prefix", hash],
    ["a plugin's name", "recall"],
  ])("finds a run by %s", async (_, q) => {
    expect(await found(q)).toEqual([traceId]);
  });

  test("finds a run whose id is exported only as a hash", async () => {
    expect(await found("announce:agent:main:alice")).toHaveLength(1);
    expect(await found("alice")).toEqual([]);
  });

  test("finds nothing for another request id, and refuses an endless query", async () => {
    expect(await found("req_abc123")).toEqual([]);
    const response = await page.app.request(`/page/overview?q=${"a".repeat(513)}`);
    expect([response.status, await response.json()]).toEqual([400, { error: "q is longer than 512 characters" }]);
  });
});

test("runs are listed newest first, or only the problems, or longest first", async () => {
  const page = livePage();
  const at = Date.now() - 60_000;
  await page.post([
    ...runLines("long", [modelCall(9000)], { at }),
    ...runLines("slow", [hook("before_prompt_build", [["recall", 300]])], { at: at + 1 }),
    ...runLines("short", [modelCall(500)], { at: at + 2 }),
  ]);
  const durations = async (view) => (await page.overview({ view })).traces.map(({ durationMs }) => durationMs);
  expect(await durations("recent")).toEqual([500, 300, 9000]);
  expect(await durations("problems")).toEqual([300]);
  expect(await durations("longest")).toEqual([9000, 500, 300]);
});

test("the plugin table counts calls too quick for a span, and links the slowest of the latest hour", async () => {
  const page = livePage();
  const gate = (...handlers) => hook("before_agent_run", handlers);
  await page.post([
    ...runLines("old", [gate(["guard", 9000, "timeout"])], { at: Date.now() - 7_200_000 }),
    ...runLines("quick", [gate(["guard", 0], ["recall", 100])]),
    ...runLines("worst", [gate(["recall", 500], ["guard", 30, "blocked"])]),
  ]);
  const { traceId } = await page.find("worst");
  expect((await page.overview()).plugins).toMatchObject([
    { plugin: "recall", calls: 2, meanMs: 300, blocks: 0, failures: 0, slowest: { traceId, durationMs: 500 } },
    { plugin: "guard", calls: 3, meanMs: 3010, blocks: 1, failures: 1, slowest: { traceId, durationMs: 30 } },
  ]);
});

test("each model keeps its own latest calls, however busy another is", async () => {
  const page = livePage();
  const rare = modelCall(700, { model: "rare", usage: { input: 50 }, contextTokenBudget: 200 });
  const busy = Array.from({ length: 100 }, (_, index) => modelCall(index + 1));
  await page.post(runLines("run-1", [rare, ...busy, modelCall(3, { outcome: "error", httpStatus: 529 })]));
  page.runtime.telemetry.flush();
  const [large, other] = (await page.overview()).models;
  expect(other).toMatchObject({ model: "rare", calls: [{ durationMs: 700, contextRatio: 0.25 }] });
  expect(large.calls).toHaveLength(40);
  expect(large.calls.slice(-2)).toMatchObject([{ durationMs: 100 }, { durationMs: 3, error: "529" }]);
});

test("a call that has a span in the proxy's trace and in the gateway's is plotted once", async () => {
  const page = livePage();
  const call = { model: "m", usage: { input: 50, output: 5 } };
  await page.runtime.dispatch("model_call_ended", { ...call, callId: "w", via: "proxy", durationMs: 9 }, {});
  await page.post([{ hook: "model_call_ended", event: { ...call, runId: "run-1", durationMs: 9 } }]);
  page.runtime.telemetry.flush();
  expect((await page.overview()).models.flatMap(({ calls }) => calls)).toHaveLength(1);
});

test("the sidecar's own start leaves the page empty", async () => {
  const { runtime, overview } = livePage();
  await runtime.dispatch("gateway_start", { port: 1 }, {});
  expect(await overview()).toMatchObject({ keptTraces: 0, traces: [], synthetic: false });
});

test("idle hooks outside runs are listed until a run arrives, and can be searched for afterwards", async () => {
  const page = livePage();
  const titles = async (query) => (await page.overview(query)).traces.map(({ title }) => title);
  await page.post([{ hook: "cron_changed" }]);
  expect(await titles()).toEqual(["cron_changed"]);
  await page.post(runLines("run-1", [hook("before_prompt_build")]));
  expect(await page.overview()).toMatchObject({ hiddenHooks: 1, traces: [{ title: "main" }] });
  expect(await titles({ q: "cron" })).toEqual(["cron_changed"]);
});

test("no prompt, parameter, reason, error text or session key reaches the page", async () => {
  const register = (api) => {
    api.on("before_tool_call", () => ({ block: true, blockReason: "SECRET" }));
    api.on("before_prompt_build", () => Promise.reject(new Error("SECRET")));
  };
  const page = livePage({ plugins: [{ id: "guard", register }] });
  const ctx = { runId: "run-1", sessionKey: "agent:main:SECRET", senderId: "SECRET" };
  await page.runtime.dispatch("before_prompt_build", { prompt: "SECRET", messages: [] }, ctx);
  await page.runtime.dispatch("before_tool_call", { toolName: "exec", params: { command: "SECRET" } }, ctx);
  page.runtime.signal("run_end", {}, ctx);
  const trace = await page.find("run-1");
  expect(trace.findings).toHaveLength(2);
  expect(JSON.stringify([trace, await page.overview()])).not.toContain("SECRET");
});

test("a trace that has not changed is not sent again, and an unknown one is a 404", async () => {
  const page = livePage();
  await page.post(runLines("run-1", [hook("before_prompt_build")]));
  const { traceId, version } = await page.find();
  const status = async (path) => (await page.app.request(`/page/traces/${path}`)).status;
  expect(await status(`${traceId}?have=${version}`)).toBe(204);
  await page.post([{ hook: "message_sent", ctx: { runId: "run-1" } }]);
  expect(await status(`${traceId}?have=${version}`)).toBe(200);
  expect(await status("f".repeat(32))).toBe(404);
});

test.each(["/", "/ops/hookscope"])("mounted at %s, the page finds its files and allows no others", async (mount) => {
  const gateway = new Hono().route(mount, livePage().app);
  const address = new URL(mount, "http://localhost");
  const response = await gateway.request(address);
  expect(response.headers.get("content-security-policy")).toMatch(/^default-src 'none'; script-src 'self';/);
  const files = [...(await response.text()).matchAll(/(?:src|href)="([^#"]+)"/g)].map(
    ([, path]) => new URL(path, address),
  );
  expect(files.length).toBeGreaterThan(2);
  for (const file of files) {
    expect(file.origin).toBe(address.origin);
    expect((await gateway.request(file)).status).toBe(200);
  }
  expect((await gateway.request(new URL("..%2Findex.js", files[0]))).status).toBe(404);
});

test("off loopback, the page and its data need the token", async () => {
  const app = createSidecar({ runtime: livePage().runtime, loopback: false, token: "t" });
  for (const path of ["/", "/page/overview", "/page/main.js"]) {
    expect((await app.request(path)).status).toBe(401);
    expect((await app.request(path, { headers: { authorization: `Basic ${btoa(":t")}` } })).status).toBe(200);
  }
});
