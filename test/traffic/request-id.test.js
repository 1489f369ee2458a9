import { expect, it } from "vitest";
import { instrumentFetch } from "../../src/index.js";
import { host, on } from "../support/host.js";

it.each([
  ["abc", "sha256:ba7816bf8f01"],
  ["Az09._:-".repeat(16), expect.stringMatching(/^sha256:[0-9a-f]{12}$/)],
  ["a".repeat(129), undefined],
  ["two words", undefined],
  ["a/b", undefined],
])("shows plugins a provider's request id only as a hash, and only if it is well formed (%#)", async (id, hash) => {
  let report;
  const ended = new Promise((resolve) => (report = resolve));
  const { runtime } = host({ p: on("model_call_ended", (event, ctx) => report({ event, ctx })) });
  const fetch = async () => Response.json({ choices: [] }, { headers: { "x-request-id": id } });
  const send = instrumentFetch({ runtime, fetch });
  await (await send("http://model.invalid/v1/chat/completions", { method: "POST", body: "{}" })).text();
  expect((await ended).event.upstreamRequestIdHash).toEqual(hash);
  expect(JSON.stringify(await ended)).not.toContain(`"${id}"`);
});
