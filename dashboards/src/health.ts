import { config } from "./config.js";
import { dashboard, TARGETS } from "./dashboard.js";
import { headlines } from "./headlines.js";
import { eventGraph, graph, stat, table } from "./panels.js";
import { INTERVAL, metricsOf, orZero, presence, RANGE } from "./promql.js";

const metrics = metricsOf(TARGETS);
const top = headlines(metrics);

/** With "All" selected, a metric that every program has would show every program. */
const ours = (expr: string) => `${expr}\nand on (job, instance) last_over_time(${presence(metrics)}[${RANGE}])`;

const perInstance = (expr: string) => ({ "{{instance}}": ours(expr) });

export const health = dashboard({
  name: "health",
  title: "Health",
  about: "Whether Hookscope itself is up, hears its gateway, and loses anything.",
  layout: [
    [
      stat({
        title: "Up",
        about: "Instances whose latest scrape succeeded.",
        unit: "short",
        expr: `sum(${ours(`up{${TARGETS}}`)})`,
      }),
      stat({
        title: "Down",
        about: "Instances that were seen in this range and now fail their scrape.",
        unit: "short",
        expr: `sum(${ours(`1 - up{${TARGETS}}`)})`,
        bad: 1,
      }),
      top.count("Dropped", "Spans, events, captured lines and label values that were lost.", metrics.dropped, 1),
      top.count(
        "Rejected lines",
        "Malformed lines posted as events.",
        metrics.eventLines.where("result", "rejected"),
        1,
      ),
      top.count("Spans exported", "Zero unless OTEL_EXPORTER_OTLP_ENDPOINT is set.", metrics.spansExported),
      top.count("Calls joined", "Model calls that a gateway and the proxy both reported.", metrics.joinedCalls),
    ],
    [
      eventGraph({
        title: "Dropped, by cause",
        about: "The runbook for HookscopeTelemetryDropped explains each cause.",
        lines: { "{{kind}}: {{reason}}": metrics.dropped.events(INTERVAL, ["kind", "reason"]) },
      }),
      table({
        title: "Gateways",
        about: "Sources that posted events in this range. Without handlers visible, the plugin panels stay empty.",
        columns: [
          {
            title: "Last heard",
            unit: "s",
            // A sidecar that restarts forgets its sources, so this looks back.
            expr: `time() - max by (instance, source) (max_over_time(${metrics.sourceContact}[${RANGE}]))`,
            bad: config.silentSeconds,
          },
          {
            title: "Handlers visible",
            unit: "short",
            expr: `min by (instance, source) (${metrics.sourceHandlersVisible})`,
          },
        ],
      }),
    ],
    "Throughput",
    [
      graph({
        title: "In and out, per minute",
        about: "Each dispatch makes at least one span. Duplicates are lines that a gateway sent again.",
        unit: "opm",
        lines: {
          dispatches: `60 * ${metrics.dispatches.rate()}`,
          duplicates: `60 * ${orZero(metrics.eventLines.where("result", "duplicate").rate(), metrics)}`,
          "spans exported": `60 * ${orZero(metrics.spansExported.rate(), metrics)}`,
        },
      }),
      graph({
        title: "Series",
        about: "Samples in one scrape. Label limits bound them.",
        unit: "short",
        lines: perInstance(`scrape_samples_scraped{${TARGETS}}`),
      }),
      graph({
        title: "Scrape time",
        about: "How long Prometheus waits for /metrics.",
        unit: "s",
        lines: perInstance(`scrape_duration_seconds{${TARGETS}}`),
      }),
    ],
    "Process",
    [
      graph({
        title: "CPU",
        about: "As a share of one core, which is all that one sidecar can use.",
        unit: "percentunit",
        lines: perInstance(`rate(process_cpu_seconds_total{${TARGETS}}[${INTERVAL}])`),
      }),
      graph({
        title: "Memory",
        about: "Resident memory.",
        unit: "bytes",
        lines: perInstance(`process_resident_memory_bytes{${TARGETS}}`),
      }),
      graph({
        title: "Event loop lag",
        about: "Measured at each scrape. Proxied streams and HTTP dispatches wait this long too.",
        unit: "s",
        lines: perInstance(`nodejs_eventloop_lag_seconds{${TARGETS}}`),
      }),
      table({
        title: "Instances",
        about: "Each sidecar's version, and the time since it started.",
        columns: [
          {
            title: "Uptime",
            unit: "s",
            expr: `max by (instance, version) (${metrics.buildInfo} * on (job, instance) group_left () (time() - process_start_time_seconds{${TARGETS}}))`,
          },
        ],
      }),
    ],
  ],
});
