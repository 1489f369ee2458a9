import { readFileSync, statSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test, vi } from "vitest";
import { startCollector } from "../support/otlp.js";
import { scratchFolder } from "../support/scratch.js";
import { hookscope, startSidecar } from "../support/sidecar.js";

const folder = scratchFolder();

function pluginFile(id, body) {
  const path = join(folder, `${id}.js`);
  writeFileSync(path, `export default { id: "${id}", register(api) { ${body} } };`);
  return path;
}

test("--help lists the commands and flags", async () => {
  expect((await hookscope(["--help"])).stdout).toMatch(/serve.*demo.*doctor.*raw/s);
  expect((await hookscope(["serve", "--help"])).stdout).toContain("--raw-stream-path <file>");
});

test.concurrent.each([
  [["--prot", "1"], {}, "--prot"],
  [["--config", "absent.yaml"], {}, "absent.yaml"],
  [["--raw-stream-path", "/dev/null/capture.jsonl"], {}, "/dev/null/capture.jsonl"],
  [["--plugin", "absent.js"], {}, "absent.js"],
  [["--state-dir", "/dev/null/state"], { HOOKSCOPE_TOKEN: "" }, "/dev/null/state"],
  [[], { OTEL_EXPORTER_OTLP_ENDPOINT: "127.0.0.1:4318" }, "OTEL_EXPORTER_OTLP_ENDPOINT"],
])("start-up with %j %j stops with one line that names it", async (args, env, named) => {
  const { code, stdout, stderr } = await hookscope(["serve", "--port", "0", ...args], { env });
  expect([code, stdout, stderr.split("\n")]).toEqual([1, "", [expect.stringContaining(named), ""]]);
});

test("a port in use is named", async () => {
  const { port } = new URL((await startSidecar()).url);
  const { code, stderr } = await hookscope(["serve", "--port", port]);
  expect([code, stderr]).toEqual([1, `hookscope: port ${port} on 127.0.0.1 is in use: choose another with --port\n`]);
});

test("a probe without a Host header is answered", async () => {
  const socket = connect(new URL((await startSidecar()).url).port, "127.0.0.1");
  socket.write("GET /healthz HTTP/1.0\r\n\r\n");
  expect(await text(socket)).toMatch(/^HTTP\/1.1 200/);
});

test("a body sent in chunks is read, up to the limit", async () => {
  const { request } = await startSidecar();
  const post = (...chunks) =>
    request("/v1/events", { method: "POST", body: new Blob(chunks).stream(), duplex: "half" });
  expect(await (await post('{"hook":', '"message_sent"}')).json()).toEqual({ accepted: 1, rejected: [] });
  expect((await post(...Array(40).fill(" ".repeat(2 ** 20)))).status).toBe(413);
});

test("the token is generated once, kept private, and never printed", async () => {
  const options = { home: scratchFolder(), env: { HOOKSCOPE_TOKEN: "" } };
  const path = join(options.home, ".hookscope", "token");
  await (await startSidecar([], options)).stop();
  const token = readFileSync(path, "utf8").trim();
  const sidecar = await startSidecar([], options);
  const status = async (headers) => (await sidecar.request("/v1/approvals", { headers })).status;
  expect([await status(), await status({ authorization: `Bearer ${token}` })]).toEqual([401, 200]);
  expect([statSync(path).mode & 0o777, (sidecar.stdout + sidecar.stderr).includes(token)]).toEqual([0o600, false]);
});

test("only traces are exported, under the standard variables, without the command line", async () => {
  const collector = await startCollector();
  const env = {
    ...collector.env,
    OTEL_SERVICE_NAME: "edge",
    OTEL_RESOURCE_ATTRIBUTES: "deployment.environment.name=test",
  };
  const sidecar = await startSidecar(["--upstream", "a=http://127.0.0.1:9/?key=in-the-command-line"], { env });
  expect(await sidecar.stop()).toBe(0);
  expect(collector.spans.map(({ name }) => name)).toEqual(["hook gateway_start", "hook gateway_stop"]);
  expect(collector.spans[0].resource).toMatchObject({ "service.name": "edge", "deployment.environment.name": "test" });
  expect([[...collector.paths], Buffer.concat(collector.bodies).includes("in-the-command-line")]).toEqual([
    ["/v1/traces"],
    false,
  ]);
});

