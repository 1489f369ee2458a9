/** The releases of OpenClaw that test/real runs against. Only on these are handlers wrapped by default. */
export const TESTED_VERSIONS = ["2026.9.6"];

export const HEARTBEAT_MS = 15_000;

/** What a gateway may report as `missing`: what it cannot see, then why. */
export type Gap =
  | "handlers.turned_off"
  | "handlers.untested_version"
  | "handlers.unknown_layout"
  | "usage.diagnostics_off"
  | "usage.no_bus"
  | "outcomes.no_agent_events";
