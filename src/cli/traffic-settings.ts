import { z } from "zod";
import type { PriceOverrides } from "../providers/prices.js";
import type { UpstreamSetting } from "../traffic/upstream.js";

const NAME = /^[A-Za-z0-9][\w.-]{0,63}$/;
const NAME_RULE = "must be up to 64 letters, digits, dots, dashes or underscores, starting with a letter or digit";

// The messages leave the URL out, since a mistyped one may hold a key.
const url = z
  .string()
  .trim()
  .superRefine((text, context) => {
    const parsed = URL.parse(text);
    if (parsed?.protocol !== "http:" && parsed?.protocol !== "https:") {
      context.addIssue("must be a URL that starts with http:// or https://");
    } else if (parsed.username || parsed.password) {
      context.addIssue("must not hold a user name or password; clients send their own credentials");
    }
  });

const upstream = z.preprocess(
  (setting) => (typeof setting === "string" ? { url: setting } : setting),
  z.strictObject({ url, provider: z.string().regex(NAME, NAME_RULE).optional() }),
);

/** The config key `upstreams`: the name in `/proxy/NAME/` to a base URL, or to `{ url, provider }`. */
export const upstreamsSchema = z.record(z.string().regex(NAME), upstream, {
  error: (issue) => (issue.code === "invalid_key" ? `an upstream's name ${NAME_RULE}` : undefined),
}) satisfies z.ZodType<Record<string, UpstreamSetting>>;

const usd = z.number().nonnegative();

/** The config key `prices`: `model` or `provider/model` to what replaces the price library's figures. */
export const pricesSchema = z.record(
  z.string().min(1),
  z.strictObject({
    usdPerMillionTokens: z
      .strictObject({ input: usd, output: usd, cacheRead: usd.optional(), cacheWrite: usd.optional() })
      .optional(),
    contextWindowTokens: z.int().positive().optional(),
  }),
) satisfies z.ZodType<PriceOverrides>;
