import type { Builder } from "@grafana/grafana-foundation-sdk/cog";
import * as common from "@grafana/grafana-foundation-sdk/common";
import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";
import * as prometheus from "@grafana/grafana-foundation-sdk/prometheus";
import { PanelBuilder as Stat } from "@grafana/grafana-foundation-sdk/stat";
import { PanelBuilder as Table } from "@grafana/grafana-foundation-sdk/table";
import { PanelBuilder as Graph } from "@grafana/grafana-foundation-sdk/timeseries";
import { MODEL, PROVIDER } from "../../src/telemetry/metrics/definitions.js";
import { type Clicked, clickedRow, clickedSeries, type Link, SEARCH_KEY, withSearchKey } from "./links.js";

export const DATASOURCE = { type: "prometheus", uid: "$datasource" };

/** Grafana's ids. The SDK would take any word. */
type Unit = "short" | "s" | "percentunit" | "currencyUSD" | "bytes" | "opm";

export type Panel = Stat | Graph | Table;

interface Shown {
  title: string;
  unit: Unit;
  link?: Link;
  /** From this value up, it is red. */
  bad?: number;
}

const OUTCOME_COLORS = { completed: "green", error: "red", timeout: "orange", blocked: "purple", aborted: "blue" };

const refIdOf = (index: number) => String.fromCharCode("A".charCodeAt(0) + index);

const target = (expr: string, index: number, searches?: string) =>
  new prometheus.DataqueryBuilder()
    .refId(refIdOf(index))
    .datasource(DATASOURCE)
    .editorMode(prometheus.QueryEditorMode.Code)
    .expr(searches ? withSearchKey(expr, searches) : expr);

const linksOf = (link: Link | undefined, clicked: Clicked): Builder<dashboard.DashboardLink>[] =>
  link ? [new dashboard.DashboardLinkBuilder(link.title).url(link.url(clicked))] : [];

const thresholds = (bad: number | undefined, fine = "text") =>
  new dashboard.ThresholdsConfigBuilder()
    .mode(dashboard.ThresholdsMode.Absolute)
    .steps([{ value: null, color: fine }, ...(bad === undefined ? [] : [{ value: bad, color: "red" }])]);

// `increase` extrapolates, and nobody wants to read of 2.07 timeouts.
const rounded = (expr: string, unit: Unit) => (unit === "short" ? `round(${expr})` : expr);

/** One figure, usually for the whole time range. */
export function stat({ title, about, unit, expr, bad, link }: Shown & { about: string; expr: string }): Stat {
  return new Stat()
    .title(title)
    .description(about)
    .unit(unit)
    .noValue("–")
    .height(4)
    .graphMode(common.BigValueGraphMode.None)
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(["lastNotNull"]))
    .thresholds(thresholds(bad, bad === undefined ? "text" : "green"))
    .dataLinks(linksOf(link, clickedSeries))
    .withTarget(target(rounded(expr, unit), 0).instant());
}

interface GraphOptions extends Shown {
  about: string;
  /** Legend to query. */
  lines: Record<string, string>;
  exemplars?: boolean;
}

export function graph({ title, about, unit, lines, link, bad, exemplars = false }: GraphOptions): Graph {
  const legend = new common.VizLegendOptionsBuilder()
    .showLegend(true)
    .displayMode(common.LegendDisplayMode.Table)
    .placement(common.LegendPlacement.Bottom)
    .calcs(["max", "lastNotNull"])
    .sortBy("Max")
    .sortDesc(true);
  const tooltip = new common.VizTooltipOptionsBuilder()
    .mode(common.TooltipDisplayMode.Multi)
    .sort(common.SortOrder.Descending)
    .hideZeros(true);
  const targets = Object.entries(lines).map(([name, expr], index) =>
    target(expr, index, link?.searches).range().legendFormat(name).exemplar(exemplars),
  );
  const panel = new Graph()
    .title(title)
    .description(exemplars ? `${about} Each diamond is one example, and leads to its trace.` : about)
    .unit(unit)
    .min(0)
    .height(9)
    .legend(legend)
    .tooltip(tooltip)
    .dataLinks(linksOf(link, clickedSeries))
    .targets(targets);
  if (bad === undefined) return panel;
  const dashed = new common.GraphThresholdsStyleConfigBuilder().mode(common.GraphThresholdsStyleMode.Dashed);
  return panel.thresholds(thresholds(bad, "transparent")).thresholdsStyle(dashed);
}

/** Counts of events that may be rare. */
export function eventGraph(options: Omit<GraphOptions, "unit">): Graph {
  const about = `${options.about} Each point counts the events of the rate interval before it.`;
  const panel = graph({ ...options, about, unit: "short" })
    .decimals(0)
    .noValue("None")
    .lineInterpolation(common.LineInterpolation.StepAfter)
    .fillOpacity(25);
  for (const [outcome, fixedColor] of Object.entries(OUTCOME_COLORS)) {
    panel.overrideByName(outcome, [{ id: "color", value: { mode: "fixed", fixedColor } }]);
  }
  return panel;
}

export interface Column extends Shown {
  expr: string;
}

interface TableOptions {
  title: string;
  about: string;
  /** The first decides the order of the rows. */
  columns: [Column, ...Column[]];
  /** Label to the link on its cells. */
  labelLinks?: Record<string, Link>;
}

/** One row for each label combination, over the whole time range. */
export function table({ title, about, columns, labelLinks = {} }: TableOptions): Table {
  const searches = columns.find(({ link }) => link?.searches)?.link?.searches;
  const values = columns.map(({ title }, index) => [columns.length > 1 ? `Value #${refIdOf(index)}` : "Value", title]);
  const renameByName = { [PROVIDER]: "provider", [MODEL]: "model", ...Object.fromEntries(values) };
  const links = (link?: Link) => ({ id: "links", value: linksOf(link, clickedRow).map((each) => each.build()) });
  const targets = columns.map(({ expr, unit }, index) =>
    target(rounded(expr, unit), index, searches).instant().format(prometheus.PromQueryFormat.Table),
  );
  const panel = new Table()
    .title(title)
    .description(about)
    .unit(columns[0].unit)
    .noValue("–")
    .height(9)
    .minWidth(80)
    .targets(targets)
    .withTransformation({ id: "merge", options: {} })
    .withTransformation({ id: "organize", options: { excludeByName: { Time: true }, renameByName } })
    .sortBy([new common.TableSortByFieldStateBuilder().displayName(columns[0].title).desc(true)])
    // The unit is for the figures: a model named `4` is no number of seconds.
    .overrideByFieldType("string", [{ id: "unit", value: "string" }]);
  // Grafana 12.2 renamed the first of these to the second.
  const hidden = ["custom.hidden", "custom.hideFrom.viz"].map((id) => ({ id, value: true }));
  if (searches) panel.overrideByName(SEARCH_KEY, hidden);
  for (const [label, link] of Object.entries(labelLinks)) panel.overrideByName(label, [links(link)]);
  for (const { title, unit, bad, link } of columns) {
    panel.overrideByName(title, [
      { id: "unit", value: unit },
      { id: "thresholds", value: thresholds(bad).build() },
      { id: "custom.cellOptions", value: { type: common.TableCellDisplayMode.ColorText } },
      links(link),
    ]);
  }
  return panel;
}
