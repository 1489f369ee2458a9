import { config } from "../config.js";
import { presence } from "../promql.js";
import { alert, COUNT, label, metrics, type Rule } from "./rule.js";

const { window, remember, selector, sidecarSelector } = config;
const link = { dashboard: "health", variables: { instance: "instance" } } as const;

const DROPPED = `instance_kind_reason:hookscope_dropped:increase${window}`;
const REJECTED = `instance:hookscope_event_lines_rejected:increase${window}`;
const HEARD = `instance:hookscope_source_last_contact_timestamp_seconds:max${remember}`;

// A source of the kind `events` has not described itself and sends no heartbeat, so its silence means nothing.
const gateways = metrics.sourceContact.except("source", "events");

export const healthRules: Rule[] = [
  { record: DROPPED, expr: metrics.dropped.events(window, ["job", "instance", "kind", "reason"]) },
  { record: REJECTED, expr: metrics.eventLines.where("result", "rejected").events(window, ["job", "instance"]) },
  // A sidecar that restarts forgets its sources, so Prometheus remembers them.
  { record: HEARD, expr: `max by (job, instance) (max_over_time(${gateways}[${remember}]))` },
  alert({
    name: "HookscopeGatewaySilent",
    severity: "critical",
    when: [
      `time() - ${HEARD} > ${config.silentSeconds}`,
      `  and on (job, instance) ${presence(metrics)}`,
      // A pod that replaces another has a new address, and no past of its own.
      `or max by (job, instance) (time() - process_start_time_seconds{${selector}}) > ${config.silentSeconds}`,
      `  and on (job, instance) ${presence(metrics)}`,
      `  and on (job) ${HEARD}`,
      `  unless ${HEARD}`,
    ],
    for: "3m",
    summary: `The sidecar ${label("instance")} hears nothing from its gateway.`,
    description: "No heartbeat for {{ $value | humanizeDuration }}: the gateway is down, stuck, or cannot deliver.",
    ...link,
  }),
  alert({
    name: "HookscopeTelemetryDropped",
    severity: "warning",
    when: [
      `${DROPPED} > 0`,
      `or label_replace(label_replace(${REJECTED} > 0, "kind", "event", "", ""), "reason", "rejected", "", "")`,
    ],
    for: "1m",
    summary: `${label("instance")} is losing telemetry (${label("kind")}: ${label("reason")}).`,
    description: `Lost in the last ${window}: ${COUNT}. Traces, figures or the capture have gaps.`,
    ...link,
  }),
  alert({
    name: "HookscopeHandlersInvisible",
    severity: "info",
    when: [`max by (job, instance) (${metrics.sourceHandlersVisible}) == 0`],
    for: "15m",
    summary: `The gateway of ${label("instance")} does not report its plugins' handlers.`,
    description: "Model calls and runs are still seen, but no alert about a plugin can fire.",
    ...link,
  }),
  alert({
    name: "HookscopeDown",
    severity: "critical",
    when: [
      "max by (job, instance) (",
      `  up{${sidecarSelector}}`,
      `  or up{${selector}} and on (job, instance) last_over_time(${presence(metrics)}[${remember}])`,
      ") == 0",
      `or absent(up{${sidecarSelector}} or last_over_time(${presence(metrics)}[5m]))`,
    ],
    for: "5m",
    summary: "Prometheus cannot scrape Hookscope{{ with $labels.instance }} at {{ . }}{{ end }}.",
    description: "Its other alerts are blind. If the sidecar itself is down, so are its proxy and its gates.",
    ...link,
  }),
];
