import { LRUCache } from "lru-cache";
import { id } from "../hooks/fields.js";
import type { SignalFields } from "../hooks/signals.js";
import type { Metrics } from "../telemetry/metrics/index.js";
import type { PostedLine } from "./event-line.js";
import { Seen } from "./seen.js";

const MAX_SOURCES = 1024;
/** The kind of a source that has not described itself. */
const PLAIN = "events";

export interface SourceStatus extends SignalFields<"source_status"> {
  id: string;
  kind: string;
  lastContactAt: number;
  lines: number;
}

const sourceId = id();

/** Who has been posting events, and which of their lines have arrived. */
export class Sources {
  readonly #sources = new LRUCache<string, { status: SourceStatus; seen: Seen }>({
    max: MAX_SOURCES,
    dispose: () => this.metrics.dropped.at("source", "too_many").add(),
  });

  constructor(readonly metrics: Metrics) {}

  /** False for a line that was sent before. */
  receive({ source = "anonymous", seq, observation }: PostedLine, nowMs: number): boolean {
    let entry = this.#sources.get(source);
    if (!entry) {
      entry = { status: { id: sourceId(source) ?? "", kind: PLAIN, lastContactAt: 0, lines: 0 }, seen: new Seen() };
      this.#sources.set(source, entry);
    }
    const { status, seen } = entry;
    const fresh = seq === undefined || seen.add(seq);
    if (fresh) status.lines++;
    const describes = fresh && observation.isSignal && observation.name === "source_status";
    if (describes) Object.assign(status, { stopping: false }, observation.fields);
    // A gateway that was running before we started sends lines before its next status. It is not a second source.
    if (describes || status.lastContactAt !== nowMs) {
      if (status.kind !== PLAIN || !observation.root) this.metrics.sourceContact.at(status.kind).set(nowMs / 1000);
    }
    status.lastContactAt = nowMs;
    return fresh;
  }

  /** The most recently heard first. */
  list(): SourceStatus[] {
    return [...this.#sources.values()].map(({ status }) => status);
  }
}
