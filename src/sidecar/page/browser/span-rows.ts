import { el, withVariables } from "./dom.js";
import { formatDuration } from "./format.js";
import { outcomeBadge } from "./marks.js";
import type { Row } from "./view.js";

const MAX_TICKS = 6;

/** The stretch of time that the bars share. */
export interface Scale {
  fromMs: number;
  spanMs: number;
}

/** Idle hooks do not count: one can come long after its run. */
export function scaleOf(rows: Row[]): Scale {
  const busy = rows.filter(({ idle }) => !idle);
  const fromMs = Math.min(...busy.map(({ offsetMs }) => offsetMs));
  const toMs = Math.max(...busy.map(({ offsetMs, durationMs }) => offsetMs + durationMs));
  return { fromMs, spanMs: Math.max(toMs - fromMs, 1) };
}

/** The time between ticks: 1, 2 or 5 times a power of ten. */
export function tickMsOf({ spanMs }: Scale): number {
  const power = 10 ** Math.floor(Math.log10(spanMs / MAX_TICKS));
  return power * ([1, 2, 5].find((factor) => spanMs / (power * factor) <= MAX_TICKS) ?? 10);
}

export function ticks(scale: Scale): HTMLElement[] {
  const tickMs = tickMsOf(scale);
  // A label in the last tenth would run past the edge.
  return Array.from({ length: Math.ceil((scale.spanMs * 0.9) / tickMs) }, (_, index) => {
    const ms = Number((index * tickMs).toPrecision(3));
    const label = ms === 0 ? "0" : scale.spanMs < 1000 ? `${ms} ms` : `${ms / 1000} s`;
    return withVariables(el("span", {}, label), { from: ms / scale.spanMs });
  });
}

function details(row: Row): HTMLElement {
  const facts = { span: row.spanId, start: `+${formatDuration(Math.max(0, row.offsetMs))}`, ...row.attributes };
  const shown = (value: unknown) => (typeof value === "number" ? `${Number(value.toFixed(6))}` : `${value}`);
  return el(
    "dl",
    {},
    ...Object.entries(facts).flatMap(([name, value]) => [el("dt", {}, name), el("dd", {}, shown(value))]),
  );
}

export function spanRow(
  row: Row,
  { fromMs, spanMs }: Scale,
  state: { open: boolean; isTabStop: boolean },
): HTMLElement {
  const { kind, label, outcome, durationMs } = row;
  const errorClass = `${row.attributes["error.type"] ?? ""}`.replace("_OTHER", "");
  const bar = withVariables(el("i", { class: `bar ${kind} ${outcome === "blocked" ? outcome : ""}` }), {
    from: Math.min(Math.max((row.offsetMs - fromMs) / spanMs, 0), 1),
    share: durationMs / spanMs,
    waited: (row.firstChunkMs ?? 0) / (durationMs || 1),
  });
  const name = el(
    "span",
    { class: "name", title: label },
    el("span", { class: `kind ${kind}` }, kind === "handler" ? "plugin" : kind),
    el("span", {}, label),
    outcomeBadge(outcome, errorClass || outcome),
  );
  const classes = [
    `${kind}-row`,
    row.level,
    row.idle && "idle",
    row.background && "background",
    outcome === "running" && "running",
  ];
  const button = {
    type: "button",
    class: classes.filter(Boolean).join(" "),
    "data-key": row.spanId,
    "aria-expanded": `${state.open}`,
    tabindex: state.isTabStop ? "0" : "-1",
  };
  return el(
    "li",
    {},
    el(
      "button",
      button,
      withVariables(name, { depth: row.depth }),
      el("span", { class: "figure" }, durationMs > 0 ? formatDuration(durationMs) : ""),
      el("span", { class: "track" }, bar),
    ),
    state.open && details(row),
  );
}
