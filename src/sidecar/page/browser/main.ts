import { getOverview, getWaterfall } from "./api.js";
import { byId } from "./dom.js";
import { formatTime } from "./format.js";
import { showModels } from "./model-table.js";
import { showPlugins } from "./plugin-table.js";
import { markSelected, showTraces } from "./trace-list.js";
import { showMissing, showTrace, versionShown } from "./trace-view.js";
import type { Overview } from "./view.js";

const POLL_MS = 1000;
const TYPING_MS = 150;

const search = byId<HTMLInputElement>("search");
const pause = byId("pause");
const state = document.body.dataset;
let selectedId: string | undefined;
let paused = false;
let answeredAt: number | undefined;
/** Counts refreshes, so that a late answer cannot replace a newer one. */
let round = 0;
let listAsked = false;
let timer: number | undefined;

function select(traceId: string | undefined): void {
  selectedId = traceId;
  markSelected(traceId);
}

/** A search with one result opens it. With nothing open, the latest problem is the best first look. */
function chooseTrace({ traces }: Overview): void {
  const found = listAsked && search.value.trim() !== "" && traces.length === 1;
  if (selectedId && !found) return;
  const troubled = traces.find(({ finding }) => finding && finding.level !== "note");
  select((troubled ?? traces.find(({ outcome }) => outcome !== "running") ?? traces[0])?.traceId);
}

function showConnection(problem?: string): void {
  state.connection = problem ? "lost" : paused ? "paused" : "live";
  if (!problem) answeredAt = Date.now();
  const since = answeredAt ? ` This is how things stood at ${formatTime(answeredAt)}.` : "";
  const notice = problem ? `${problem}.${since} ${paused ? "Resume to try again." : "Trying again…"}` : "";
  // A screen reader would announce the same words at every poll.
  if (byId("notice").textContent !== notice) byId("notice").textContent = notice;
  byId("connection").textContent = problem ? "Disconnected" : paused ? "Paused" : "Live";
}

async function load(isCurrent: () => boolean): Promise<void> {
  if (!paused || listAsked) {
    const view = document.querySelector<HTMLInputElement>("[name=view]:checked")?.value ?? "";
    const overview = await getOverview(search.value, view);
    if (!isCurrent()) return;
    byId("synthetic").hidden = !overview.synthetic;
    showTraces(overview, listAsked);
    showPlugins(overview.plugins);
    showModels(overview.models);
    chooseTrace(overview);
    state.page = overview.keptTraces > 0 || selectedId ? "traces" : "empty";
    listAsked = false;
  }
  if (!selectedId) return;
  const trace = await getWaterfall(selectedId, versionShown(selectedId));
  if (!isCurrent()) return;
  if (trace === "unknown") showMissing(selectedId);
  else if (trace !== "unchanged") showTrace(trace);
}

async function refresh(): Promise<void> {
  clearTimeout(timer);
  const ownRound = ++round;
  const isCurrent = () => ownRound === round;
  const problem = await load(isCurrent).catch((error: Error) => error.message);
  if (!isCurrent()) return;
  showConnection(problem ?? undefined);
  if (!paused && !document.hidden) timer = setTimeout(poll, POLL_MS);
}

/** A row that is redrawn between the press and the release would lose its click. */
function poll(): void {
  if (document.querySelector("main :active")) timer = setTimeout(poll, POLL_MS);
  else void refresh();
}

function askForList(): void {
  listAsked = true;
  round++;
  clearTimeout(timer);
  timer = setTimeout(refresh, TYPING_MS);
}

function followAddress(): void {
  const address = new URLSearchParams(location.hash.slice(1));
  const traceId = address.get("trace")?.trim().toLowerCase();
  if (traceId) select(traceId);
  if (address.has("q")) {
    search.value = address.get("q")?.slice(0, search.maxLength) ?? "";
    listAsked = true;
  }
  void refresh();
}

search.addEventListener("input", askForList);
search.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" && event.key !== "ArrowDown") return;
  event.preventDefault();
  byId("traces").querySelector("a")?.focus();
});
byId("views").addEventListener("change", askForList);
pause.addEventListener("click", () => {
  paused = !paused;
  pause.textContent = paused ? "Resume" : "Pause";
  void refresh();
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.select();
});
document.addEventListener("click", ({ target, ctrlKey, metaKey }) => {
  const link = (target as Element).closest("a");
  if (!link?.hash.startsWith("#trace=") || ctrlKey || metaKey) return;
  // After a search has opened another trace, the address can already name the one that is clicked.
  if (link.hash === location.hash) followAddress();
  byId("trace").scrollIntoView({ block: "nearest" });
});
document.addEventListener("visibilitychange", () => paused || refresh());
window.addEventListener("hashchange", followAddress);

const { origin, pathname } = new URL("..", import.meta.url);
for (const slot of document.querySelectorAll(".own-url")) slot.textContent = origin + pathname.slice(0, -1);
followAddress();