test("a stop finishes the request in progress, then stops plugins and exports open runs", async () => {
  const plugin = pluginFile(
    "slow",
    `api.on("gateway_start", ({ port }) => api.logger.info("started on " + port));
     api.on("gateway_stop", () => api.logger.info("stopped"));
     api.on("message_sending", () => new Promise((resolve) => setTimeout(resolve, 500, { content: "done" }, api.logger.info("called"))));`,
  );
  const collector = await startCollector();
  const sidecar = await startSidecar(["--plugin", plugin], { env: collector.env });
  const answer = sidecar.post("/v1/hooks/message_sending", { event: {}, ctx: { runId: "r" } });
  await vi.waitUntil(() => sidecar.stderr.includes("called"), { timeout: 20_000 });
  expect(await sidecar.stop()).toBe(0);
  expect((await answer).body.result).toEqual({ content: "done" });
  expect(sidecar.stderr).toMatch(new RegExp(`started on ${new URL(sidecar.url).port}.*called.*stopped`, "s"));
  expect(collector.spans.map(({ name }) => name)).toEqual(expect.arrayContaining(["invoke_agent", "handler slow"]));
});

test("doctor shows a running sidecar's plugins, or checks the given ones by itself", async () => {
  const plugin = pluginFile(
    "nosy",
    'api.on("llm_input", () => {}); api.on("message_sent", () => {}, { timeoutMs: 40 });',
  );
  const sidecar = await startSidecar(["--plugin", plugin]);
  const { port } = new URL(sidecar.url);
  const running = await hookscope(["doctor", "--url", sidecar.url]);
  await sidecar.stop();
  const offline = await hookscope(["doctor", "--port", port, "--plugin", plugin]);
  expect(running.stdout).toContain("Not capturing raw streams");
  for (const { code, stdout } of [running, offline]) {
    expect(code).toBe(1);
    expect(stdout).toMatch(
      /REFUSED llm_input.*allowConversationAccess.*nosy: priority 0, timeout 40 ms from the plugin.*1 problem found/s,
    );
  }
  expect([running.stdout.split("\n")[0], offline.stdout.split("\n")[0]]).toEqual([
    expect.stringContaining("is running at"),
    expect.stringContaining("No sidecar answers"),
  ]);
});

test("doctor does not pass a sidecar that is losing spans", async () => {
  const collector = await startCollector();
  const sidecar = await startSidecar([], { env: collector.env });
  const doctor = () => hookscope(["doctor", "--url", sidecar.url]);
  const counted = (name) => vi.waitUntil(async () => (await sidecar.metrics()).sum(name) > 0, { timeout: 20_000 });
  await counted("hookscope_spans_exported_total");
  expect((await doctor()).code).toBe(0);
  collector.mode = "refuse";
  await sidecar.postEvents([{ hook: "message_sent" }]);
  await counted("hookscope_dropped_total");
  const stdout = expect.stringContaining("Lost in the last five minutes (span: export_failed)");
  expect(await doctor()).toMatchObject({ code: 1, stdout });
});

test("doctor does not pass settings that the running sidecar has yet to read", async () => {
  const plugin = pluginFile("stale", 'api.on("llm_input", () => {});');
  const { url } = await startSidecar(["--plugin", plugin]);
  const config = join(folder, "fixed.yaml");
  writeFileSync(config, "plugins: { entries: { stale: { hooks: { allowConversationAccess: true } } } }");
  const { code, stdout } = await hookscope(["doctor", "--url", url, "--plugin", plugin, "--config", config]);
  expect([code, stdout]).toEqual([1, expect.stringMatching(/only at start-up\n {2}stale: REFUSED llm_input/)]);
});
