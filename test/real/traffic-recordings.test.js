import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { startSidecar } from "../support/sidecar.js";
import { answering, cutAt, startUpstream } from "../support/upstream.js";
import { openWay, WAYS_IN } from "../support/ways-in.js";

const FOLDER = new URL("../../../shared/traffic/", import.meta.url);
const recordings = readdirSync(FOLDER)
  .filter((name) => name.endsWith(".json"))
  .map((name) => JSON.parse(readFileSync(new URL(name, FOLDER), "utf8")));
const CUTS = [
  [],
  ...fc.sample(fc.array(fc.noBias(fc.nat()), { minLength: 5, maxLength: 60 }), { seed: 20270102, numRuns: 4 }),
];

const replaying = ({ status, headers, body }, cuts) => answering(cutAt(Buffer.from(body), cuts), { status, headers });

it("has all the recordings", () => {
  expect(recordings.length).toBeGreaterThanOrEqual(30);
});

describe.each(WAYS_IN)("through the %s", (way) => {
  it.each(recordings)(
    "$name gives its values and its bytes, whole and cut",
    async ({ api, request, response, expect: values }) => {
      const answers = CUTS.map((cuts) => replaying(response, cuts));
      const tap = await openWay(way, (await startUpstream((outgoing) => answers.shift()(outgoing))).url);
      for (let count = 1; count <= CUTS.length; count++) {
        const answer = await tap.post(request.path, request.body);
        expect(answer.status).toBe(response.status);
        expect(Object.fromEntries(answer.headers)).toMatchObject(response.headers);
        expect(Buffer.from(await answer.arrayBuffer()).equals(Buffer.from(response.body))).toBe(true);
        const { responseModel, usage, finishReasons, outcome, ...ended } = await tap.end(count);
        expect({
          model: responseModel,
          inputTokens: usage?.input,
          outputTokens: usage?.output,
          cacheReadTokens: usage?.cacheRead,
          cacheWriteTokens: usage?.cacheWrite,
          reasoningTokens: usage?.reasoning,
          finishReasons,
          outcome,
        }).toEqual(values);
        expect(ended).toMatchObject({ api, stream: /event-stream|ndjson/.test(response.headers["content-type"]) });
        if (Object.keys(response.headers).some((name) => name.endsWith("request-id"))) {
          expect(ended.upstreamRequestIdHash).toMatch(/^sha256:[0-9a-f]{12}$/);
        }
      }
      expect(tap.captured()).toBe(response.body.repeat(CUTS.length));
      expect(tap.dropped).toEqual([]);
    },
  );
});

it("adds up to the same in the sidecar's metrics", async () => {
  const answers = recordings.map(({ response }) => replaying(response, CUTS[1]));
  const upstream = await startUpstream((outgoing) => answers.shift()(outgoing));
  const sidecar = await startSidecar(["--upstream", `mock=${upstream.url}`]);
  for (const { request, response } of recordings) {
    const answer = await fetch(`${sidecar.url}/proxy/mock${request.path}`, {
      method: "POST",
      body: JSON.stringify(request.body),
    });
    expect(await answer.text()).toBe(response.body);
  }
  const { sum } = await sidecar.metrics();
  const total = (pick) => recordings.reduce((all, recording) => all + Number(pick(recording.expect) ?? 0), 0);
  expect({
    input: sum("gen_ai_client_token_usage_sum", { gen_ai_token_type: "input" }),
    output: sum("gen_ai_client_token_usage_sum", { gen_ai_token_type: "output" }),
    cacheRead: sum("hookscope_model_cache_read_tokens_total"),
    cacheWrite: sum("hookscope_model_cache_write_tokens_total"),
    reasoning: sum("hookscope_model_reasoning_tokens_total"),
    calls: sum("hookscope_model_calls_total"),
    errors: sum("hookscope_model_calls_total", { outcome: "error" }),
    withoutUsage: sum("hookscope_model_calls_without_usage_total"),
  }).toEqual({
    input: total((values) => values.inputTokens),
    output: total((values) => values.outputTokens),
    cacheRead: total((values) => values.cacheReadTokens),
    cacheWrite: total((values) => values.cacheWriteTokens),
    reasoning: total((values) => values.reasoningTokens),
    calls: recordings.length,
    errors: total((values) => values.outcome === "error"),
    withoutUsage: total((values) => values.outcome === "completed" && values.outputTokens === undefined),
  });
});
