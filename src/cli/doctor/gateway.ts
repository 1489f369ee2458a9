import { type Gap, HEARTBEAT_MS, TESTED_VERSIONS } from "../../openclaw/status.js";

/** The part of `GET /v1/status` that concerns attached gateways. */
export interface GatewayStatus {
  sources: readonly Source[];
  join: { byTraceparent: number; byTime: number };
}

interface Source {
  id: string;
  /** `events` for a sender that has not described itself as a gateway. */
  kind: string;
  version?: string | undefined;
  handlersVisible?: boolean | undefined;
  missing?: readonly string[] | undefined;
  stopping?: boolean | undefined;
  /** Milliseconds since the epoch. */
  lastContactAt: number;
  lines: number;
}

const SILENT_AFTER_MS = 3 * HEARTBEAT_MS;
const WRAP_SETTING = "plugins.entries.hookscope.config.wrapHandlers";
const NO_HANDLERS = "Cannot see which plugin slowed or blocked a turn";
const NO_USAGE = "Cannot see tokens, cost or failovers";

const ADVICE: Record<Gap, string> = {
  "handlers.turned_off": `${NO_HANDLERS}: ${WRAP_SETTING} is false.`,
  "handlers.untested_version": `${NO_HANDLERS}: that is tested only on OpenClaw ${TESTED_VERSIONS.join(", ")}. To try it on this version, set ${WRAP_SETTING} to true.`,
  "handlers.unknown_layout": `${NO_HANDLERS}: this gateway's hook runner is not laid out as Hookscope expects. Upgrade Hookscope.`,
  "usage.diagnostics_off": `${NO_USAGE}: diagnostics.enabled is false in the gateway's configuration.`,
  "usage.no_bus": `${NO_USAGE}: this gateway does not offer plugins its diagnostics. The proxy can supply tokens and cost.`,
  "outcomes.no_agent_events": "Cannot see how runs end: this gateway does not offer plugins its agent events.",
};

const printable = (text: string) => text.replace(/\p{C}/gu, "?");

function ago(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 120) return `${seconds} s ago`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min ago` : `${Math.round(seconds / 3600)} h ago`;
}

/** Says whether a gateway is attached, and what it cannot see. Having none is no problem: there are other ways in. */
export function gatewayReport({ sources, join }: GatewayStatus, nowMs: number): { lines: string[]; problems: number } {
  const lines: string[] = [];
  let problems = 0;
  const problem = (line: string) => {
    lines.push(line);
    problems++;
  };
  const nameOf = ({ kind, version }: Source) =>
    printable(`${kind === "openclaw" ? "OpenClaw" : kind} ${version ?? "(version unknown)"}`);
  const contactOf = (source: Source) =>
    `last reported ${ago(nowMs - source.lastContactAt)}, ${source.lines} lines in all`;

  const gateways = sources.filter(({ kind }) => kind !== "events").sort((a, b) => b.lastContactAt - a.lastContactAt);
  const attached = gateways.filter((source) => !source.stopping && nowMs - source.lastContactAt <= SILENT_AFTER_MS);
  for (const gateway of attached) {
    lines.push(`${nameOf(gateway)} is attached: ${contactOf(gateway)}.`);
    if (gateway.handlersVisible) lines.push("  Every plugin's handlers are visible.");
    for (const gap of gateway.missing ?? []) {
      const advice = `  ${Object.hasOwn(ADVICE, gap) ? ADVICE[gap as Gap] : `Missing: ${printable(gap)}.`}`;
      if (gap === "handlers.turned_off") lines.push(advice);
      else problem(advice);
    }
  }

  // Each restart of a gateway is a new source, so those that are gone matter only while none has taken over.
  const [latest] = gateways;
  const posting = sources.find(({ kind }) => kind === "events");
  if (!latest && posting) {
    lines.push(`No gateway is attached, but events are being posted: ${contactOf(posting)}.`);
  } else if (!latest) {
    lines.push("No gateway is attached. To attach OpenClaw, install this package as its plugin (docs/openclaw.md).");
  } else if (attached.length === 0) {
    const state = latest.stopping ? "has shut down" : "has gone silent without shutting down";
    problem(`${nameOf(latest)} ${state}: ${contactOf(latest)}.`);
  }

  if (join.byTraceparent > 0) lines.push(`Model calls matched with the proxy's by traceparent: ${join.byTraceparent}.`);
  if (join.byTime > 0) {
    lines.push(
      `Model calls matched with the proxy's by model and time, or by request id: ${join.byTime}. The match is exact when a request's traceparent has the ids in its hooks' ctx.trace, which OpenClaw's own OTel exporter prevents. Until then, similar concurrent calls may be taken for each other.`,
    );
  }
  return { lines, problems };
}
