import { linkTo } from "./api.js";
import { byId, el, isBeingRead, update, withVariables } from "./dom.js";
import { formatDuration, formatPercent } from "./format.js";
import type { CallPoint, ModelStats } from "./view.js";

const FULL_RATIO = 0.9;

interface Measure {
  /** The height of a call's bar, from 0 to 1. */
  height(call: CallPoint): number;
  describe(call: CallPoint): string;
  tone(call: CallPoint): string | undefined;
}

/** A bar for each call. The keyboard reaches the tallest through the figure beside the plot. */
function plot(calls: CallPoint[], { height, describe, tone }: Measure): HTMLElement {
  const bars = calls.map((call) => {
    const link = { href: linkTo(call.traceId), tabindex: "-1", title: describe(call), class: tone(call) };
    return withVariables(el("a", link), { share: Math.min(height(call), 1) });
  });
  return el("span", { class: "plot model", "aria-hidden": "true" }, ...bars);
}

function cell(calls: CallPoint[], measure: Measure, key: string, figure: (call: CallPoint) => string): HTMLElement {
  const [peak] = calls.toSorted((a, b) => measure.height(b) - measure.height(a));
  const link = peak && el("a", { href: linkTo(peak.traceId), "data-key": key }, figure(peak));
  return el("td", {}, el("div", {}, plot(calls, measure), link ?? el("span", { class: "zero" }, "–")));
}

function row({ provider, model, calls }: ModelStats): HTMLElement {
  const longestMs = Math.max(1, ...calls.map(({ durationMs }) => durationMs));
  const durations = calls.flatMap(({ durationMs, error }) => (error ? [] : durationMs)).sort((a, b) => a - b);
  const medianMs = durations[durations.length >> 1];
  const errors = calls.length - durations.length;
  const duration = ({ durationMs }: CallPoint) => formatDuration(durationMs);
  const context = ({ contextRatio = 0 }: CallPoint) => formatPercent(contextRatio);
  const latency: Measure = {
    height: ({ durationMs }) => durationMs / longestMs,
    describe: (call) => (call.error ? `${call.error} after ${duration(call)}` : duration(call)),
    tone: ({ error }) => error && "failed",
  };
  const contextUse: Measure = {
    height: ({ contextRatio = 0 }) => contextRatio,
    describe: context,
    tone: ({ contextRatio = 0 }) => (contextRatio >= FULL_RATIO ? "slow" : undefined),
  };
  const name = `${provider}/${model}`;
  return el(
    "tr",
    {},
    el(
      "th",
      { scope: "row", title: name },
      model,
      el("small", {}, errors > 0 && el("span", { class: "failed" }, `${errors} failed · `), provider),
    ),
    el("td", { class: "optional" }, medianMs === undefined ? "–" : formatDuration(medianMs)),
    cell(calls, latency, `latency ${name}`, duration),
    cell(
      calls.filter(({ contextRatio }) => contextRatio !== undefined),
      contextUse,
      `context ${name}`,
      context,
    ),
  );
}

export function showModels(models: ModelStats[]): void {
  byId("no-models").hidden = models.length > 0;
  const body = byId("model-rows");
  if (body.childElementCount === 0 || !isBeingRead(byId("models"))) update(body, models.map(row));
}
