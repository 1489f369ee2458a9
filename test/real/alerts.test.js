import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";

function promtool(...args) {
  const { status, stdout, stderr } = spawnSync("promtool", args, {
    cwd: new URL("../..", import.meta.url),
    encoding: "utf8",
  });
  expect(status, stdout + stderr).toBe(0);
  return stdout;
}

test("promtool accepts the rules, and the stack's Prometheus settings", () => {
  expect(promtool("check", "rules", "--lint-fatal", "dashboards/rules.yaml")).toContain("SUCCESS");
  // The token and the rules are mounted only in the container.
  expect(promtool("check", "config", "--syntax-only", "deploy/prometheus.yaml")).toContain("SUCCESS");
});

test("each alert fires in its scenario, and none on healthy traffic", () => {
  expect(promtool("test", "rules", "test/dashboards/rules.test.yaml")).toContain("SUCCESS");
});
