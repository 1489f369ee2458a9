import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { startCollector } from "../support/otlp.js";
import { scratchFolder } from "../support/scratch.js";
import { startSidecar, TOKEN } from "../support/sidecar.js";

const PLUGIN = `export default { id: "remote", register(api) {
  api.on("before_tool_call", ({ params }) => {
    if (params.crash) throw new Error("backend is down");
    return { block: params.forbidden };
  });
  api.on("before_message_write", ({ message }) => ({ message: { ...message, seen: true } }));
  api.on("message_sending", async (event, ctx) => {
    const body = JSON.stringify({ event, ctx });
    const headers = { authorization: "Bearer ${TOKEN}" };
    const nested = await (await fetch(event.to + "/v1/hooks/message_sending", { method: "POST", body, headers })).json();
    return { content: nested.result?.content ?? "refused at " + nested.callDepth };
  });
} };`;

let sidecar, collector;

beforeAll(async () => {
  const path = join(scratchFolder(), "remote.js");
  writeFileSync(path, PLUGIN);
  collector = await startCollector();
  sidecar = await startSidecar(["--plugin", path], { env: collector.env });
});

const toolCall = (params, headers) =>
  sidecar.post("/v1/hooks/before_tool_call", { event: { toolName: "exec", params } }, headers);

test("a dispatch answers with its result and ids, in the caller's trace", async () => {
  const traceId = "e".repeat(32);
  expect(await toolCall({ forbidden: true }, { traceparent: `00-${traceId}-${"f".repeat(16)}-01` })).toEqual({
    status: 200,
    body: { result: { block: true }, traceId, spanId: expect.stringMatching(/^[0-9a-f]{16}$/), callDepth: 0 },
  });
});

test("a synchronous hook works too, and no opinion is null", async () => {
  const event = { message: { role: "user" } };
  expect((await sidecar.post("/v1/hooks/before_message_write", { event })).body.result).toEqual({
    message: { role: "user", seen: true },
  });
  expect((await sidecar.post("/v1/hooks/session_start", { event })).body.result).toBeNull();
});

test("a gate that fails is an error that names its plugin, never a pass", async () => {
  const { status, body } = await toolCall({ crash: true });
  expect([status, body.error]).toEqual([500, "[hooks] before_tool_call handler from remote failed: backend is down"]);
});

test.each([
  ["before_tool_cal", { event: {} }, 404, 'unknown hook "before_tool_cal"'],
  ["before_tool_call", { event: { tool: "exec" } }, 400, "event.toolName"],
  ["session_start", { sessionId: "s" }, 400, "event: expected an object"],
  ["session_start", "{", 400, "not valid JSON"],
])("a bad request to %s is refused with its cause", async (hook, body, status, cause) => {
  expect(await sidecar.post(`/v1/hooks/${hook}`, body)).toEqual({
    status,
    body: { error: expect.stringContaining(cause) },
  });
});

test("depth carries across HTTP: a handler that calls back stops at the limit, in one chain of spans", async () => {
  const { body } = await sidecar.post("/v1/hooks/message_sending", {
    event: { to: sidecar.url, content: "" },
    ctx: { runId: "r" },
  });
  expect(body.result).toEqual({ content: "refused at 33" });
  await sidecar.stop();
  const chain = collector.spans
    .filter(({ name }) => name === "hook message_sending")
    .sort((a, b) => a.attributes.callDepth - b.attributes.callDepth);
  expect(chain).toHaveLength(34);
  expect(chain.slice(1).map(({ parentSpanId }) => parentSpanId)).toEqual(
    chain.slice(0, -1).map(({ spanId }) => spanId),
  );
});
