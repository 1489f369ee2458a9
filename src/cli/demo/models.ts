import type { PriceOverrides } from "../../providers/prices.js";

/** Invented models, so that synthetic errors and costs cannot be taken for a real provider's. */
export const MODELS = {
  "demo-large": { upstream: "demo-anthropic", windowTokens: 200_000, firstChunkMs: 320, usdPerMillionInput: 3 },
  "demo-small": { upstream: "demo-openai", windowTokens: 128_000, firstChunkMs: 110, usdPerMillionInput: 0.25 },
  "demo-reasoner": { upstream: "demo-openai", windowTokens: 256_000, firstChunkMs: 700, usdPerMillionInput: 2 },
  "demo-local": { upstream: "demo-openai", windowTokens: 32_000, firstChunkMs: 450, usdPerMillionInput: undefined },
} as const;

export type Model = keyof typeof MODELS;

export const PRICES: PriceOverrides = Object.fromEntries(
  Object.entries(MODELS).map(([model, { windowTokens, usdPerMillionInput: input }]) => [
    model,
    {
      contextWindowTokens: windowTokens,
      usdPerMillionTokens: input && { input, output: input * 5, cacheRead: input / 10, cacheWrite: input * 1.25 },
    },
  ]),
);

/** A number within 30% of `typical`. */
export const about = (typical: number): number => Math.round(typical * (0.7 + 0.6 * Math.random()));
