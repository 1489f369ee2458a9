import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { hog } from "../support/observed.js";
import { fakeGateway, names } from "../support/openclaw/fake-gateway.js";

const TOOL = { toolName: "read", toolCallId: "call-1", runId: "run-1", params: {} };
const verdicts = (line) => line.handlers.map(({ plugin, outcome }) => `${plugin} ${outcome}`);
const never = () => new Promise(() => {});

describe("what is reported", () => {
  test("each plugin's handler has its time and its decision, and Hookscope's own is not among them", async () => {
    const gateway = await fakeGateway();
    gateway.on("sloth", "before_tool_call", () => sleep(30));
    gateway.on("editor", "before_tool_call", () => ({ params: { path: "x" } }));
    gateway.on("bouncer", "before_tool_call", async () => ({ block: true, blockReason: "no" }));
    gateway.on("unreached", "before_tool_call", () => {});
    gateway.on("logger", "session_start", () => ({ ignored: true }));
    await gateway.runner.runBeforeToolCall(TOOL, {});
    await gateway.runner.runSessionStart({ sessionId: "s" }, {});

    const [tool, session] = await gateway.sent();
    expect(verdicts(tool)).toEqual(["sloth ok", "editor modified", "bouncer blocked"]);
    expect(tool).toMatchObject({ hook: "before_tool_call", outcome: "blocked", event: { toolName: "read" } });
    expect(tool.handlers[0].durationMs).toBeGreaterThan(25);
    expect(tool.handlers[1].offsetMs).toBeGreaterThan(25);
    expect(tool.durationMs).toBeGreaterThanOrEqual(tool.handlers[2].offsetMs);
    expect(verdicts(session)).toEqual(["logger ok"]);
  });

  test("a crash fails the dispatch only where the hook fails closed", async () => {
    const gateway = await fakeGateway();
    for (const hook of ["before_tool_call", "message_sending"]) gateway.on("crasher", hook, () => null.field);
    await expect(gateway.runner.runBeforeToolCall(TOOL, {})).rejects.toThrow(TypeError);
    await gateway.runner.runMessageSending({}, {});

    const handlers = [{ plugin: "crasher", outcome: "error", errorType: "TypeError" }];
    expect(await gateway.sent()).toMatchObject([
      { outcome: "error", handlers },
      { outcome: "ok", handlers },
    ]);
  });

  test.each([
    ["runMessageSending", "message_sending"],
    ["runMessageSent", "message_sent"],
  ])("a handler that finishes after its timeout, while %s goes on, has timed out", async (method, hook) => {
    const gateway = await fakeGateway();
    const late = sleep(40);
    gateway.on("late", hook, () => late, { timeoutMs: 5 });
    gateway.on("patient", hook, () => late.then(() => sleep(1)));
    gateway.on("stuck", hook, never, { timeoutMs: 5 });
    await gateway.runner[method]({}, {});
    expect(verdicts((await gateway.sent())[0]).sort()).toEqual(["late timeout", "patient ok", "stuck timeout"]);
  });

  test("an observer that hangs with no timeout is named, and holds nothing else back for long", async () => {
    const gateway = await fakeGateway();
    gateway.on("stuck", "session_start", never);
    gateway.runner.runSessionStart({}, {});
    await gateway.runner.runSessionEnd({}, {});
    await gateway.tick(61_000);
    const lines = await gateway.sent();
    expect(names(lines)).toEqual(["session_end", "session_start"]);
    expect(verdicts(lines[1])).toEqual(["stuck timeout"]);
  });

  test("an async observer is not blamed for the one that hogs the thread, nor for the gateway's next step", async () => {
    const gateway = await fakeGateway();
    gateway.on("innocent", "session_start", async () => {});
    gateway.on("hog", "session_start", () => hog(150));
    const dispatch = gateway.runner.runSessionStart({}, {});
    hog(150);
    await dispatch;
    const [{ handlers }] = await gateway.sent();
    const durationMs = (id) => handlers.find(({ plugin }) => plugin === id).durationMs;
    expect(durationMs("hog")).toBeGreaterThanOrEqual(150);
    expect(durationMs("innocent")).toBeLessThan(150);
    expect(handlers.filter(({ syncMs }) => syncMs >= 150)).toMatchObject([{ plugin: "hog" }]);
  });

  test("a dispatch that a handler causes is one deeper", async () => {
    const gateway = await fakeGateway();
    gateway.on("relay", "before_dispatch", async () => {
      await sleep(1);
      await gateway.runner.runMessageSending({}, {});
    });
    gateway.on("filter", "message_sending", () => {});
    await gateway.runner.runBeforeDispatch({}, {});
    await gateway.runner.runMessageSending({}, {});
    const lines = await gateway.sent();
    expect(lines.map((line) => [line.ctx.callDepth, ...verdicts(line)])).toEqual([
      [0, "relay ok"],
      [1, "filter ok"],
      [0, "filter ok"],
    ]);
  });

  test("concurrent dispatches of one hook keep their own handlers", async () => {
    const gateway = await fakeGateway();
    gateway.on("first", "before_tool_call", ({ params }) => sleep(params.waitMs));
    gateway.on("second", "before_tool_call", ({ params }) => ({ block: params.waitMs > 1 }));
    const call = (waitMs) => gateway.runner.runBeforeToolCall({ toolCallId: `${waitMs}`, params: { waitMs } }, {});
    await Promise.all([call(20), call(1)]);
    expect((await gateway.sent()).map(verdicts)).toEqual([
      ["first ok", "second blocked"],
      ["first ok", "second ok"],
    ]);
  });

  test("trusted policies belong to their tool call's dispatch, or are that dispatch when they block", async () => {
    const policy = { evaluate: ({ toolCallId }) => ({ allow: toolCallId === "call-1" }) };
    const gateway = await fakeGateway({
      before: ({ registry }) => registry.trustedToolPolicies.push({ pluginId: "vault", policy }),
    });
    gateway.on("audit", "before_tool_call", () => {});
    policy.evaluate(TOOL, {});
    await gateway.runner.runBeforeToolCall({ ...TOOL }, {});
    policy.evaluate({ ...TOOL, toolCallId: "call-2" }, {});
    await gateway.until((lines) => lines.some((line) => line.outcome === "blocked"));
    expect((await gateway.sent()).map(verdicts)).toEqual([["vault ok", "audit ok"], ["vault blocked"]]);
  });

  test("the handlers of gateway_start are seen, although the gateway runs them through another runner", async () => {
    const gateway = await fakeGateway();
    gateway.on("sloth", "gateway_start", () => sleep(5));
    await gateway.privateRunner.runGatewayStart({ port: 1 }, {});
    expect((await gateway.sent()).map(verdicts)).toEqual([["sloth ok"]]);
  });

  test("a claim for one plugin is inbound_claim, and an empty second prompt phase is no dispatch", async () => {
    const gateway = await fakeGateway();
    gateway.on("owner", "inbound_claim", () => ({ handled: true }));
    await gateway.runner.runAuthorizedPromptBuild({}, {}, {});
    await gateway.runner.runInboundClaimForPlugin("owner", { isGroup: true }, {});
    expect(await gateway.sent()).toMatchObject([
      { hook: "inbound_claim", outcome: "claimed", event: { isGroup: true } },
    ]);
  });
});

