import { LRUCache } from "lru-cache";
import { DUPLICATE } from "../../telemetry/attributes.js";
import type { EndedSpan } from "../../telemetry/spans.js";
import type { ModelStats } from "./browser/view.js";
import { contextRatioOf, durationMsOf, errorOf, modelOf, outcomeOf, text } from "./span-facts.js";

const MAX_MODELS = 16;
const MAX_CALLS = 40;

/** Each model's latest calls. Kept traces would not do: they hold more than their share of bad calls. */
export class ModelHistory {
  readonly #models = new LRUCache<string, ModelStats>({ max: MAX_MODELS });

  add(span: EndedSpan): void {
    if (span.attributes[DUPLICATE]) return;
    const outcome = outcomeOf(span);
    // The length of a call that was abandoned says nothing about the model.
    if (outcome === "incomplete" || outcome === "aborted") return;
    const provider = text(span, "gen_ai.provider.name") ?? "unknown";
    const model = modelOf(span) ?? "unknown";
    const key = `${model}\n${provider}`;
    let stats = this.#models.get(key);
    if (!stats) {
      stats = { provider, model, calls: [] };
      this.#models.set(key, stats);
    }
    if (stats.calls.length === MAX_CALLS) stats.calls.shift();
    stats.calls.push({
      traceId: span.traceId,
      durationMs: durationMsOf(span),
      error: errorOf(span),
      contextRatio: contextRatioOf(span),
    });
  }

  /** By name, so that rows keep their places. */
  list(): ModelStats[] {
    return [...this.#models.keys()].sort().flatMap((key) => this.#models.peek(key) ?? []);
  }
}
