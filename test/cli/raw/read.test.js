import { createHash } from "node:crypto";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { createCapture } from "../../../src/capture/writer.js";
import {
  callLines,
  captureOf,
  capturePath,
  eventually,
  jsonLines,
  parseLines,
  range,
  raw,
  startRaw,
  T0,
} from "../../support/raw-stream.js";
import { chatChunk, sse } from "../../support/replies.js";

const hashOf = (id) => `sha256:${createHash("sha256").update(id).digest("hex").slice(0, 12)}`;
const json = async (...args) => parseLines((await raw(...args, "--json")).stdout);

const weather = callLines(
  "call-weather",
  [
    [200, chatChunk({ reasoning_content: "Needs a tool." })],
    [210, chatChunk({ content: "Let me " }).slice(0, 30)],
    [220, chatChunk({ content: "Let me " }).slice(30)],
    [2720, chatChunk({ content: "check." })],
    [2730, chatChunk({ tool_calls: [{ index: 0, id: "t1", function: { name: "weather", arguments: '{"city":' } }] })],
    [
      2740,
      `${chatChunk({ tool_calls: [{ index: 0, function: { arguments: '"Oslo"}' } }] }, "tool_calls")}data: [DONE]\n\n`,
    ],
  ],
  { runId: "run-1", end: { usage: { input: 12, output: 7 }, requestId: "req_ok", requestIdHash: hashOf("req_ok") } },
);
const limited = callLines("call-limited", ['{"error":{"code":"rate_limit_exceeded","message":"Slow down."}}'], {
  runId: "run-1",
  end: {
    outcome: "error",
    httpStatus: 429,
    errorType: "429",
    requestId: "req_429",
    requestIdHash: hashOf("req_429"),
    headers: { "apim-request-id": "azure-side-id" },
  },
});
const unfinished = callLines("call-unfinished", [chatChunk({ content: "It mentions req_429" })]).slice(0, -1);
const interleaved = [...weather.slice(0, 3), ...unfinished, ...limited, ...weather.slice(3)];

describe("list", () => {
  test("prints a table of interleaved calls as they ended, unfinished ones last", async () => {
    expect(await raw(captureOf(interleaved), "list")).toEqual({
      code: 0,
      stderr: "",
      stdout: `\
STARTED                   CALL             PROVIDER  MODEL   HTTP  TIME    CHUNKS  IN  OUT  OUTCOME
2026-01-01T00:00:00.000Z  call-limited     openai    gpt-4o  429   15 ms   1       -   -    error
2026-01-01T00:00:00.000Z  call-weather     openai    gpt-4o  200   2.75 s  6       12  7    completed
2026-01-01T00:00:00.000Z  call-unfinished  openai    gpt-4o  -     -       1       -   -    incomplete
`,
    });
  });

  test.each([
    [["--failed"], ["call-limited", "call-unfinished"]],
    [
      ["--run", "run-1"],
      ["call-limited", "call-weather"],
    ],
    [["--trace", "trace-of-call-weather"], ["call-weather"]],
  ])("filters with %j", async (flags, callIds) => {
    expect((await json(captureOf(interleaved), "list", ...flags)).map((call) => call.callId)).toEqual(callIds);
  });

  test("reports bad, foreign and newer lines and lists the rest", async () => {
    const newer = jsonLines(callLines("call-newer", [], { v: 2 }));
    const path = captureOf(`{"v":1,"secret\n{"note":"mine"}\n${newer}${jsonLines(limited)}`);
    const { code, stdout, stderr } = await raw(path, "list", "--json");
    expect([code, parseLines(stdout).length]).toEqual([0, 1]);
    expect(stderr).toContain(`${path}:1: not valid JSON`);
    expect(stderr).toMatch(/1 line of no model call.*\n.*2 lines in a newer format/);
    expect(stderr).not.toContain("secret");
  });

  test("lists 60,000 calls that never end within a small heap", async () => {
    const path = captureOf(range(0, 60_000).flatMap((n) => callLines(`c${n}`, ["x".repeat(300)]).slice(0, -1)));
    const run = startRaw(["list", "--raw-stream-path", path], { nodeArgs: ["--max-old-space-size=40"] });
    expect(await run.exited).toBe(0);
    expect(run.stdout.split("\n")).toHaveLength(60_002);
  });
});

