import { expect, test } from "vitest";
import { gatewayReport } from "../../../src/cli/doctor/gateway.js";

const NOW = 1_800_000_000_000;
const gateway = (secondsAgo, fields) => ({
  ...{ id: "a", kind: "openclaw", version: "2026.9.6", handlersVisible: true, missing: [], lines: 12 },
  lastContactAt: NOW - secondsAgo * 1000,
  ...fields,
});
const report = (sources, join = { byTraceparent: 0, byTime: 0 }) => gatewayReport({ sources, join }, NOW);

test.each([
  ["none", [], /^No gateway is attached/, 0],
  ["only a script that posts events", [gateway(1, { kind: "events" })], /^No gateway is attached/, 0],
  ["a healthy one", [gateway(3)], /^OpenClaw 2026\.9\.6 is attached: last reported 3 s ago.*handlers are visible/s, 0],
  ["a silent one", [gateway(600)], /gone silent.*10 min ago/, 1],
  ["a stopped one", [gateway(1, { stopping: true })], /has shut down/, 1],
  ["one that was restarted", [gateway(600), gateway(2)], /^[^\n]* is attached[^\n]*\n[^\n]*visible\.$/, 0],
  ["an untested version", [gateway(1, { missing: ["handlers.untested_version"] })], /set \S+wrapHandlers to true/, 1],
  ["one with wrapping turned off", [gateway(1, { missing: ["handlers.turned_off"] })], /wrapHandlers is false/, 0],
  ["one without diagnostics", [gateway(1, { missing: ["usage.diagnostics_off"] })], /Cannot see tokens/, 1],
  [
    "a newer plugin",
    [gateway(1, { missing: ["constructor"], version: "\u001b[2J" })],
    /\?\[2J.*Missing: constructor/s,
    1,
  ],
])("gateways: %s", (_, sources, text, problems) => {
  const { lines, problems: found } = report(sources);
  expect(lines.join("\n")).toMatch(text);
  expect(found).toBe(problems);
});

test("it says when calls could be matched with the proxy's only by time", () => {
  expect(report([gateway(1)], { byTraceparent: 5, byTime: 0 }).lines.join()).not.toContain("model and time");
  expect(report([gateway(1)], { byTraceparent: 0, byTime: 2 }).lines.at(-1)).toContain(
    "by model and time, or by request id: 2",
  );
});