describe("a wrapper changes nothing", () => {
  test("a handler gets the same receiver and arguments, and its caller the same value, promise or error", async () => {
    const gateway = await fakeGateway();
    let behave;
    gateway.on("any", "message_sending", function (...args) {
      return behave(this, args);
    });
    const entry = gateway.registry.typedHooks.at(-1);
    const original = entry.handler;
    await gateway.runner.runSessionStart({}, {});
    expect(entry.handler).not.toBe(original);

    const ways = fc.constantFrom("return", "throw", "resolve", "reject");
    const property = fc.property(fc.array(fc.anything()), fc.anything(), ways, (args, value, way) => {
      const given = way === "resolve" || way === "reject" ? Promise[way](value) : value;
      behave = (receiver, received) => {
        expect(receiver).toBe(entry);
        expect(received.map((arg, index) => Object.is(arg, args[index]))).toEqual(args.map(() => true));
        if (way === "throw") throw given;
        return given;
      };
      let outcome;
      try {
        outcome = ["return", entry.handler(...args)];
      } catch (error) {
        outcome = ["throw", error];
      }
      expect(outcome[0]).toBe(way === "throw" ? "throw" : "return");
      expect(outcome[1]).toBe(given);
    });
    fc.assert(property, { seed: 4, numRuns: 300 });
    expect(names(await gateway.sent())).not.toContain("dropped");
  });

  test("a synchronous hook stays synchronous, and a promise from its handler is no timeout", async () => {
    const gateway = await fakeGateway();
    const result = { block: true };
    gateway.on("filter", "before_message_write", () => result);
    gateway.on("mistaken", "before_message_write", never);
    expect(gateway.runner.runBeforeMessageWrite({}, {})).toBe(result);
    expect(verdicts((await gateway.sent())[0])).toEqual(["filter blocked", "mistaken ok"]);
  });

  test("an event that throws when read still reaches its handlers, and the loss is counted", async () => {
    const gateway = await fakeGateway();
    gateway.on("bouncer", "before_tool_call", () => ({ block: true }));
    const { proxy, revoke } = Proxy.revocable({}, {});
    revoke();
    expect(await gateway.runner.runBeforeToolCall(proxy, {})).toEqual({ block: true });
    expect(await gateway.sent()).toMatchObject([{ signal: "dropped", event: { reason: "internal_error" } }]);
  });

  test("the log names the class of such a fault, and not its text", async () => {
    const gateway = await fakeGateway();
    gateway.on("bouncer", "before_tool_call", () => {});
    const event = {
      get toolName() {
        throw new RangeError("private words");
      },
    };
    await gateway.runner.runBeforeToolCall(event, {});
    expect(gateway.log.filter((line) => line.includes("lost"))).toEqual(["hookscope: an event was lost: RangeError"]);
  });

  test("gateway_stop handlers keep their identity, by which the gateway lets them clean up", async () => {
    const cleanUp = () => {};
    const gateway = await fakeGateway({ before: ({ on }) => on("other", "gateway_stop", cleanUp) });
    expect(gateway.registry.typedHooks[0].handler).toBe(cleanUp);
  });

  test("stopping puts everything back, also in a registry that the gateway copied meanwhile", async () => {
    const handler = () => {};
    const policy = { evaluate: handler };
    let methods;
    const gateway = await fakeGateway({
      before({ on, runner, registry }) {
        on("other", "session_start", handler);
        registry.trustedToolPolicies.push({ pluginId: "other", policy });
        methods = { ...runner };
      },
    });
    const first = gateway.registry;
    gateway.registry = { typedHooks: first.typedHooks.map((entry) => ({ ...entry })) };
    await gateway.runner.runSessionStart({}, {});
    expect((await gateway.sent()).map(verdicts)).toEqual([["other ok"]]);

    expect(gateway.runner).toEqual(methods);
    expect([first.typedHooks[0].handler, gateway.registry.typedHooks[0].handler, policy.evaluate]).toEqual(
      Array(3).fill(handler),
    );
    expect(gateway.listeners.size).toBe(0);
  });

  test("a wrapper that another plugin has wrapped in turn stays, and counts nothing after a reload", async () => {
    const gateway = await fakeGateway();
    const ours = gateway.runner.runSessionStart;
    const theirs = (...args) => ours(...args);
    gateway.runner.runSessionStart = theirs;
    await gateway.stop();
    expect(gateway.runner.runSessionStart).toBe(theirs);
    await gateway.start();
    await gateway.runner.runSessionStart({}, {});
    expect(names(await gateway.sent())).toEqual(["session_start"]);
  });

  test("a registry that the gateway has retired can be collected", async () => {
    const gateway = await fakeGateway();
    gateway.on("other", "session_start", () => {});
    await gateway.runner.runSessionStart({}, {});
    const retired = new WeakRef(gateway.registry.typedHooks.at(-1));
    gateway.registry = { typedHooks: [] };
    await gateway.tick(500);
    gc();
    expect(retired.deref()).toBeUndefined();
  });
});