describe("show", () => {
  test("prints thinking, text, tool calls, usage and stalls", async () => {
    const { stdout } = await raw(captureOf(interleaved), "show", "call-weather");
    expect(stdout).toMatch(/^trace +trace-of-call-weather$/m);
    expect(stdout).toMatch(/^usage +12 input, 7 output$/m);
    expect(stdout).toMatch(/^stream +6 chunks, \d+ bytes, first after 200 ms$/m);
    expect(stdout.slice(stdout.indexOf("thinking"))).toBe(`\
thinking
  Needs a tool.

text
  Let me check.

tool call weather (t1)
  {"city":"Oslo"}

stalls
  2.50 s from 220 ms, after "Needs a tool.Let me "
`);
  });

  test("takes a run, a trace or the start of one id", async () => {
    const path = captureOf(interleaved);
    expect(await json(path, "show", "run-1")).toMatchObject([
      { callId: "call-limited", error: { code: "rate_limit_exceeded", message: "Slow down." } },
      { callId: "call-weather", text: "Let me check.", finishReasons: ["tool_calls"], notes: [] },
    ]);
    expect(await json(path, "show", "trace-of-call-w")).toMatchObject([{ callId: "call-weather" }]);
    expect(await raw(path, "show", "call-")).toMatchObject({ code: 1, stderr: expect.stringContaining("several ids") });
    expect(await raw(path, "show", "nothing")).toMatchObject({ code: 1, stderr: expect.stringContaining("no call") });
  });

  test("says when a call is unfinished, lacks lines or cannot be decoded", async () => {
    const html = callLines("call-html", ["<html>Bad gateway</html>"], { end: { outcome: "error", httpStatus: 502 } });
    const path = captureOf([...unfinished, ...weather.toSpliced(4, 1), ...html]);
    expect((await raw(path, "show", "call-unfinished")).stdout).toContain("no call_end line");
    expect((await raw(path, "show", "call-weather")).stdout).toContain("the capture lacks 1 line of this call");
    expect((await raw(path, "show", "call-html")).stdout).toContain("body\n  <html>Bad gateway</html>");
  });

  test("does not blame the provider for a body that was captured in part", async () => {
    const path = captureOf(callLines("c", [chatChunk({ content: "a" })], { end: { uncaptured: "too_large" } }));
    expect(await json(path, "show", "c")).toMatchObject([{ notes: ["the body was not captured in full (too_large)"] }]);
  });

  test.each([
    ['{"detail":"Invalid API Key"}', "error\n  Invalid API Key\n"],
    ['{"detail":[{"loc":["model"]}]}', 'body\n  {"detail":[{"loc":["model"]}]}\n'],
  ])("says why a call was refused with %s", async (body, shown) => {
    const path = captureOf(callLines("c", [body], { end: { outcome: "error", httpStatus: 422 } }));
    expect((await raw(path, "show", "c")).stdout).toContain(shown);
  });

  test("keeps choices apart, and counts the silence before a timeout as a stall", async () => {
    const chunks = [
      chatChunk({ content: "a" }),
      sse({ choices: [{ index: 1, delta: { content: "b" } }] }),
      chatChunk({ content: "c" }),
    ];
    const path = captureOf(callLines("c", chunks, { end: { outcome: "aborted", durationMs: 530 } }));
    expect(await json(path, "show", "c", "--stall-ms", "500")).toMatchObject([
      { text: "ac", otherChoices: [{ text: "b" }], stalls: [{ atMs: 30, durationMs: 500 }] },
    ]);
  });

  test("--body prints the response as it came", async () => {
    const path = captureOf([...limited, ...callLines("c", ["data: é\r", "\n\r\n"])]);
    expect((await raw(path, "show", "c", "--body")).stdout).toBe("data: é\r\n\r\n");
  });
});

