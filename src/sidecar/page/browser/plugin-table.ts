import { linkTo } from "./api.js";
import { byId, el, isBeingRead, update, withVariables } from "./dom.js";
import { formatCount, formatDuration } from "./format.js";
import type { PluginStats } from "./view.js";

const count = (value: number, tone: string) => el("td", { class: value > 0 ? tone : "zero" }, formatCount(value));

function row({ plugin, hook, calls, meanMs, blocks, failures, slowest }: PluginStats, longestMs: number): HTMLElement {
  const link = slowest && { href: linkTo(slowest.traceId), "data-key": `${hook} ${plugin}`, class: "meter handler" };
  return el(
    "tr",
    {},
    el("th", { scope: "row", title: `${plugin} in ${hook}` }, plugin, el("small", {}, hook)),
    el(
      "td",
      {},
      slowest
        ? withVariables(el("a", link, formatDuration(slowest.durationMs)), { share: slowest.durationMs / longestMs })
        : "–",
    ),
    el("td", {}, formatDuration(meanMs)),
    el("td", { class: "optional" }, formatCount(calls)),
    count(blocks, "blocked"),
    count(failures, "failed"),
  );
}

export function showPlugins(plugins: PluginStats[]): void {
  byId("no-plugins").hidden = plugins.length > 0;
  const body = byId("plugin-rows");
  if (body.childElementCount > 0 && isBeingRead(byId("plugins"))) return;
  const longestMs = Math.max(1, ...plugins.map(({ slowest }) => slowest?.durationMs ?? 0));
  update(
    body,
    plugins.map((stats) => row(stats, longestMs)),
  );
}
