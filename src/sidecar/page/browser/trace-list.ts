import { linkTo } from "./api.js";
import { byId, el, isBeingRead, moveWithArrows, update } from "./dom.js";
import { formatDuration, formatTime, plural } from "./format.js";
import { outcomeBadge, sentence, shareBar, titleOf, workOf } from "./marks.js";
import type { Listing, Summary } from "./view.js";

const list = byId("traces");
const newer = byId("newer");
let latest: Summary[] = [];
let shown: Summary[] = [];
let selectedId: string | undefined;

function item(trace: Summary, isTabStop: boolean): HTMLElement {
  const { traceId, finding } = trace;
  const link = {
    href: linkTo(traceId),
    "data-key": traceId,
    tabindex: isTabStop ? "0" : "-1",
    "aria-current": traceId === selectedId ? "true" : undefined,
  };
  return el(
    "li",
    {},
    el(
      "a",
      link,
      el("time", {}, formatTime(trace.startAt)),
      el("span", { class: "title" }, el("span", {}, titleOf(trace)), outcomeBadge(trace.outcome)),
      shareBar(trace),
      el("span", { class: "figure" }, formatDuration(trace.durationMs)),
      // Always there, so that a row keeps its height when a finding arrives.
      finding
        ? el(
            "span",
            { class: `remark ${finding.level}`, title: `${finding.subject} ${finding.text}` },
            ...sentence(finding),
          )
        : el("span", { class: "remark" }, workOf(trace)),
    ),
  );
}

function draw(holdOrder: boolean): void {
  const current = new Map(latest.map((trace) => [trace.traceId, trace]));
  shown = holdOrder && shown.length > 0 ? shown.map((trace) => current.get(trace.traceId) ?? trace) : latest;
  const waiting = latest.filter((trace) => !shown.includes(trace)).length;
  newer.hidden = waiting === 0;
  newer.textContent = `Show ${waiting} new`;
  const tabStop = shown.find(({ traceId }) => traceId === selectedId) ?? shown[0];
  update(
    list,
    shown.map((trace) => item(trace, trace === tabStop)),
  );
}

function catchUp(): void {
  list.scrollTop = 0;
  draw(false);
}

/** While the list is being read, its rows change in place and new ones wait, unless the reader `asked` for these. */
export function showTraces({ traces, matchingTraces, keptTraces, hiddenHooks }: Listing, asked: boolean): void {
  latest = traces;
  if (asked) catchUp();
  else draw(list.scrollTop > 0 || isBeingRead(list));
  const matching = matchingTraces < keptTraces ? `${matchingTraces} of ` : "";
  const cut = traces.length < matchingTraces ? `, ${traces.length} listed` : "";
  const hidden = hiddenHooks > 0 ? `, ${plural(hiddenHooks, "idle hook")} hidden` : "";
  byId("trace-count").textContent = `${matching}${keptTraces} kept${cut}${hidden}`;
  byId("no-match").hidden = shown.length > 0;
}

export function markSelected(traceId: string | undefined): void {
  selectedId = traceId;
  draw(true);
}

newer.addEventListener("click", () => {
  catchUp();
  list.querySelector("a")?.focus();
});
moveWithArrows(list);