describe("find", () => {
  test.each(["req_429", " req_429 ", hashOf("req_429"), hashOf("req_429").slice(7).toUpperCase(), "azure-side-id"])(
    "takes %j to the call and its trace",
    async (id) => {
      expect(await json(captureOf(interleaved), "find", id)).toMatchObject([
        { callId: "call-limited", traceId: "trace-of-call-limited", model: "gpt-4o", httpStatus: 429 },
      ]);
    },
  );

  test("finds every call with the id, also where only its hash was kept", async () => {
    const again = callLines("call-again", [], { end: { requestIdHash: hashOf("req_429") } });
    const { stdout } = await raw(captureOf([...limited, ...again]), "find", "req_429");
    expect(stdout.match(/^trace .*/gm)).toEqual([
      "trace        trace-of-call-limited",
      "trace        trace-of-call-again",
    ]);
  });

  test("fails on part of an id", async () => {
    expect(await raw(captureOf(interleaved), "find", "req_4")).toMatchObject({ code: 1, stdout: "" });
  });
});

describe("tail", () => {
  test("prints the last lines, of all or of one call", async () => {
    const path = captureOf([...range(0, 40_000).map((n) => ({ n })), ...interleaved]);
    expect(await json(path, "tail", "-n", "3")).toEqual(interleaved.slice(-3));
    expect(await json(path, "tail", "-n", "0")).toEqual([]);
    expect((await raw(path, "tail", "-n", "1", "--call", "call-limited")).stdout).toBe(
      "2026-01-01T00:00:00.015Z  call-limited  call_end  error, HTTP 429, 15 ms, req_429\n",
    );
  });

  test("names a torn last line by its number, and still prints as many as were asked for", async () => {
    const path = captureOf(`${jsonLines(range(0, 100).map((n) => ({ n })))}\n{"n":\n`);
    expect(await raw(path, "tail", "-n", "2")).toMatchObject({
      stdout: '{"n":98}\n{"n":99}\n',
      stderr: `${path}:102: not valid JSON: the line is cut short; line skipped\n`,
    });
  });

  test("follows across rotation", async () => {
    const path = captureOf([{ n: -1 }, { n: 0 }]);
    const run = startRaw(["tail", "-f", "-n", "1", "--json", "--raw-stream-path", path]);
    await eventually(() => expect(run.stdout).not.toBe(""));
    const capture = createCapture({ path, maxBytes: 4000 });
    for (const n of range(1, 300)) capture.write({ n });
    await capture.close();
    await eventually(() => expect(parseLines(run.stdout).map((line) => line.n)).toEqual(range(0, 300)));
  });
});

describe("OpenClaw's own file", () => {
  const delta = (atMs, text, kind = "text") => ({
    ts: T0 + atMs,
    event: `assistant_${kind}_stream`,
    runId: "r",
    delta: text,
  });
  const end = (atMs, rawText, rawThinking = "") => ({
    ts: T0 + atMs,
    event: "assistant_message_end",
    runId: "r",
    rawText,
    rawThinking,
  });
  const lines = [
    ...[delta(0, "Hm.", "thinking"), delta(1, "Hi"), end(2, "Hi", "Hm.")],
    ...[delta(100, "b "), delta(100, "a "), end(102, "a b c"), delta(101, "c")],
    ...[delta(200, "cut "), delta(201, "off")],
  ];

  test("lists one row a reply, and a delta that came late starts none", async () => {
    const calls = await json(captureOf(lines), "list");
    expect(calls.map((call) => `${call.callId} ${call.outcome}`)).toEqual(["r#1 ended", "r#2 ended", "r#3 incomplete"]);
  });

  test("shows the right text of a reordered reply, and says what it cannot vouch for", async () => {
    const path = captureOf(lines);
    const [clean, reordered, cut] = await json(path, "show", "r");
    expect([clean.thinking, clean.text, reordered.text, cut.text]).toEqual(["Hm.", "Hi", "a b c", "cut off"]);
    expect(clean.notes.join()).not.toContain("order");
    expect(reordered.notes.join()).toContain("out of order");
    expect(cut.notes.join()).toContain("file order");
    expect(await json(path, "show", "r#2")).toEqual([reordered]);
  });
});

