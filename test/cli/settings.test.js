import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { loadSettings } from "../../src/cli/settings.js";
import { scratchFolder } from "../support/scratch.js";

const folder = scratchFolder();

function withFile(content, flags, env = {}, name = "hookscope.yaml") {
  const config = join(folder, name);
  writeFileSync(config, content);
  return loadSettings({ config, ...flags }, env);
}

test("by default it binds loopback, captures nothing and forwards nowhere", () => {
  const env = { OPENCLAW_RAW_STREAM: "1", OPENCLAW_RAW_STREAM_PATH: "/tmp/theirs", HOOKSCOPE_PORT: "" };
  const { host, port, rawStream, upstreams } = loadSettings({}, env);
  expect([host, port, rawStream.enabled, upstreams]).toEqual(["127.0.0.1", 9470, false, {}]);
});

test("flags beat variables, which beat the file", () => {
  const env = { HOOKSCOPE_PORT: "2", HOOKSCOPE_HOST: "variable" };
  expect(withFile("port: 1\nhost: file\nlogLevel: warn", { port: "0" }, env)).toMatchObject({
    port: 0,
    host: "variable",
    logLevel: "warn",
  });
});

test("plugins and upstreams from every source add up, and a file's paths are relative to it", () => {
  const file = "plugins: { load: { paths: [guard.js] } }\nupstreams: { a: 'http://file', b: 'http://file' }";
  const settings = withFile(
    file,
    { plugin: ["mine.js"], upstream: ["a=http://flag/?k=v"] },
    { HOOKSCOPE_UPSTREAM: "c=http://one, d=http://two" },
  );
  expect(settings.plugins.load.paths).toEqual([join(folder, "guard.js"), resolve("mine.js")]);
  expect(Object.values(settings.upstreams).map(({ url }) => url)).toEqual([
    "http://flag/?k=v",
    "http://file",
    "http://one",
    "http://two",
  ]);
});

test.each([
  [{ rawStream: true }, {}, true],
  [{ rawStreamPath: "x" }, {}, true],
  [{}, { HOOKSCOPE_RAW_STREAM: "1" }, true],
  [{}, { HOOKSCOPE_RAW_STREAM_PATH: "x" }, true],
  [{}, { HOOKSCOPE_RAW_STREAM: "false", HOOKSCOPE_RAW_STREAM_PATH: "x" }, false],
  [{ rawStreamPath: "x" }, { HOOKSCOPE_RAW_STREAM: "0" }, true],
])("with flags %j and variables %j, capture is %s", (flags, env, enabled) => {
  expect(loadSettings(flags, env).rawStream.enabled).toBe(enabled);
});

test.each([
  '{\n\t"port": 7,\n\t"rawStream": {"enabled": true}\n}',
  '\ufeffport: "7"\r\nrawStream:\r\n  enabled: yes\r\n',
  "---\n# comment\nport: 7\nrawStream: { enabled: true }\nplugins:\n  entries:\n    g:\n      hooks:\n      # nothing yet\n",
])("a file as people save it is read: %j", (content) => {
  expect(withFile(content)).toMatchObject({ port: 7, rawStream: { enabled: true } });
});

test.each([
  ["prot: 1", "unknown key prot"],
  ["rawStream: { pth: x }", "unknown key rawStream.pth"],
  ["port: 70000", "port: expected a port"],
  ["port: 1\nport: 2", "line 2"],
  ["plugins: { entries: { g: { hooks: { timeoutMs: 0 } } } }", "plugins.entries.g.hooks.timeoutMs"],
  ["plugins:\n  entries: {g: {config: {key: secret}\n", "line"],
  ["plugins:\n  entries: {g: {config: {key: !secret }}}", "line 2: a value that starts with ! needs quotes"],
  ["- port", "expected object"],
  [Buffer.from("\ufeffport: 1", "utf16le"), "not UTF-8"],
])("a bad file is refused in one line that names the cause: %j", (content, cause) => {
  expect(() => withFile(content)).toThrow(cause);
  expect(() => withFile(content)).toThrow(/^config file \S+hookscope.yaml: (?!.*secret).*$/);
});

const jsonConfig = (config) =>
  withFile(`{ "plugins": { "entries": {\n"g": { "config": ${config} } } } }`, {}, {}, "hookscope.json").plugins.entries
    .g.config;

test("a plugin's settings in a JSON file arrive as JSON would read them", () => {
  const config = String.raw`{"a":[1,-2.5e3,null,true,"\u00e9\/\n"],"<<":{"url":"http://x/*"}}`;
  expect(jsonConfig(config)).toEqual(JSON.parse(config));
});

test.each([
  '{ "a": 1, // secret\n "forbidden": [] }',
  '{ "a": ["x", /* secret */ "y"] }',
  '{ "a": secret }',
  '{ "a": “secret” }',
])("what is not JSON is refused, not read as a plugin's text: %j", (config) => {
  expect(() => jsonConfig(config)).toThrow(/json: line 2: JSON has no comments, and its text needs double quotes$/);
});

test("YAML's merge key shares settings between plugins", () => {
  const file = "plugins: { entries: { a: { config: &shared { x: 1 } }, b: { config: { <<: *shared, y: 2 } } } }";
  expect(withFile(file).plugins.entries.b.config).toEqual({ x: 1, y: 2 });
});

test("a bad flag or variable is named as it was given", () => {
  expect(() => loadSettings({ port: "80a" }, {})).toThrow("--port: expected a port");
  expect(() => loadSettings({ upstream: ["http://host/?a=b"] }, {})).toThrow("--upstream: expected NAME=URL");
  expect(() => loadSettings({}, { HOOKSCOPE_RAW_STREAM: "maybe" })).toThrow(/^HOOKSCOPE_RAW_STREAM: .*true or false/);
});
