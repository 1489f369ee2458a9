import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, vi } from "vitest";
import { withChannelContext } from "../../src/host/index.js";
import { host, never, on } from "../support/host.js";

const PROMPT = { prompt: "my words", messages: [] };

describe("a blocked run", () => {
  it.each([
    [{ message: " Not now " }, "Your message could not be sent: Not now (blocked by gate)"],
    [{}, "Your message could not be sent: blocked by gate"],
  ])("leaves only replacement text, and its reason nowhere (%o)", async (fields, content) => {
    const decision = { outcome: "block", reason: "SECRET", metadata: { why: "SECRET" }, ...fields };
    const { dispatch, runtime, logs, acted } = host({ gate: on("before_agent_run", () => decision) });
    const spans = [];
    runtime.telemetry.onSpan((span) => spans.push(span));
    const { replacement } = await dispatch("before_agent_run", PROMPT, { runId: "r1" });
    await runtime.close();
    expect(replacement).toEqual({ role: "user", content, blockedBy: "gate", blockedAt: expect.any(Number) });
    const recorded = JSON.stringify([logs, spans, await runtime.telemetry.scrape()]);
    expect(recorded).toContain("hook before_agent_run");
    expect(recorded).not.toMatch(/SECRET|my words/);
    expect(await acted("run", "blocked")).toBe(1);
  });

  it("keeps the reason of a malformed block secret too, even where errors are quoted", async () => {
    const gate = on("before_agent_run", () => ({ outcome: "block", reason: "SECRET", message: "SECRET", typo: 1 }));
    const { dispatch, logs } = host({ gate }, { logErrorText: true });
    const { replacement } = await dispatch("before_agent_run", PROMPT);
    expect(replacement.content).toBe("Your message could not be sent: blocked by gate");
    expect(logs.join()).not.toContain("SECRET");
  });

  it("has no replacement when it passes", async () => {
    const { dispatch } = host({ gate: on("before_agent_run", () => ({ outcome: "pass" })) });
    expect((await dispatch("before_agent_run", PROMPT)).replacement).toBeUndefined();
  });
});

describe("finalize retries", () => {
  function revising(results, options) {
    const plugins = results.map((result, index) => [
      `p${index}`,
      on("before_agent_finalize", () => ({ action: "revise", ...result })),
    ]);
    const hosted = host(Object.fromEntries(plugins), options);
    const finalize = (ctx) => hosted.dispatch("before_agent_finalize", { sessionId: "s", stopHookActive: false }, ctx);
    async function revisions(times, ctx = { runId: "r1" }) {
      const seen = [];
      while (seen.length < times) seen.push((await finalize(ctx)).revision);
      return seen;
    }
    return { ...hosted, finalize, revisions };
  }

  it("allows an instruction once in each run, then lets the answer stand", async () => {
    const { revisions, finalize, acted } = revising([{ reason: "Too long", retry: { instruction: " Shorten it " } }]);
    expect(await revisions(1)).toEqual(["Too long\n\nShorten it"]);
    expect(await finalize({ runId: "r1" })).toEqual({ action: "continue" });
    expect(await revisions(2, { runId: "r2" })).toEqual(["Too long\n\nShorten it", undefined]);
    expect([await acted("finalize", "revised"), await acted("finalize", "exhausted")]).toEqual([2, 2]);
  });

  it.each([
    [2.9, 2],
    [0, 1],
    [Number.NaN, 1],
    [100, 3],
  ])("with maxAttempts %d revises %i times", async (maxAttempts, times) => {
    const { revisions } = revising([{ retry: { instruction: "Fix", maxAttempts } }]);
    expect((await revisions(5)).filter(Boolean)).toEqual(Array(times).fill("Fix"));
  });

  it("moves on to the next candidate, and counts a shared key once", async () => {
    const retries = [["A", "k"], ["B", "k"], ["C"]].map(([instruction, idempotencyKey]) => ({
      retry: { instruction, idempotencyKey },
    }));
    expect(await revising(retries).revisions(3)).toEqual(["A", "C", undefined]);
  });

  it("counts different instructions apart when they have no key", async () => {
    const retries = ["A", "A", "B"].map((instruction) => ({ retry: { instruction } }));
    expect(await revising(retries).revisions(3)).toEqual(["A", "B", undefined]);
  });

  it("lets the answer stand when a plugin insists on it, or a reviewer times out", async () => {
    expect(await revising([{ reason: "No" }, { action: "finalize", reason: "Yes" }]).revisions(1)).toEqual([undefined]);
    const { dispatch } = host({ slow: on("before_agent_finalize", never, { timeoutMs: 1 }) });
    expect(await dispatch("before_agent_finalize", { sessionId: "s" })).toBeUndefined();
  });

  it("does not repeat an instruction that the reason contains", async () => {
    const { revisions } = revising([{ reason: "Please: Fix it", retry: { instruction: "Fix it" } }]);
    expect(await revisions(1)).toEqual(["Please: Fix it"]);
  });

  it("caps revisions that have only a reason, and makes none without one", async () => {
    expect(await revising([{ reason: "No" }], { maxRevisions: 2 }).revisions(3)).toEqual(["No", "No", undefined]);
    expect(await revising([{}]).revisions(1)).toEqual([undefined]);
  });

  it("starts afresh after an accepted answer when the host names no run", async () => {
    expect(await revising([{ retry: { instruction: "Fix" } }]).revisions(3, {})).toEqual(["Fix", undefined, "Fix"]);
  });
});

