import { once } from "node:events";
import fs from "node:fs";
import { get } from "node:http";
import { serve } from "@hono/node-server";
import { describe, expect, onTestFinished, test } from "vitest";
import { createCapture } from "../../src/capture/writer.js";
import { rawStreamRoutes } from "../../src/sidecar/raw-stream.js";
import { capturePath, eventually, jsonLines, parseLines, range, storedLines } from "../support/raw-stream.js";
import { startSidecar } from "../support/sidecar.js";
import { smallDisk } from "../support/small-disk.js";

async function start(options) {
  const path = capturePath();
  const capture = createCapture({ path, ...options });
  const shutdown = new AbortController();
  const { fetch: handle } = rawStreamRoutes(capture, shutdown.signal);
  const server = serve({ fetch: handle, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
  await once(server, "listening");
  onTestFinished(async () => {
    shutdown.abort();
    server.close().closeAllConnections();
    await capture.close();
  });
  const url = `http://127.0.0.1:${server.address().port}/`;
  const post = async (body) => {
    const response = await fetch(url, { method: "POST", body });
    return { status: response.status, ...(await response.json()) };
  };
  return { path, capture, shutdown, server, url, post };
}

async function connect(url) {
  const [response] = await once(get(url, { agent: false }), "response");
  onTestFinished(() => response.destroy());
  return response.on("error", () => {});
}

async function follow(url) {
  const response = await connect(url);
  let text = "";
  response.setEncoding("utf8").on("data", (more) => {
    text += more;
  });
  return { response, numbers: () => parseLines(text).map((line) => line.n) };
}

test("with capture off, both methods name the flag", async () => {
  const routes = rawStreamRoutes(undefined, new AbortController().signal);
  for (const method of ["GET", "POST"]) {
    const response = await routes.request("/", { method });
    expect([response.status, (await response.json()).error]).toEqual([409, expect.stringContaining("--raw-stream")]);
  }
});

describe("POST", () => {
  test("has written the good lines, unchanged, by the time it answers, and never quotes a bad one", async () => {
    const { path, post } = await start({ maxBytes: 8000 });
    const good = ['{"id":12345678901234567890,"__proto__":{"a":1}}', '{"text": "é\\n"}'];
    const result = await post(
      `\ufeff${good[0]}\r\n\r\n{secret\n"secret"\n{"secret":"${"x".repeat(8000)}"}\n${good[1]}`,
    );
    expect(fs.readFileSync(path, "utf8")).toBe(`${good.join("\n")}\n`);
    expect(result).toMatchObject({ status: 200, accepted: 2, rejected: [{ line: 3 }, { line: 4 }, { line: 5 }] });
    expect(JSON.stringify(result)).not.toContain("secret");
  });

  test("keeps each of many simultaneous batches together", async () => {
    const { path, post } = await start();
    await Promise.all(range(0, 20).map((batch) => post(jsonLines(range(0, 100).map((n) => ({ batch, n }))))));
    expect(storedLines(path).map((line) => line.n)).toEqual(range(0, 2000).map((n) => n % 100));
  });

  test("acknowledges only what a filling disk took, and works again afterwards", async () => {
    const { url, post } = await start();
    const disk = smallDisk(12);
    expect(await post('{"n":0}\n\n{"n":1}\n{"n":2}\n')).toEqual({
      status: 507,
      error: "line 3 and all after it were not written (disk_full)",
      accepted: 1,
      rejected: [3, 4].map((line) => ({ line, error: "not written (disk_full)" })),
    });
    disk.freeBytes = 1000;
    expect(await post('{"n":1}\n{"n":2}\n')).toEqual({ status: 200, accepted: 2, rejected: [] });
    expect(await (await fetch(url)).text()).toBe('{"n":0}\n{"n":1}\n{"n":2}\n');
  });
});

describe("GET", () => {
  test("filters by call, run and trace through rotated files, including lines still queued", async () => {
    const { capture, url } = await start({ maxBytes: 16_000 });
    for (const n of range(0, 100)) capture.write({ n, callId: `c${n}`, runId: `r${n % 50}`, traceId: `t${n % 20}` });
    const numbers = async (query) => parseLines(await (await fetch(url + query)).text()).map((line) => line.n);
    expect(await numbers("")).toEqual(range(0, 100));
    expect(await numbers("?callId=c1")).toEqual([1]);
    expect(await numbers("?runId=r7")).toEqual([7, 57]);
    expect(await numbers("?runId=r7&traceId=t17")).toEqual([57]);
    expect(await numbers("?callId=")).toEqual([]);
  });

  test.each(["call_id=c1", "callId=a&callId=b", "follow=maybe", "from=middle"])("refuses ?%s", async (query) => {
    const response = await fetch(`${(await start()).url}?${query}`);
    expect([response.status, await response.json()]).toEqual([400, { error: expect.any(String) }]);
  });

  test("follows across rotation, from the start or the end, until shutdown", async () => {
    const { capture, shutdown, url } = await start({ maxBytes: 16_000 });
    for (const n of range(0, 300)) capture.write({ n });
    const all = await follow(`${url}?follow=true`);
    const fresh = await follow(`${url}?follow=true&from=end`);
    for (const n of range(300, 900)) capture.write({ n });
    await eventually(() => expect([all.numbers(), fresh.numbers()]).toEqual([range(0, 900), range(300, 900)]));
    shutdown.abort();
    await eventually(() => expect([all.response.complete, fresh.response.complete]).toEqual([true, true]));
  });

  test("a stalled follower holds little memory, costs the writer nothing, and does not hold up shutdown", async () => {
    const drops = [];
    const { capture, shutdown, server, url } = await start({ maxBytes: 32e6, onDrop: (reason) => drops.push(reason) });
    await connect(`${url}?follow=true`);
    const usedBytes = () => {
      gc();
      return process.memoryUsage().heapUsed + process.memoryUsage().arrayBuffers;
    };
    const before = usedBytes();
    const data = "x".repeat(100_000);
    for (const n of range(0, 1500)) {
      capture.write({ n, data });
      if (n % 20 === 0) await capture.flush();
    }
    await eventually(() => expect(usedBytes() - before).toBeLessThan(10e6));
    expect(drops).toEqual([]);
    shutdown.abort();
    await once(server.close(), "close");
  });

  test("readers are limited, and those that leave make room", async () => {
    const { url } = await start();
    for (const method of ["GET", "HEAD"]) await (await fetch(url, { method })).text();
    const followers = await Promise.all(range(0, 64).map(() => connect(`${url}?follow=1`)));
    expect(followers.every((follower) => follower.statusCode === 200)).toBe(true);
    expect((await fetch(url)).status).toBe(429);
    followers[0].destroy();
    await eventually(async () => expect((await fetch(url)).status).toBe(200));
  });
});

test("a running sidecar guards both routes with the token, and ends its followers on SIGTERM", async () => {
  const sidecar = await startSidecar(["--raw-stream"]);
  for (const method of ["GET", "POST"]) {
    expect((await fetch(`${sidecar.url}/v1/raw-stream`, { method })).status).toBe(401);
  }
  const follower = (await sidecar.request("/v1/raw-stream?follow=true")).body.getReader();
  expect((await sidecar.post("/v1/raw-stream", { n: 1 })).body).toEqual({ accepted: 1, rejected: [] });
  expect(Buffer.from((await follower.read()).value).toString()).toBe('{"n":1}\n');
  expect(await sidecar.stop()).toBe(0);
  expect((await follower.read()).done).toBe(true);
  expect(sidecar.stdout + sidecar.stderr).not.toContain("gave up");
});
