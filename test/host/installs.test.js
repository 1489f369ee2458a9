import { expect, it, onTestFinished, vi } from "vitest";
import { host, never, on } from "../support/host.js";

const INSTALL = { targetType: "skill", targetName: "demo", sourcePath: "/s", sourcePathKind: "directory", request: {} };

function installing(options, result) {
  const handler = vi.fn(() => result);
  return {
    handler,
    outcome: host({ check: on("before_install", handler) }, options).dispatch("before_install", INSTALL),
  };
}

it("runs the policy first, keeps both sets of findings, and shows an empty scan", async () => {
  const { outcome, handler } = installing({ installPolicy: async () => ({ findings: ["a"] }) }, { findings: ["b"] });
  expect(await outcome).toEqual({ findings: ["a", "b"] });
  expect(handler.mock.calls[0][0].builtinScan).toMatchObject({ status: "ok", findings: [] });
});

it.each([
  ["refuses", { installPolicy: () => ({ allow: false, reason: "unsigned" }) }, "unsigned"],
  ["is enabled but missing", { config: { security: { installPolicy: { enabled: true } } } }, "passed no installPolicy"],
])("blocks without asking plugins when the policy %s", async (_, options, reason) => {
  const { outcome, handler } = installing(options);
  expect(await outcome).toEqual({ block: true, blockReason: expect.stringContaining(reason) });
  expect(handler).not.toHaveBeenCalled();
});

it("fails closed when the policy or a handler fails", async () => {
  const { outcome, handler } = installing({ installPolicy: () => Promise.reject(new Error("down")) });
  await expect(outcome).rejects.toThrow("install-policy failed: down");
  expect(handler).not.toHaveBeenCalled();
  await expect(installing({}, { findings: 5 }).outcome).rejects.toThrow("handler from check failed");
});

it("refuses the install when the policy is silent for 15 s", async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const { outcome, handler } = installing({ installPolicy: never });
  await Promise.all([expect(outcome).rejects.toThrow("timed out after 15000ms"), vi.advanceTimersByTimeAsync(15_000)]);
  expect(handler).not.toHaveBeenCalled();
});

it("asks the policy also where no plugin listens", async () => {
  const { dispatch } = host({}, { installPolicy: () => ({ allow: false }) });
  expect((await dispatch("before_install", { ...INSTALL, targetType: "plugin" })).block).toBe(true);
});

it("lets a plugin block what the policy allows", async () => {
  expect(await installing({ installPolicy: () => ({ allow: true }) }, { block: true }).outcome).toEqual({
    block: true,
  });
});

it.each([[false], ["deny"], [{ allowed: false }], [{ decision: "block" }], [{ allow: undefined }]])(
  "refuses the install when the policy answers %o",
  async (answer) => {
    await expect(installing({ installPolicy: async () => answer }).outcome).rejects.toThrow(
      "installPolicy must return",
    );
  },
);
