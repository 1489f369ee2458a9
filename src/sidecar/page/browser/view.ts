// What the sidecar sends to the page. Times named `At` are milliseconds since the epoch.

export type SpanKind = "run" | "hook" | "handler" | "model" | "tool" | "approval" | "failover";

/** From the most to the least serious. */
export type Level = "failed" | "blocked" | "slow" | "note";

/** Something that happened in a trace, as a sentence: the subject, then the text. */
export interface Finding {
  level: Level;
  subject: string;
  text: string;
  spanId: string;
}

/** Where a trace's time went. No moment is counted twice. */
export type Shares = Record<"handler" | "approval" | "model" | "tool" | "other", number>;

export interface Summary {
  traceId: string;
  kind: SpanKind;
  title: string;
  /** `running`, or the outcome of the outermost span. */
  outcome: string;
  startAt: number;
  durationMs: number;
  sharesMs: Shares;
  modelCalls: number;
  toolCalls: number;
  /** Of the calls whose price is known. */
  costUsd: number;
  finding: Finding | undefined;
}

export interface Row {
  spanId: string;
  kind: SpanKind;
  label: string;
  depth: number;
  /** From the start of the trace. */
  offsetMs: number;
  durationMs: number;
  outcome: string;
  /** A hook or handler that decided nothing and took no time worth showing, and holds nothing that did. */
  idle: boolean;
  /** The turn did not wait for it. */
  background: boolean;
  level: Level | undefined;
  firstChunkMs: number | undefined;
  attributes: Record<string, unknown>;
}

export interface Waterfall extends Summary {
  /** Changes whenever a span arrives. */
  version: number;
  findings: Finding[];
  rows: Row[];
  omittedSpans: number;
}

export interface PluginStats {
  plugin: string;
  hook: string;
  calls: number;
  meanMs: number;
  blocks: number;
  failures: number;
  slowest: { traceId: string; durationMs: number } | undefined;
}

export interface CallPoint {
  traceId: string;
  durationMs: number;
  /** The class of its error. */
  error: string | undefined;
  contextRatio: number | undefined;
}

export interface ModelStats {
  provider: string;
  model: string;
  /** Oldest first. */
  calls: CallPoint[];
}

export interface Listing {
  keptTraces: number;
  /** Idle hooks outside runs, which are kept besides. */
  hiddenHooks: number;
  matchingTraces: number;
  traces: Summary[];
}

export interface Overview extends Listing {
  synthetic: boolean;
  plugins: PluginStats[];
  models: ModelStats[];
}
