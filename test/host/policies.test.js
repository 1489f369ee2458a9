import { expect, it, vi } from "vitest";
import { host, installed, never, on } from "../support/host.js";

const CALL = { toolName: "exec", params: { command: "ls" } };

const policy =
  (evaluate, rest = {}) =>
  (api) =>
    api.registerTrustedToolPolicy({ id: "limits", description: "d", evaluate, ...rest });

it("runs bundled policies, installed ones, then handlers, each seeing earlier rewrites", async () => {
  const step =
    (name) =>
    async ({ params }) => ({ params: { path: [...(params.path ?? []), name] } });
  const { dispatch, runtime } = host(
    {
      handler: on("before_tool_call", step("handler"), { priority: 1000 }),
      first: installed(policy(step("first")), ["limits"]),
      second: installed(policy(step("second")), ["limits"]),
      core: policy(step("core")),
    },
    { entries: { first: { enabled: true }, second: { enabled: true } } },
  );
  const path = ["core", "first", "second", "handler"];
  expect(await dispatch("before_tool_call", CALL)).toEqual({ params: { command: "ls", path } });
  expect(runtime.inspect().hooks.before_tool_call.map(({ pluginId }) => pluginId)).toEqual(path);
});

it.each([
  [{ allow: false, reason: "over budget" }, "over budget"],
  [{ allow: false }, "Blocked by policy limits of core"],
  [{ block: 1, blockReason: "no" }, "no"],
])("stops at %o, before any handler", async (decision, blockReason) => {
  const handler = vi.fn();
  const { dispatch, count } = host({ core: policy(() => decision), other: on("before_tool_call", handler) });
  expect(await dispatch("before_tool_call", CALL)).toEqual({ block: true, blockReason });
  expect(handler).not.toHaveBeenCalled();
  expect(await count("hookscope_handler_duration_seconds_count", { plugin: "core", outcome: "blocked" })).toBe(1);
});

it.each([[undefined], [{ allow: true }]])("lets the call pass on %o", async (decision) => {
  expect((await host({ core: policy(() => decision) }).dispatch("before_tool_call", CALL))?.block).toBeUndefined();
});

it("fails closed when a policy throws or hangs, by default after 15 s", async () => {
  const throwing = host({ core: policy(() => Promise.reject(new Error("boom"))) });
  await expect(throwing.dispatch("before_tool_call", CALL)).rejects.toThrow("handler from core failed: boom");
  expect(throwing.runtime.inspect().hooks.before_tool_call[0]).toMatchObject({ policyId: "limits", timeoutMs: 15_000 });
  const hanging = host({ core: policy(never) }, { entries: { core: { hooks: { timeoutMs: 5 } } } });
  await expect(hanging.dispatch("before_tool_call", CALL)).rejects.toThrow("timed out after 5ms");
});

it("asks a policy only about the tools in its matcher", async () => {
  const { dispatch } = host({ core: policy(() => ({ allow: false }), { matcher: ["read"] }) });
  expect(await dispatch("before_tool_call", CALL)).toBeUndefined();
  expect((await dispatch("before_tool_call", { ...CALL, toolName: "read" })).block).toBe(true);
});

it.each([
  ["allow-once", ["asked core", "handler", "asked other"], undefined],
  ["deny", ["asked core"], true],
])("resolves a policy's approval (%s) before handlers start", async (decision, expected, block) => {
  const order = [];
  const requireApproval = { title: "t", description: "d" };
  const { dispatch } = host(
    {
      core: policy(() => ({ params: { cwd: "/srv" }, requireApproval })),
      other: on("before_tool_call", () => order.push("handler") && { requireApproval }),
    },
    { approve: async ({ pluginId, params }) => params.cwd === "/srv" && order.push(`asked ${pluginId}`) && decision },
  );
  const result = await dispatch("before_tool_call", CALL);
  expect(order).toEqual(expected);
  expect([result.block, result.approval, result.params]).toEqual([block, decision, { command: "ls", cwd: "/srv" }]);
});

it("refuses an installed plugin's policy unless it is enabled and declared", async () => {
  const deny = policy(() => ({ allow: false }));
  const { dispatch, runtime } = host(
    { unlisted: installed(deny, ["other"]), implicit: installed(deny, ["limits"]) },
    { entries: { unlisted: { enabled: true } } },
  );
  expect(await dispatch("before_tool_call", CALL)).toBeUndefined();
  expect(runtime.inspect().plugins.map(({ refused }) => refused)).toMatchObject([
    [{ reason: "undeclared", detail: expect.stringContaining("contracts.trustedToolPolicies") }],
    [{ reason: "not_enabled", fix: "plugins.entries.implicit.enabled: true" }],
  ]);
});

it("takes a place in plugins.allow as being enabled, and drops the policy with its plugin", async () => {
  const listed = installed(
    policy(() => ({ allow: false })),
    ["limits"],
  );
  const { dispatch, runtime } = host({ listed }, { config: { plugins: { allow: ["listed"] } } });
  expect((await dispatch("before_tool_call", CALL)).block).toBe(true);
  await runtime.disablePlugin("listed");
  expect(await dispatch("before_tool_call", CALL)).toBeUndefined();
});

it("lets a handler block a call that a policy's approval released", async () => {
  const core = policy(() => ({ requireApproval: { title: "t", description: "d" } }));
  const { dispatch } = host(
    { core, veto: on("before_tool_call", () => ({ block: true })) },
    { approve: () => "allow-once" },
  );
  expect((await dispatch("before_tool_call", CALL)).block).toBe(true);
});

it("refuses an id that the same plugin already uses", () => {
  const twice = (api) => [1, 2].map(() => policy(() => {})(api));
  const { hooks, plugins } = host({ twice, other: policy(() => {}) }).runtime.inspect();
  expect(hooks.before_tool_call).toHaveLength(2);
  expect(plugins[0].refused[0].detail).toBe('policy "limits" is already registered');
});

it("lets a policy read its own plugin's session state, and no other's", async () => {
  const seen = {};
  const reading = (api) => {
    api.session.state.registerSessionExtension({ namespace: "budget", description: "d" });
    policy((_, ctx) => {
      seen[api.id] = ctx.getSessionExtension("budget");
    })(api);
  };
  const { dispatch, runtime } = host({ a: reading, b: reading }, { sessionExists: () => true });
  await runtime.sessions.patch("s", { pluginId: "a", namespace: "budget", value: { left: 3 } });
  await dispatch("before_tool_call", CALL, { sessionKey: "s" });
  expect(seen).toStrictEqual({ a: { left: 3 }, b: undefined });
});

it("stops start-up on a policy's bad matcher, as on a handler's", () => {
  const policy = { id: "shell", description: "d", matcher: ["bash"], evaluate: () => ({ allow: false }) };
  expect(() => host({ guard: (api) => api.registerTrustedToolPolicy(policy) })).toThrow(/guard failed to load: .*bash/);
});
