import fc from "fast-check";
import { expect, test } from "vitest";
import { observe } from "../../src/hooks/observation.js";
import { MAX_BACKLOG_CHARS, newBacklog, Outbox } from "../../src/openclaw/outbox.js";
import { eventsUrl } from "../../src/openclaw/post.js";
import { fakeGateway } from "../support/openclaw/fake-gateway.js";

const sessionIds = (lines) => lines.flatMap(({ hook, ctx }) => (hook ? ctx.sessionId : []));
const droppedIn = (lines) => lines.reduce((sum, line) => sum + (line.signal === "dropped" ? line.event.count : 0), 0);
const dispatch = (gateway, sessionId) => gateway.runner.runSessionStart({ sessionId }, {});

/** An outbox whose sidecar is a function from a batch's lines to a status. */
function outboxTo(answer) {
  const post = async (body) => answer(body.trimEnd().split("\n").map(JSON.parse));
  const poster = { url: new URL("http://127.0.0.1"), post, close() {} };
  return new Outbox(newBacklog(), poster, { info() {}, warn() {} }, () => {});
}

test.each([
  [undefined, "http://127.0.0.1:9470/v1/events"],
  [" https://scope.example/hookscope/ \n", "https://scope.example/hookscope/v1/events"],
])("the url setting %j means %s", (setting, expected) => {
  expect(eventsUrl(setting).href).toBe(expected);
});

test("the token travels as a bearer token, without the line end that it was pasted with", async () => {
  const gateway = await fakeGateway({ settings: { token: "secret\r\n" } });
  await gateway.stop();
  expect(gateway.receiver.requests).toMatchObject([{ url: "/v1/events", headers: { authorization: "Bearer secret" } }]);
});

test.each([
  ["hang up", "ECONNRESET"],
  [503, "HTTP 503"],
  [401, "check the setting `token`"],
])("after %s a batch goes again unchanged, and the log says why once", async (answer, cause) => {
  const gateway = await fakeGateway();
  const { receiver } = gateway;
  receiver.answer = answer;
  await dispatch(gateway, "a");
  await gateway.until(() => receiver.requests.length >= 3);
  await dispatch(gateway, "b");
  receiver.answer = 200;
  await gateway.until((lines) => sessionIds(lines).includes("b"));

  expect(receiver.requests[2].lines).toEqual(receiver.requests[0].lines);
  expect(sessionIds(await gateway.sent())).toEqual(["a", "b"]);
  expect(receiver.lines.map(({ seq }) => seq)).toEqual(receiver.lines.map((_, index) => index + 1));
  expect(gateway.log.filter((line) => line.includes("cannot deliver"))).toEqual([expect.stringContaining(cause)]);
});

test("a silent sidecar gets one batch at a time, delays no dispatch, and holds up a stop only briefly", async () => {
  const gateway = await fakeGateway();
  gateway.receiver.answer = "silence";
  await gateway.until(() => gateway.receiver.requests.length === 1);
  for (const id of ["a", "b", "c"]) {
    await dispatch(gateway, id);
    await gateway.tick(1000);
  }
  await gateway.stop();
  expect(gateway.receiver.requests).toHaveLength(1);
  expect(gateway.log.at(-1)).toContain("events are undelivered");

  // A reloaded plugin takes the backlog over.
  gateway.receiver.answer = 200;
  await gateway.start();
  expect(sessionIds(await gateway.sent())).toEqual(["a", "b", "c"]);
  expect(new Set(gateway.receiver.lines.map(({ source }) => source)).size).toBe(1);
});

test("the backlog is bounded: the oldest lines go, and every one of them is counted", async () => {
  const received = [];
  const outbox = outboxTo((lines) => received.push(...lines) && 200);
  const sessionId = "s".repeat(120);
  const count = Math.ceil((1.3 * MAX_BACKLOG_CHARS) / 200);
  for (let at = 1; at <= count; at++) outbox.add(Object.assign(observe("session_start", { sessionId }, {}), { at }));
  expect(outbox.backlog.lines.join("").length).toBeLessThanOrEqual(MAX_BACKLOG_CHARS);
  await outbox.close(60_000);

  const kept = received.filter(({ hook }) => hook);
  expect(droppedIn(received)).toBeGreaterThan(0);
  expect([kept[0].at, kept.at(-1).at, kept.length]).toEqual([
    droppedIn(received) + 1,
    count,
    count - droppedIn(received),
  ]);
});

test("whatever the sidecar answers, each line is recorded once and in order, or counted as dropped", async () => {
  const step = fc.record({ adds: fc.nat(3), fate: fc.constantFrom("ok", "lost request", "lost answer", 500, 413) });
  const property = fc.asyncProperty(fc.array(step, { maxLength: 30 }), async (steps) => {
    const recorded = [];
    let fate;
    let refusedAfterRecording = false;
    const outbox = outboxTo((lines) => {
      const fresh = lines.filter(({ seq }) => seq > (recorded.at(-1)?.seq ?? 0));
      refusedAfterRecording ||= fate === 413 && fresh.length === 0;
      if (typeof fate === "number") return fate;
      if (fate !== "lost request") recorded.push(...fresh);
      if (fate !== "ok") throw new Error(fate);
      return 200;
    });
    let added = 0;
    for (const next of [...steps, { adds: 0, fate: "ok" }]) {
      fate = next.fate;
      for (let n = 0; n < next.adds; n++) outbox.add(Object.assign(observe("session_start", {}, {}), { at: ++added }));
      await outbox.close(60_000);
    }
    const times = recorded.flatMap(({ hook, at }) => (hook ? at : []));
    expect(times).toEqual([...new Set(times)].sort((a, b) => a - b));
    fc.pre(!refusedAfterRecording);
    expect(times.length + droppedIn(recorded)).toBe(added);
  });
  await fc.assert(property, { seed: 4, numRuns: 200 });
});
