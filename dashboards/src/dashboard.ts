import * as sdk from "@grafana/grafana-foundation-sdk/dashboard";
import { type DashboardName, uidOf } from "./links.js";
import { DATASOURCE, type Panel } from "./panels.js";
import { metricsOf, presence, type Series } from "./promql.js";

export const TARGETS = 'job=~"$job", instance=~"$instance"';

const TAG = "hookscope";
const GRID_COLUMNS = 24;

function labelVariable(name: string, label: string, series: Series, allValue: string) {
  return new sdk.QueryVariableBuilder(name)
    .label(name.replace(/^./, (first) => first.toUpperCase()))
    .datasource(DATASOURCE)
    .query(`label_values(${series}, ${label})`)
    .refresh(sdk.VariableRefresh.OnTimeRangeChanged)
    .sort(sdk.VariableSort.AlphabeticalCaseInsensitiveAsc)
    .multi(true)
    .includeAll(true)
    .allValue(allValue)
    .current({ text: "All", value: "$__all" });
}

interface DashboardOptions {
  name: DashboardName;
  title: string;
  about: string;
  /** Label to variable, and the series whose values they offer. */
  filters?: { variables: Record<string, string>; from: Series };
  /** From the top: a heading, or panels that share a line equally. */
  layout: (string | Panel[])[];
}

export function dashboard({ name, title, about, filters, layout }: DashboardOptions): sdk.Dashboard {
  const others = new sdk.DashboardLinkBuilder("Hookscope").type(sdk.DashboardLinkType.Dashboards).tags([TAG]);
  const builder = new sdk.DashboardBuilder(`Hookscope / ${title}`)
    .uid(uidOf(name))
    .description(about)
    .tags([TAG])
    .readonly()
    .time({ from: "now-1h", to: "now" })
    .refresh("1m")
    .tooltip(sdk.DashboardCursorSync.Crosshair)
    .link(others.keepTime(true).includeVars(true))
    .withVariable(new sdk.DatasourceVariableBuilder("datasource").label("Data source").type("prometheus"))
    .withVariable(labelVariable("job", "job", presence(metricsOf('job!=""')), ".+"))
    .withVariable(labelVariable("instance", "instance", presence(metricsOf('job=~"$job"')), ".+"));
  // Some series lack these labels, as a host rule's lacks a plugin, and "All" must keep them.
  for (const [label, variable] of Object.entries(filters?.variables ?? {})) {
    if (filters) builder.withVariable(labelVariable(variable, label, filters.from, ".*"));
  }

  let id = 0;
  for (const line of layout) {
    if (typeof line === "string") builder.withRow(new sdk.RowBuilder(line).id(++id));
    else {
      for (const panel of line) {
        builder.withPanel(
          panel
            .id(++id)
            .datasource(DATASOURCE)
            .span(GRID_COLUMNS / line.length),
        );
      }
    }
  }
  return builder.build();
}
