import fc from "fast-check";
import { expect, it } from "vitest";
import { apiOfPath, RequestReader } from "../../src/providers/index.js";
import { cutAt } from "../support/upstream.js";

function read(path, ...pieces) {
  const reader = new RequestReader(apiOfPath(path), path);
  for (const piece of pieces) reader.write(piece);
  return reader.end();
}

it.each([
  ["/openai/deployments/d/chat/completions", "openai-chat"],
  ["/backend/responses", "openai-responses"],
  ["/v1/embeddings", "openai-embeddings"],
  ["/anthropic/v1/messages", "anthropic-messages"],
  ["/v1/projects/p/locations/l/publishers/google/models/m:streamGenerateContent", "gemini"],
  ["/ollama/api/generate", "ollama"],
  ["/v1/models", undefined],
  ["/v1/messages/count_tokens", undefined],
  ["/v1/threads/t1/messages", undefined],
  ["/v1/responses/r1/cancel", undefined],
  ["/v1beta/models/m:countTokens", undefined],
])("takes %s for %s", (path, api) => {
  expect(apiOfPath(path)).toBe(api);
});

it("finds the top-level model and stream wherever they stand, never those in a tool's input", () => {
  const decoy = { model: "from-a-tool", stream: true, text: '\\","model":"quoted\\' };
  fc.assert(
    fc.property(fc.jsonValue(), fc.jsonValue(), fc.boolean(), fc.array(fc.nat()), (before, after, stream, offsets) => {
      const body = { before, messages: [decoy], model: "modèle", quote: decoy.text, stream, tools: decoy, after };
      const bytes = Buffer.from(JSON.stringify(body, null, offsets.length % 2));
      expect(read("/v1/messages", ...cutAt(bytes, offsets))).toEqual({ model: "modèle", stream });
    }),
    { seed: 20270102, numRuns: 300 },
  );
});

it("takes the model from the path for Gemini and for an Azure deployment", () => {
  expect(read("/v1beta/models/gemini-2.5-pro:streamGenerateContent", "{}")).toEqual({
    model: "gemini-2.5-pro",
    stream: true,
  });
  expect(read("/openai/deployments/prod/chat/completions", "{}")).toEqual({ model: "prod", stream: false });
});

it("knows that Ollama streams by default", () => {
  expect(read("/api/chat", '{"model":"m"}').stream).toBe(true);
  expect(read("/api/chat", '{"model":"m","stream":false}').stream).toBe(false);
});

it.each(["not json", '{"model":}', '{"model":["m"]}', `{"model":"${"m".repeat(9000)}"}`])(
  "finds no model in a bad body",
  (body) => {
    expect(read("/v1/responses", body)).toEqual({ model: undefined, stream: false });
  },
);
