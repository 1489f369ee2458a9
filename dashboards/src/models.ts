import { MODEL, PROVIDER } from "../../src/telemetry/metrics/definitions.js";
import { BY_MODEL, modelColumns } from "./columns.js";
import { config } from "./config.js";
import { dashboard, TARGETS } from "./dashboard.js";
import { headlines } from "./headlines.js";
import { failoverSpans, modelSpans, sameErrorType } from "./links.js";
import { eventGraph, graph, stat, table } from "./panels.js";
import { INTERVAL, metricsOf, RANGE, ratio } from "./promql.js";
import { completedCalls } from "./subjects.js";

const variables = { [PROVIDER]: "provider", [MODEL]: "model" };
const metrics = metricsOf(TARGETS, variables);
const top = headlines(metrics);

const NAME = `{{${PROVIDER}}}/{{${MODEL}}}`;
const tokens = (type: string) => metrics.tokens.total.where("gen_ai_token_type", type);
const { bound } = config.fullContextRatio;
const nearlyFull = modelSpans(
  "Traces of the fullest calls",
  `span.gen_ai.usage.input_tokens > span.contextTokenBudget * ${bound}`,
);

export const models = dashboard({
  name: "models",
  title: "Models",
  about: "Latency, errors, tokens, cost and context use of each model.",
  filters: { variables, from: metricsOf(TARGETS).modelCalls },
  layout: [
    [
      top.modelCalls(),
      top.modelErrors(),
      top.cost(),
      top.count("Input tokens", "Cached tokens are included.", tokens("input")),
      top.count("Output tokens", "Reasoning tokens are included.", tokens("output")),
      stat({
        title: "Cache hits",
        about: "The share of input tokens that were read from the provider's cache.",
        unit: "percentunit",
        expr: ratio(metrics.cacheReadTokens.events(RANGE), tokens("input").events(RANGE)),
      }),
      top.count("Calls without a price", "Cost leaves these out. Set `prices` for them.", metrics.callsWithoutPrice),
      top.count("Calls without usage", "Completed calls that reported no tokens.", metrics.callsWithoutUsage),
    ],
    [
      table({
        title: "Models",
        about: "Each model over the whole range. A figure opens the traces behind it.",
        columns: [
          ...modelColumns(metrics),
          {
            title: "First chunk p95",
            unit: "s",
            expr: metrics.firstChunk.quantileOfRange(0.95, BY_MODEL),
          },
          {
            title: "Context nearly full",
            unit: "short",
            expr: `${metrics.contextUsed.eventsAbove(bound, RANGE, BY_MODEL)} >= 0.5`,
            bad: 1,
            link: nearlyFull,
          },
          {
            title: "Context budget",
            unit: "short",
            expr: `max by (${BY_MODEL.join(", ")}) (${metrics.contextBudget})`,
          },
        ],
      }),
    ],
    "Errors",
    [
      eventGraph({
        title: "Errors by class",
        about: "An HTTP status, or the kind of failure. Aborted calls are not errors.",
        lines: {
          [`${NAME} {{error_type}}`]: metrics.modelDuration.count
            .except("error_type", "", "aborted")
            .events(INTERVAL, [...BY_MODEL, "error_type"]),
        },
        link: modelSpans("Traces of these errors", sameErrorType),
      }),
      eventGraph({
        title: "Failovers",
        about: "Runs that gave up on this model for another.",
        lines: { [`${NAME} {{reason}}`]: metrics.failovers.events(INTERVAL, [...BY_MODEL, "reason"]) },
        link: failoverSpans("Traces of these failovers"),
      }),
      graph({
        title: "Rate limit left",
        about: "The share of the provider's limit left after the latest call. Only the proxy and `fetch` see it.",
        unit: "percentunit",
        lines: { [`${NAME} {{resource}}`]: `min by (${BY_MODEL.join(", ")}, resource) (${metrics.rateLimitHeadroom})` },
      }).max(1),
    ],
    "Latency",
    [
      graph({
        title: "Call time",
        about: "Completed calls only: failures are often instant, and would make an outage look fast.",
        unit: "s",
        lines: {
          [`${NAME} p95`]: completedCalls(metrics).quantile(0.95, BY_MODEL),
          [`${NAME} p50`]: completedCalls(metrics).quantile(0.5, BY_MODEL),
        },
        link: modelSpans("Traces of this model"),
        exemplars: true,
      }),
      graph({
        title: "First chunk, p95",
        about: "From the request to the first chunk of a stream.",
        unit: "s",
        lines: { [NAME]: metrics.firstChunk.quantile(0.95, BY_MODEL) },
        link: modelSpans("Traces of this model"),
        exemplars: true,
      }),
      graph({
        title: "Calls per minute",
        about: "Calls of every outcome, counted as they end.",
        unit: "opm",
        lines: { [NAME]: `60 * ${metrics.modelCalls.rate(BY_MODEL)}` },
      }),
    ],
    "Tokens and cost",
    [
      graph({
        title: "Cost per hour",
        about: "What an hour would cost at the pace of the moment, by agent and model.",
        unit: "currencyUSD",
        lines: { [`{{agent}} on ${NAME}`]: `3600 * ${metrics.cost.rate(["agent", ...BY_MODEL])}` },
        link: modelSpans("Traces of this model"),
      }),
      table({
        title: "Cost by agent",
        about: "Who spent it, over the whole range.",
        columns: [
          {
            title: "Cost",
            unit: "currencyUSD",
            expr: `${metrics.cost.events(RANGE, ["agent", ...BY_MODEL])} > 0`,
            link: modelSpans("Traces of this model"),
          },
        ],
      }),
    ],
    [
      graph({
        title: "Tokens per minute",
        about: "Cache reads and writes are part of the input, and reasoning is part of the output.",
        unit: "short",
        lines: {
          input: `60 * ${tokens("input").rate()}`,
          "input: cache read": `60 * ${metrics.cacheReadTokens.rate()}`,
          "input: cache write": `60 * ${metrics.cacheWriteTokens.rate()}`,
          output: `60 * ${tokens("output").rate()}`,
          "output: reasoning": `60 * ${metrics.reasoningTokens.rate()}`,
        },
      }),
      graph({
        title: "Cache hits by model",
        about: "The share of input read from the cache. A fall often means that a plugin changes the prompt's start.",
        unit: "percentunit",
        lines: { [NAME]: ratio(metrics.cacheReadTokens.rate(BY_MODEL), tokens("input").rate(BY_MODEL)) },
      }).max(1),
      graph({
        title: "Context used, p95",
        about: "A call's input tokens as a share of its context budget.",
        unit: "percentunit",
        lines: { [NAME]: metrics.contextUsed.quantile(0.95, BY_MODEL) },
        bad: bound,
        link: modelSpans("Traces of this model"),
      }).max(1),
    ],
  ],
});
