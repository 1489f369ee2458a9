import { el, withVariables } from "./dom.js";
import { plural } from "./format.js";
import type { Finding, Shares, Summary } from "./view.js";

const TONES: Record<string, string> = {
  error: "failed",
  timeout: "failed",
  refused: "failed",
  blocked: "blocked",
  deny: "blocked",
  cancelled: "blocked",
  running: "running",
};

/** Nothing for the usual outcomes, so that the others stand out. */
export const outcomeBadge = (outcome: string, label = outcome) =>
  outcome !== "ok" && outcome !== "completed" && el("span", { class: `badge ${TONES[outcome] ?? ""}` }, label);

export const sentence = ({ subject, text }: Finding) => [el("b", {}, subject), ` ${text}`];

export function titleOf({ kind, title, outcome }: Summary): string {
  // A run's agent is known only from its own span, which comes last.
  if (kind === "run" && outcome === "running") return "run";
  return kind === "run" ? title : `${kind} ${title}`;
}

/** What a trace did, in a few words. */
export function workOf({ modelCalls, toolCalls, costUsd }: Summary): string {
  const cost = costUsd > 0 && `$${costUsd < 1 ? costUsd.toPrecision(2) : costUsd.toFixed(2)}`;
  const parts = [modelCalls > 0 && plural(modelCalls, "model call"), toolCalls > 0 && plural(toolCalls, "tool"), cost];
  return parts.filter(Boolean).join(" · ") || "hooks only";
}

export const sharesOf = (sharesMs: Shares) =>
  (Object.entries(sharesMs) as [keyof Shares, number][]).filter(([, ms]) => ms > 0);

export const shareBar = ({ sharesMs, durationMs }: Summary) =>
  el(
    "span",
    { class: "shares", "aria-hidden": "true" },
    ...sharesOf(sharesMs).map(([kind, ms]) => withVariables(el("i", { class: kind }), { share: ms / durationMs })),
  );