describe("tool authority", () => {
  function twoPhases(second) {
    return host({
      ordinary: on("before_prompt_build", () => ({ prependContext: "first phase" })),
      late: on("before_prompt_build", second, { requiresToolAuthority: true }),
    });
  }

  it("runs its handlers only in the second phase, where they may add only context", async () => {
    const { dispatch } = twoPhases((_, { toolAuthority }) => ({
      appendContext: `${toolAuthority.allows("BASH")} ${toolAuthority.allows("write")}`,
      systemPrompt: "mine",
      toolsAllow: ["*"],
    }));
    expect(await dispatch("before_prompt_build", PROMPT)).toEqual({ prependContext: "first phase" });
    expect(await dispatch("before_prompt_build", PROMPT, { toolAuthority: ["exec"] })).toEqual({
      appendContext: "true false",
    });
  });

  it("ends with the dispatch, and has a fingerprint of the set of tools", async () => {
    const kept = [];
    const { dispatch } = twoPhases(async (_, ctx) => void kept.push(ctx.toolAuthority));
    for (const toolAuthority of [["a", "b"], ["B", "a"], []])
      await dispatch("before_prompt_build", PROMPT, { toolAuthority });
    expect(() => kept[0].allows("a")).toThrow("no longer active");
    expect(() => kept[0].assertActive()).toThrow("no longer active");
    expect(kept.map(({ fingerprint }) => fingerprint === kept[0].fingerprint)).toEqual([true, true, false]);
  });

  it("takes the host's own authority, and refuses anything else", async () => {
    const { dispatch } = twoPhases((_, { toolAuthority: own }) => ({
      appendContext: own.allows("x") && own.fingerprint,
    }));
    const toolAuthority = { fingerprint: "f", allows: () => true, assertActive() {} };
    expect(await dispatch("before_prompt_build", PROMPT, { toolAuthority })).toEqual({ appendContext: "f" });
    await expect(dispatch("before_prompt_build", PROMPT, { toolAuthority: "exec" })).rejects.toThrow(
      "list of tool names",
    );
  });

  it("ends when the host's own authority does", async () => {
    const { dispatch } = twoPhases((_, ctx) => ({ appendContext: `${ctx.toolAuthority.allows("x")}` }));
    const toolAuthority = { allows: () => true, assertActive: () => JSON.parse("{") };
    expect(await dispatch("before_prompt_build", PROMPT, { toolAuthority })).toBeUndefined();
  });

  it("checks each real tool against every plugin's toolsAllow", async () => {
    const ctx = { availableTools: ["web_search", "web_fetch", "memory_search"] };
    const allowing = (glob) => on("before_prompt_build", () => ({ toolsAllow: [glob] }));
    const { dispatch } = host({ a: allowing("web_*"), b: allowing("*_search") });
    expect((await dispatch("before_prompt_build", PROMPT, ctx)).allowedTools).toEqual(["web_search"]);
    expect((await host({}).dispatch("before_prompt_build", PROMPT, ctx)).allowedTools).toEqual(ctx.availableTools);
  });
});

describe("closing", () => {
  const END = { messages: [], success: true };

  it("waits for an agent_end that nobody awaited, beyond the grace that other handlers get", async () => {
    const flushed = vi.fn();
    const { dispatch, runtime } = host({ slow: on("agent_end", () => sleep(2200).then(flushed)) });
    void dispatch("agent_end", END);
    await runtime.close();
    expect(flushed).toHaveBeenCalled();
  });

  it("gives up on agent_end at its timeout, and logs that", async () => {
    const { dispatch, runtime, logs } = host({ hung: on("agent_end", never, { timeoutMs: 10 }) });
    void dispatch("agent_end", END);
    await runtime.close();
    expect(logs.join()).toContain("agent_end handler from hung failed: timed out after 10ms");
  });
});

it("offers an inbound message only to the conversation's owner", async () => {
  const claim = (text) => on("inbound_claim", () => ({ handled: true, reply: { text } }));
  const { dispatch } = host({ a: claim("a"), b: claim("b") });
  const claimedBy = async (ownerPluginId) => (await dispatch("inbound_claim", {}, { ownerPluginId }))?.reply.text;
  expect([await claimedBy("b"), await claimedBy("gone"), await claimedBy()]).toEqual(["b", undefined, "a"]);
});

it("repeats sender and chat ids in channelContext, except on system runs", () => {
  const ctx = { senderId: "u1", chatId: "c1", channelContext: { sender: { team: "t" } } };
  expect(withChannelContext(ctx)).toEqual({
    ...ctx,
    channelContext: { sender: { id: "u1", team: "t" }, chat: { id: "c1" } },
  });
  for (const trigger of ["heartbeat", "cron", "exec-event"]) {
    expect(withChannelContext({ ...ctx, trigger })).toEqual({ trigger });
  }
});
