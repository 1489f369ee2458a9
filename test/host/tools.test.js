import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { messagesForModel } from "../../src/host/index.js";
import { host, on } from "../support/host.js";

describe("the exec environment", () => {
  const resolve = ({ dispatch }) => dispatch("resolve_exec_env", { toolName: "exec", host: "gateway" });

  it("loses dangerous and malformed variables, whatever their case", async () => {
    const refused = `PATH Path OPENCLAW_CLI LD_PRELOAD dyld_x BASH_FUNC_ls() GIT_CONFIG_COUNT npm_config_registry
      CARGO_REGISTRIES_X TF_VAR_x NODE_OPTIONS http_proxy HTTPS_PROXY ALL_PROXY NO_PROXY NODE_TLS_REJECT_UNAUTHORIZED
      NODE_EXTRA_CA_CERTS SSL_CERT_FILE SSL_CERT_DIR BASH_ENV 1ST A-B A=B`.split(/\s+/);
    const kept = { TEAM: "core", EMPTY: "", "ProgramFiles(x86)": "C:", MY_PATH: "/x" };
    const malformed = { " PATH": "x", "PATH\n": "x", COUNT: 3, NUL: "a\0b" };
    const env = { ...Object.fromEntries(refused.map((name) => [name, "x"])), ...malformed, ...kept };
    const hosted = host({ env: on("resolve_exec_env", async () => env) });
    expect(await resolve(hosted)).toEqual(kept);
    expect(await hosted.acted("exec_env", "discarded")).toBe(refused.length + 4);
  });

  it("is empty without handlers", async () => {
    expect(await resolve(host({}))).toEqual({});
  });
});

describe.each(["tool_result_persist", "before_message_write"])("the details cap on %s", (hook) => {
  const message = (details) => ({ role: "toolResult", content: "ok", details });
  const ofBytes = (bytes) => ({ log: "x".repeat(bytes - '{"log":""}'.length) });

  it("keeps 8192 bytes and summarises 8193, even with no plugin", async () => {
    const { dispatch, acted } = host({});
    expect(dispatch(hook, { message: message(ofBytes(8192)) })).toBeUndefined();
    const original = message(ofBytes(8193));
    const summary = { persistedDetailsTruncated: true, originalDetailsBytes: 8193, originalDetailKeys: ["log"] };
    expect(dispatch(hook, { message: original })).toEqual({ message: message(summary) });
    expect(original.details).toEqual(ofBytes(8193));
    expect(await acted("details_cap", "truncated")).toBe(1);
  });

  it("limits what a plugin writes, counting bytes and keeping the exit code", () => {
    const { dispatch } = host({
      bloat: on(hook, () => ({ message: message({ exitCode: 2, log: "é".repeat(5000) }) })),
    });
    const { details } = dispatch(hook, { message: message({}) }).message;
    expect(details).toMatchObject({ persistedDetailsTruncated: true, exitCode: 2 });
  });

  it("always yields details that can be stored", () => {
    const { dispatch } = host({});
    const stored = (details) => dispatch(hook, { message: message(details) })?.message.details ?? details;
    const cyclic = {};
    cyclic.self = cyclic;
    expect(stored(cyclic).persistedDetailsTruncated).toBe(true);
    const escaped = fc.nat(400).map((length) => "\u0001".repeat(length));
    const key = fc.oneof(escaped, fc.constantFrom("status", "sessionId", "pid", "exitCode"));
    const details = fc.dictionary(key, fc.oneof(escaped, fc.jsonValue()), { maxKeys: 60, size: "max" });
    fc.assert(
      fc.property(details, (value) => Buffer.byteLength(JSON.stringify(stored(value))) <= 8192),
      { seed: 1, numRuns: 50 },
    );
  });
});

it("leaves a blocked write blocked, and other messages' details alone", () => {
  const details = { log: "x".repeat(9000) };
  const write = ({ dispatch }, role) => dispatch("before_message_write", { message: { role, details } });
  expect(write(host({ drop: on("before_message_write", () => ({ block: true })) }), "toolResult")).toEqual({
    block: true,
  });
  expect(write(host({}), "assistant")).toBeUndefined();
});

it("strips tool results' details for replay, without changing the transcript", () => {
  const transcript = [
    { role: "user", content: "hi" },
    { role: "toolResult", content: "ok", details: { rows: 3 } },
  ];
  expect(messagesForModel(transcript)).toEqual([transcript[0], { role: "toolResult", content: "ok" }]);
  expect(transcript[1].details).toEqual({ rows: 3 });
});
