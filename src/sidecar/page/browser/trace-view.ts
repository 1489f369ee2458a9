import { linkTo } from "./api.js";
import { byId, el, holdsSelection, moveWithArrows, update, withKey, withVariables } from "./dom.js";
import { formatDuration, formatPercent, formatTime, plural } from "./format.js";
import { outcomeBadge, sentence, sharesOf, titleOf } from "./marks.js";
import { scaleOf, spanRow, tickMsOf, ticks } from "./span-rows.js";
import type { Waterfall } from "./view.js";

const MAX_FINDINGS = 5;
const SHARE_NAMES = { handler: "plugins", approval: "approval", model: "model", tool: "tools", other: "other" };

const panel = byId("trace");
const rowList = byId("rows");
const showIdle = byId<HTMLInputElement>("show-idle");
const link = byId<HTMLAnchorElement>("trace-link");
const opened = new Set<string>();
let shown: Waterfall | undefined;

function drawHeading(trace: Waterfall): void {
  const { traceId, durationMs, findings } = trace;
  const when = `${formatDuration(durationMs)} at ${formatTime(trace.startAt)}`;
  update(byId("trace-title"), [el("span", {}, titleOf(trace), outcomeBadge(trace.outcome)), el("small", {}, when)]);
  link.href = linkTo(traceId);
  link.textContent = traceId;
  const shares = sharesOf(trace.sharesMs).filter(([, ms]) => ms >= durationMs / 200);
  update(
    byId("legend"),
    shares.map(([kind, ms]) =>
      el(
        "li",
        { class: kind, title: formatDuration(ms) },
        `${SHARE_NAMES[kind]} `,
        el("b", {}, formatPercent(ms / durationMs)),
      ),
    ),
  );
  const said = findings.slice(0, MAX_FINDINGS).map((finding) => {
    const button = { type: "button", "data-key": `${finding.level} ${finding.spanId}`, "data-span": finding.spanId };
    return el("li", { class: finding.level }, el("button", button, ...sentence(finding)));
  });
  const more = findings.length - said.length;
  update(byId("findings"), more > 0 ? [...said, el("li", { class: "more" }, `and ${more} more, marked below`)] : said);
}

function drawRows({ rows, omittedSpans }: Waterfall): void {
  const scale = scaleOf(rows);
  const visible = rows.filter(({ idle }) => !idle || showIdle.checked);
  withVariables(rowList, { tick: tickMsOf(scale) / scale.spanMs });
  update(byId("ticks"), ticks(scale));
  update(
    rowList,
    visible.map((row, index) => spanRow(row, scale, { open: opened.has(row.spanId), isTabStop: index === 0 })),
  );
  const idleCount = rows.filter(({ idle }) => idle).length;
  showIdle.disabled = idleCount === 0;
  byId("idle-count").textContent = `Show idle hooks and handlers (${idleCount})`;
  byId("omitted").textContent =
    omittedSpans > 0 ? `This trace is long: ${plural(omittedSpans, "later span")} not kept.` : "";
}

export const versionShown = (traceId: string) => (shown?.traceId === traceId ? shown.version : undefined);

export function showTrace(trace: Waterfall): void {
  if (trace.traceId !== shown?.traceId) {
    opened.clear();
    byId("trace-body").scrollTop = 0;
  } else if (holdsSelection(panel)) {
    return;
  }
  shown = trace;
  panel.classList.remove("missing");
  drawHeading(trace);
  drawRows(trace);
}

/** A trace that is on show stays, even once the sidecar has let it go. */
export function showMissing(traceId: string): void {
  if (traceId === shown?.traceId) return;
  shown = undefined;
  panel.classList.add("missing");
  byId("missing-id").textContent = traceId;
}

const redraw = () => shown && drawRows(shown);
const clicked = ({ target }: Event) => (target as HTMLElement).closest("button")?.dataset;

showIdle.addEventListener("change", redraw);
rowList.addEventListener("click", (event) => {
  const spanId = clicked(event)?.key;
  if (!spanId) return;
  if (!opened.delete(spanId)) opened.add(spanId);
  redraw();
});
byId("findings").addEventListener("click", (event) => {
  const spanId = clicked(event)?.span;
  if (!spanId) return;
  opened.add(spanId);
  redraw();
  withKey(rowList, spanId)?.focus();
});
moveWithArrows(rowList);

const copy = byId("copy-link");
// Browsers offer the clipboard only on loopback and over TLS. Elsewhere the link beside the button serves.
copy.hidden = !isSecureContext;
copy.addEventListener("click", async () => {
  const url = new URL(link.href);
  url.username = url.password = "";
  await navigator.clipboard.writeText(url.href);
  copy.textContent = "Copied";
  setTimeout(() => copy.replaceChildren("Copy link"), 1500);
});