describe("every command", () => {
  test("reads a call that rotation has spread over several files", async () => {
    const path = capturePath();
    const capture = createCapture({ path, maxBytes: 5000 });
    for (const line of weather) capture.write(line);
    await capture.close();
    expect(fs.readdirSync(dirname(path)).length).toBeGreaterThan(2);
    expect(await json(path, "show", "call-weather")).toMatchObject([{ text: "Let me check.", notes: [] }]);
    expect(await json(path, "find", "req_ok")).toMatchObject([{ model: "gpt-4o", chunks: 6 }]);
    expect(await json(path, "tail")).toEqual(weather);
  });

  test("keeps control and bidirectional characters from the terminal, and JSON unchanged in meaning", async () => {
    const evil = "\x1b]0;x\x07\x9b2J\u202e\u2066\rX\b\x7f\u2028";
    const tool = { index: 0, id: evil, function: { name: evil, arguments: evil } };
    const chunks = [chatChunk({ content: evil, reasoning_content: evil, tool_calls: [tool] }), `: ${evil}\n\n`];
    const start = { model: `${evil}\nforged`, provider: evil, path: evil };
    const end = { requestId: "req", errorType: evil, usage: { [evil]: 1 } };
    const lines = [...callLines(`abcd${evil}`, chunks, { runId: "r", start, end }), { traceId: `abcd2${evil}` }];
    const path = captureOf(lines);
    const commands = [["list"], ["show", "r"], ["tail"], ["find", "req"], ["show", "abcd"]];
    for (const args of [...commands, ...commands.map((args) => [...args, "--json"]), ["show", "r", "--body"]]) {
      const { stdout, stderr } = await raw(path, ...args);
      expect(stdout + stderr, args.join(" ")).toContain("\\u001b]0;x");
      expect(stdout + stderr, args.join(" ")).toMatch(/^[ -~\n]*$/);
      expect(stdout).not.toMatch(/^forged/m);
    }
    expect(await json(path, "show", "r")).toMatchObject([{ text: evil }]);
    expect(await json(path, "tail")).toEqual(lines);
  });

  test("survives fields of the wrong type", async () => {
    const odd = { ts: 1e99, seq: "x", model: {}, api: "constructor", data: 5, usage: [null], headers: 1, outcome: [] };
    const path = captureOf(callLines("c", ["x"], { end: { requestId: "req" } }).map((line) => ({ ...line, ...odd })));
    for (const args of [["list"], ["show", "c"], ["tail"], ["find", "req"]]) {
      const stderr = args[0] === "tail" ? "" : expect.stringContaining("that is no number on 3 lines");
      expect(await raw(path, ...args)).toMatchObject({ code: 0, stderr });
    }
  });

  test("stops quietly when its pipe closes", async () => {
    const path = captureOf(range(0, 20_000).flatMap((n) => callLines(`c${n}`, [])));
    const run = startRaw(["list", "--raw-stream-path", path]);
    run.child.stdout.once("data", () => run.child.stdout.destroy());
    expect([await run.exited, run.stderr]).toEqual([0, ""]);
  });

  test.each([
    ["no raw stream at", () => capturePath()],
    ["is not a regular file", () => dirname(capturePath())],
    ["is compressed", () => captureOf(gzipSync(jsonLines(limited)))],
    ["is UTF-16", () => captureOf(Buffer.from(`\ufeff${jsonLines(limited)}`, "utf16le"))],
    ["is not a raw stream", () => captureOf(JSON.stringify(limited, null, 2))],
  ])("fails with the cause when the file %s", async (cause, makePath) => {
    expect(await raw(makePath(), "list")).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining(cause),
    });
  });

  test("finds the file by flag, then variable, then config file, then state folder", async () => {
    const [flag, variable, configured] = ["flag", "variable", "config"].map((from) => captureOf([{ from }]));
    const state = dirname(capturePath());
    fs.writeFileSync(join(state, "raw-stream.jsonl"), '{"from":"state"}\n');
    const config = join(state, "config.json");
    fs.writeFileSync(config, JSON.stringify({ rawStream: { path: configured } }));
    const env = { HOOKSCOPE_RAW_STREAM_PATH: variable };
    const runs = [
      startRaw(["tail", "--state-dir", state, "--config", config, "--raw-stream-path", flag], { env }),
      startRaw(["tail", "--state-dir", state, "--config", config], { env }),
      startRaw(["tail", "--state-dir", state, "--config", config]),
      startRaw(["tail", "--state-dir", state]),
    ];
    await Promise.all(runs.map((run) => run.exited));
    expect(runs.map((run) => JSON.parse(run.stdout).from)).toEqual(["flag", "variable", "config", "state"]);
  });
});
