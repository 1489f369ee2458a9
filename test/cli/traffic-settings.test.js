import { expect, it } from "vitest";
import { pricesSchema, upstreamsSchema } from "../../src/cli/traffic-settings.js";

const complaint = (schema, value) => schema.safeParse(value).error?.issues[0].message;

it("takes an upstream as a URL or as an object", () => {
  const eu = { url: "https://eu.example/v1", provider: "openai" };
  expect(upstreamsSchema.parse({ local: " http://127.0.0.1:11434 ", eu })).toEqual({
    local: { url: "http://127.0.0.1:11434" },
    eu,
  });
});

it.each([
  [{ a: "localhost:11434" }, "starts with http://"],
  [{ a: "https://me:SECRET@example.com" }, "user name or password"],
  [{ "a/b": "https://example.com" }, "name must be"],
  [{ a: { url: "https://example.com", provder: "x" } }, "provder"],
])("says what is wrong with the upstreams %j", (upstreams, cause) => {
  expect(complaint(upstreamsSchema, upstreams)).toContain(cause);
});

it("refuses half a price, a negative one and a misspelt key", () => {
  const accepts = (override) => pricesSchema.safeParse({ m: override }).success;
  expect(accepts({ usdPerMillionTokens: { input: 0, output: 1 }, contextWindowTokens: 8192 })).toBe(true);
  expect(accepts({ usdPerMillionTokens: { input: 1 } })).toBe(false);
  expect(accepts({ usdPerMillionTokens: { input: -1, output: 1 } })).toBe(false);
  expect(accepts({ contextWindow: 8192 })).toBe(false);
});
