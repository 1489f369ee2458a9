import { expect, it, onTestFinished, vi } from "vitest";
import { HOOK_NAMES } from "../../src/index.js";
import { host, never, on } from "../support/host.js";

const HOOKS = HOOK_NAMES.filter((hook) => hook !== "deactivate");

/** The event and ctx of each of two plugins' handlers. */
async function seen(hook, event, ctx, options) {
  const handler = vi.fn();
  await host({ a: on(hook, handler), b: on(hook, handler) }, options).dispatch(hook, event, ctx);
  return handler.mock.calls;
}

it.each(HOOKS)("gives a %s handler the gateway's fields, a trace and its own settings", async (hook) => {
  const event = { payload: {}, threadId: 7, replyToId: "m0", derivedPaths: ["a.ts"], job: { id: "j", state: {} } };
  const ctx = { sessionKey: "k", channelId: "room", jobId: "j", toolKind: "code_mode_exec", contextTokenBudget: 9 };
  const entries = { a: { config: { own: "a" } }, b: { config: { own: "b" } } };
  const ids = { callDepth: 0, traceId: expect.any(String), trace: { spanId: expect.any(String) } };
  expect(await seen(hook, event, ctx, { entries })).toMatchObject(
    ["a", "b"].map((own) => [
      { ...event, context: { pluginConfig: { own } } },
      { ...ctx, ...ids },
    ]),
  );
});

it.each(["agent_turn_prepare", "before_prompt_build"])(
  "shows %s one copy of history, as a model may see it",
  async (hook) => {
    const history = () => [
      { role: "user", details: "kept", __openclaw: { upstreamUserText: "raw", seq: 1 } },
      { role: "toolResult", content: "ok", details: { rows: 3 } },
    ];
    const messages = history();
    const [[first], [second]] = await seen(hook, { prompt: "", messages });
    expect(first.messages).toEqual([
      { role: "user", details: "kept", __openclaw: { seq: 1 } },
      { role: "toolResult", content: "ok" },
    ]);
    expect(second.messages).toBe(first.messages);
    first.messages[0].__openclaw.seq = 2;
    expect(messages).toEqual(history());
  },
);

it.each(["skill_proposal_evaluate", "skill_proposal_changed", "skill_changed"])(
  "freezes a copy of the %s event all the way down",
  async (hook) => {
    const proposal = { files: [{ path: "a" }] };
    const [[event]] = await seen(hook, { proposal });
    expect([event, event.proposal.files[0], proposal.files[0]].map(Object.isFrozen)).toEqual([true, true, false]);
  },
);

it.each(["agent_end", "before_agent_finalize", "before_agent_start"])(
  "fills in the runId of %s only if it is missing",
  async (hook) => {
    const runIdOf = async (event) => (await seen(hook, event, { runId: "ctx" }))[0][0].runId;
    expect([await runIdOf({}), await runIdOf({ runId: "own" })]).toEqual(["ctx", "own"]);
  },
);

it("lets no handler wait for ever, on any hook", async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const { dispatch } = host({ hung: (api) => HOOKS.map((hook) => api.on(hook, never)) }, { telemetry: false });
  const fates = {};
  for (const hook of HOOKS) {
    Promise.resolve(dispatch(hook, { payload: {} })).then(
      () => (fates[hook] = "open"),
      () => (fates[hook] = "closed"),
    );
  }
  await vi.advanceTimersByTimeAsync(600_000);
  expect(
    HOOKS.filter((hook) => fates[hook] !== "open")
      .map((hook) => `${hook} ${fates[hook]}`)
      .sort(),
  ).toEqual(["before_agent_run closed", "before_install closed", "before_tool_call closed"]);
});

it("gives each handler a budget of its own, and lets one that expires run on unheard", async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const finished = [];
  const taking = (delayMs) => (_, ctx) =>
    new Promise((resolve) => setTimeout(resolve, delayMs)).then(() => {
      finished.push([delayMs, ctx.abortSignal.aborted]);
      return { [`TOOK_${delayMs}`]: "yes" };
    });
  const p = (api) => [150, 80, 90].map((delayMs) => api.on("resolve_exec_env", taking(delayMs), { timeoutMs: 100 }));
  const result = host({ p }).dispatch("resolve_exec_env", {}, { abortSignal: new AbortController().signal });
  await vi.advanceTimersByTimeAsync(300);
  expect(await result).toEqual({ TOOK_80: "yes", TOOK_90: "yes" });
  expect(finished).toEqual([150, 80, 90].map((delayMs) => [delayMs, false]));
});

it("gives a tool gate the call's own abort signal, which its timeout does not abort", async () => {
  const { signal } = new AbortController();
  const gate = vi.fn(never);
  const { dispatch } = host({ p: on("before_tool_call", gate, { timeoutMs: 1 }) });
  await expect(dispatch("before_tool_call", {}, { abortSignal: signal })).rejects.toThrow("timed out after 1ms");
  expect(gate.mock.calls[0][1].abortSignal).toBe(signal);
  expect(signal.aborted).toBe(false);
});
