import { createRequire } from "node:module";
import type * as PriceLibrary from "@pydantic/genai-prices";
import { LRUCache } from "lru-cache";
import type { Billing, Usage } from "./format.js";

/** US dollars for a million tokens. Cached tokens cost the same as other input unless their rate is given. */
interface Rates {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}

export interface PriceOverride {
  usdPerMillionTokens?: Rates;
  contextWindowTokens?: number;
}

/** Keyed by `model` or `provider/model`. */
export type PriceOverrides = Record<string, PriceOverride>;

/** Who serves a model. */
export interface Seller {
  provider: string;
  url: string;
}

interface ModelTerms {
  rates?: Rates;
  contextWindowTokens?: number;
  listing?: Listing;
}

/** Where the library lists a model, and its prices as last looked up. */
interface Listing {
  model: string;
  providerId: string;
  current?: { minute: number; serviceTier: string | undefined; prices: PriceLibrary.ModelPrice };
}

/**
 * Behind an unknown host, a model gets its maker's price only if nobody else can run it. Open weights may be running
 * on the user's own machine, where any price would be invented.
 */
const CLOSED_MODEL = /^(?:gpt-(?!oss)|chatgpt-|o\d|text-embedding-|claude-|gemini-|grok-)/i;
const MAX_CACHED_MODELS = 1000;

/** Prices and context windows: the overrides first, then the price library. */
export class PriceList {
  // Loaded here, not imported: it takes 35 ms and 20 MB, which only users of the proxy or the wrapper should pay.
  readonly #library: typeof PriceLibrary = createRequire(import.meta.url)("@pydantic/genai-prices");
  readonly #overrides: Map<string, PriceOverride>;
  readonly #terms = new LRUCache<string, ModelTerms>({ max: MAX_CACHED_MODELS });

  constructor(overrides: PriceOverrides = {}) {
    this.#overrides = new Map(Object.entries(overrides));
  }

  /** The library's name for the provider at `url`. */
  providerAt(url: string): string | undefined {
    return this.#library.findProvider({ providerApiUrl: url })?.id;
  }

  contextWindowTokens(seller: Seller, model: string): number | undefined {
    return this.#termsOf(seller, model).contextWindowTokens;
  }

  /**
   * `models` are the names the call went by, the most exact first. Undefined when none has a price.
   * Throws on counts that contradict each other, such as more cached tokens than input.
   */
  costUsd(seller: Seller, models: string[], usage: Usage, billing: Billing): number | undefined {
    const terms = models.map((model) => this.#termsOf(seller, model));
    const override = terms.find((each) => each.rates)?.rates;
    if (override) return costAt(override, usage);
    if (billing.costUsd !== undefined) return billing.costUsd;
    const listing = terms.find((each) => each.listing)?.listing;
    if (!listing) return undefined;
    const rates = Object.values(billing.units).some(Boolean) ? undefined : this.#listedRates(listing, usage, billing);
    if (rates) return costAt(rates, usage);
    const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0, reasoning = 0 } = usage;
    return this.#calculate(listing, billing, {
      ...billing.units,
      input_tokens: input,
      output_tokens: output,
      cache_read_tokens: cacheRead,
      cache_write_tokens: cacheWrite,
      // Hosts that count reasoning with another tokeniser can state more of it than output.
      output_reasoning_tokens: Math.min(reasoning, output),
    })?.total_price;
  }

  /**
   * The library's rates for a call that used only plain tokens, if they are all that the model charges for. Its general
   * calculation takes longer than the rest of the tap. Prices change at whole minutes, by date or by time of day.
   */
  #listedRates(listing: Listing, { input = 0 }: Usage, billing: Billing): Rates | undefined {
    const minute = Math.floor(Date.now() / 60_000);
    if (listing.current?.minute !== minute || listing.current.serviceTier !== billing.serviceTier) {
      const prices = this.#calculate(listing, billing, {})?.model_price ?? {};
      listing.current = { minute, serviceTier: billing.serviceTier, prices };
    }
    const { prices } = listing.current;
    if (prices.requests_kcount !== undefined || prices.output_reasoning_mtok !== undefined) return undefined;
    const rate = (price: PriceLibrary.ModelPrice[string]) =>
      typeof price === "object" ? (price.tiers.findLast((tier) => input > tier.start)?.price ?? price.base) : price;
    return {
      input: rate(prices.input_mtok) ?? 0,
      output: rate(prices.output_mtok) ?? 0,
      cacheRead: rate(prices.cache_read_mtok),
      cacheWrite: rate(prices.cache_write_mtok),
    };
  }

  #calculate({ model, providerId }: Listing, { serviceTier }: Billing, units: PriceLibrary.Usage) {
    const priceContext = serviceTier ? { service_tier: serviceTier } : undefined;
    return this.#library.calcPrice(units, model, { providerId, priceContext });
  }

  #termsOf(seller: Seller, model: string): ModelTerms {
    const key = `${seller.provider} ${seller.url} ${model}`;
    let terms = this.#terms.get(key);
    if (!terms) {
      terms = this.#lookUp(seller, model);
      this.#terms.set(key, terms);
    }
    return terms;
  }

  #lookUp({ provider, url }: Seller, model: string): ModelTerms {
    const override = { ...this.#overrides.get(model), ...this.#overrides.get(`${provider}/${model}`) };
    const listed =
      this.#library.calcPrice({}, model, { providerId: this.providerAt(url) ?? provider }) ??
      (CLOSED_MODEL.test(model) ? this.#library.calcPrice({}, model) : null);
    return {
      rates: override.usdPerMillionTokens,
      contextWindowTokens: override.contextWindowTokens ?? listed?.model.context_window,
      listing: listed ? { model, providerId: listed.provider.id } : undefined,
    };
  }
}

function costAt(rates: Rates, { input = 0, output = 0, cacheRead = 0, cacheWrite = 0 }: Usage): number {
  const uncached = input - cacheRead - cacheWrite;
  if (uncached < 0) throw new RangeError("more cached tokens than input tokens");
  const cached = cacheRead * (rates.cacheRead ?? rates.input) + cacheWrite * (rates.cacheWrite ?? rates.input);
  return (uncached * rates.input + cached + output * rates.output) / 1e6;
}
