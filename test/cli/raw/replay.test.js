import { once } from "node:events";
import { request } from "node:http";
import { expect, test } from "vitest";
import { callLines, captureOf, raw, startReplay, T0 } from "../../support/raw-stream.js";

/** What a client receives, and when, up to the end of the response or of the connection. */
async function receive(url, headers) {
  const startedAt = performance.now();
  const [response] = await once(request(url, { method: "POST", headers, agent: false }).end("{}"), "response");
  const result = { status: response.statusCode, headers: response.headers, body: "", complete: true };
  try {
    for await (const text of response.setEncoding("utf8")) {
      result.body += text;
      result.firstMs ??= performance.now() - startedAt;
      result.lastMs = performance.now() - startedAt;
    }
  } catch {
    result.complete = false;
  }
  return result;
}

test("gives the status, headers and bytes, no sooner than they first came", async () => {
  const headers = { "content-type": "text/event-stream", "retry-after": "3" };
  const end = { httpStatus: 429, headers: { ...headers, "content-encoding": "gzip", "content-length": "1" } };
  const { url } = await startReplay(
    captureOf(
      callLines(
        "c",
        [
          [200, "\ufeffé\r\n"],
          [600, "😀"],
        ],
        { end },
      ),
    ),
    "c",
  );
  const result = await receive(`${url}/any/path`);
  expect(result).toMatchObject({ status: 429, headers, body: "\ufeffé\r\n😀", complete: true });
  expect(result.headers).not.toHaveProperty("content-encoding");
  expect(result.firstMs).toBeGreaterThan(190);
  expect(result.lastMs).toBeGreaterThan(590);
});

test("--no-timing leaves out an hour's pause", async () => {
  const { url } = await startReplay(captureOf(callLines("c", ["a", [3_600_000, "b"]])), "c", "--no-timing");
  expect(await receive(url)).toMatchObject({ body: "ab", complete: true });
});

test.each([
  [{ outcome: "error", severed: true }, false],
  [{ outcome: "aborted" }, false],
  [{ outcome: "error" }, true],
])("after %j the response is complete: %s", async (end, complete) => {
  const { url } = await startReplay(captureOf(callLines("c", ["a", "b"], { end: { ...end, durationMs: 300 } })), "c");
  expect(await receive(url)).toMatchObject({ status: 200, body: "ab", complete });
});

test("a call that got no response closes the connection", async () => {
  const { url } = await startReplay(
    captureOf(callLines("c", [], { end: { outcome: "error", httpStatus: undefined } })),
    "c",
  );
  await expect(receive(url)).rejects.toMatchObject({ code: "ECONNRESET" });
});

test("a run's responses come in the order its calls started, then again", async () => {
  const first = callLines("first", ["1"], { runId: "r", end: { httpStatus: 500 } });
  const second = callLines("second", ["2"], { runId: "r" });
  const { url } = await startReplay(captureOf([first[0], ...second, ...first.slice(1)]), "r");
  const results = [await receive(url), await receive(url), await receive(url)];
  expect(results.map(({ status, body }) => `${status} ${body}`)).toEqual(["500 1", "200 2", "500 1"]);
});

test("outlives a client that leaves, logs no query, and stops on SIGTERM in mid-stream", async () => {
  const run = await startReplay(captureOf(callLines("c", ["a", [3_600_000, "b"]])), "c", "--json");
  expect(JSON.parse(run.stdout)).toEqual({ url: run.url, callIds: ["c"] });
  await (await fetch(`${run.url}/v1?key=secret`)).body.cancel();
  const waiting = await fetch(run.url);
  run.child.kill("SIGTERM");
  await expect(waiting.text()).rejects.toThrow();
  expect(await run.exited).toBe(0);
  expect(run.stderr).toBe("GET /v1: replaying c\nGET /: replaying c\n");
});

test("refuses another host name, and names a port that is in use", async () => {
  const path = captureOf(callLines("c", ["private"]));
  const { url } = await startReplay(path, "c");
  expect(await receive(url, { host: "page.example" })).toMatchObject({ status: 403 });
  const { port } = new URL(url);
  expect(await raw(path, "replay", "c", "--port", port)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(port),
  });
});

test.each([
  ["no call_end line", callLines("c", ["a"]).slice(0, -1)],
  ["lacks 1 line", callLines("c", ["a", "b"]).toSpliced(1, 1)],
  ["lacks 2 lines", callLines("c", ["a", "b"]).slice(2)],
  ["lacks 1 line", callLines("c", [[10, null]])],
  ["not captured in full (too_large)", callLines("c", ["a"], { end: { uncaptured: "too_large" } })],
  ["Header name", callLines("c", ["a"], { end: { headers: { "a b": "c" } } })],
  ["no response bodies", [{ ts: T0, event: "assistant_message_end", runId: "c", rawText: "a" }]],
])("refuses a call it could not reproduce: %s", async (reason, lines) => {
  expect(await raw(captureOf(lines), "replay", "c")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(reason),
  });
});
