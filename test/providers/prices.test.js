import { calcPrice, waitForUpdate } from "@pydantic/genai-prices";
import { expect, it } from "vitest";
import { PriceList } from "../../src/providers/prices.js";

const local = { provider: "local", url: "http://127.0.0.1:8000/v1" };
const usage = { input: 1_000_000, output: 1_000_000, cacheRead: 400_000 };
const plain = { units: {} };
const cost = (model, { seller = local, overrides, billing = plain, counts = usage } = {}) =>
  new PriceList(overrides).costUsd(seller, [model].flat(), counts, billing);

it("charges cached tokens once, at their own price", () => {
  expect(cost("gpt-4o-mini")).toBeCloseTo(0.6 * 0.15 + 0.4 * 0.075 + 0.6);
});

it("agrees with the library on every model it lists, for short and long prompts", async () => {
  const prices = new PriceList();
  let compared = 0;
  for (const { id: providerId, models } of await waitForUpdate()) {
    for (const [{ id }, input] of models.flatMap((model) => [1000, 900_000].map((input) => [model, input]))) {
      const units = { input_tokens: input, output_tokens: 70, cache_read_tokens: 500, cache_write_tokens: 30 };
      const listed = calcPrice({ ...units, output_reasoning_tokens: 9 }, id, { providerId });
      if (!listed) continue;
      const counts = { input, output: 70, cacheRead: 500, cacheWrite: 30, reasoning: 9 };
      expect(prices.costUsd({ ...local, provider: providerId }, [id], counts, plain), id).toBeCloseTo(
        listed.total_price,
        10,
      );
      compared++;
    }
  }
  expect(compared).toBeGreaterThan(1000);
});

it("has no price for an unknown model, or for open weights on an unknown host", () => {
  expect([cost("mystery"), cost("deepseek-r1:8b"), cost("gpt-oss-120b")]).toEqual([undefined, undefined, undefined]);
});

it("prices open weights by the host's address or the provider's name", () => {
  const byAddress = cost("llama3-8b-8192", { seller: { provider: "fast", url: "https://api.groq.com/openai" } });
  expect(byAddress).toBeGreaterThan(0);
  expect(cost("llama3-8b-8192", { seller: { ...local, provider: "groq" } })).toBe(byAddress);
});

it("charges more for hour-long cache writes and less for the flex tier", () => {
  const counts = { input: 1000, output: 0, cacheWrite: 1000 };
  expect(cost("claude-haiku-4-5", { counts })).toBeCloseTo(0.00125, 8);
  expect(cost("claude-haiku-4-5", { counts, billing: { units: { cache_write_1h_tokens: 1000 } } })).toBeCloseTo(
    0.002,
    8,
  );
  expect(cost("gpt-5.4", { billing: { units: {}, serviceTier: "flex" } })).toBeLessThan(cost("gpt-5.4"));
});

it("prefers an override, the provider's own first, then the cost a provider states", () => {
  const rates = (input) => ({ usdPerMillionTokens: { input, output: 0 } });
  const billing = { units: {}, costUsd: 7 };
  expect(cost("gpt-4o", { billing })).toBe(7);
  expect(cost(["gpt-4o-2024-08-06", "gpt-4o"], { billing, overrides: { "gpt-4o": rates(2) } })).toBe(2);
  expect(cost("gpt-4o", { overrides: { "gpt-4o": rates(2), "local/gpt-4o": rates(0) } })).toBe(0);
});

it("overrides a context window without losing the library's price", () => {
  const overrides = { "gpt-4o-mini": { contextWindowTokens: 8000 } };
  expect(new PriceList().contextWindowTokens(local, "gpt-4o-mini")).toBe(128_000);
  expect(new PriceList(overrides).contextWindowTokens(local, "gpt-4o-mini")).toBe(8000);
  expect(cost("gpt-4o-mini", { overrides })).toBe(cost("gpt-4o-mini"));
});
