import type { Metrics } from "./metrics/index.js";
import { likeness } from "./model-likeness.js";
import { countUsage } from "./model-metrics.js";
import { combine, type Report } from "./model-report.js";

const MAX_UNMATCHED = 1024;
/** How long a report waits for one that is known to be coming, and for one that merely might. */
const EXPECTED_WAIT_MS = 5000;
const POSSIBLE_WAIT_MS = 2000;
const ATTACHED_MS = 60_000;

class Side {
  /** Reports without a partner so far, oldest first. */
  readonly unmatched = new Set<Report>();
  readonly running = new Map<string | undefined, number>();

  latestWith(callSpanId: string): Report | undefined {
    let latest: Report | undefined;
    for (const report of this.unmatched) if (report.callSpanId === callSpanId) latest = report;
    return latest;
  }
}

/** Counts a call once when both a gateway and the proxy or `fetch` wrapper report it. */
export class ModelJoin {
  readonly #gateway = new Side();
  readonly #wire = new Side();
  readonly #held = new Map<Report, { dueMs: number; expected: boolean }>();
  /** When a gateway last posted a model call or its status. */
  gatewaySeenMs = Number.NEGATIVE_INFINITY;

  /** `count` gives a report its span and its metrics, and `show` only its span. */
  constructor(
    readonly metrics: Metrics,
    readonly count: (report: Report) => void,
    readonly show: (report: Report) => void,
  ) {}

  get size(): number {
    return this.#held.size;
  }

  /** Tracks calls in progress, which tells the other side that a second report will come. */
  running({ fields, callSpanId }: Report, change: 1 | -1): void {
    if (!callSpanId) return;
    const { running } = fields.via ? this.#wire : this.#gateway;
    const calls = (running.get(callSpanId) ?? 0) + change;
    if (calls > 0) running.set(callSpanId, calls);
    else running.delete(callSpanId);
  }

  add(report: Report, nowMs: number): void {
    const { via } = report.fields;
    const [own, other] = via ? [this.#wire, this.#gateway] : [this.#gateway, this.#wire];
    report.attempt?.expect();
    if (via === "fetch" && !report.callSpanId) {
      this.count(report);
      return;
    }
    if (report.posted && !via) this.gatewaySeenMs = nowMs;
    // While the wire still carries a retry under this traceparent, that one is the gateway's call.
    const coming = other.running.has(report.callSpanId);
    const partner = coming && !via ? undefined : this.#partnerOf(report, own, other);
    if (partner) {
      other.unmatched.delete(partner);
      this.#merge(report, partner);
      return;
    }

    own.unmatched.add(report);
    const traced = via === "proxy" && report.callSpanId !== undefined;
    const besideGateway = via === "proxy" && nowMs - this.gatewaySeenMs < ATTACHED_MS;
    const expected = coming || (traced && besideGateway);
    if (expected || traced || besideGateway || (report.posted && !report.span)) {
      this.#held.set(report, { expected, dueMs: nowMs + (expected ? EXPECTED_WAIT_MS : POSSIBLE_WAIT_MS) });
      this.metrics.beforeScrape.add(this.#releaseUnexpected);
    } else {
      this.count(report);
    }
    for (const oldest of own.unmatched) {
      if (own.unmatched.size <= MAX_UNMATCHED) break;
      own.unmatched.delete(oldest);
      this.#release(oldest);
    }
  }

  /** Counts the reports that have waited long enough, or without a time, all of them. */
  sweep(nowMs = Number.POSITIVE_INFINITY): void {
    for (const [report, { dueMs }] of this.#held) if (dueMs <= nowMs) this.#release(report);
  }

  // A scrape shows every finished call, unless its second report is known to be on the way.
  readonly #releaseUnexpected = () => {
    for (const [report, { expected }] of this.#held) if (!expected) this.#release(report);
  };

  #release(report: Report): void {
    if (!this.#held.delete(report)) return;
    this.metrics.advance();
    this.count(report);
  }

  #partnerOf(report: Report, own: Side, other: Side): Report | undefined {
    const byId = report.callSpanId ? other.latestWith(report.callSpanId) : undefined;
    const partner = byId ?? this.#likest(report, own, other);
    if (partner) this.metrics.joinedCalls.at(byId ? "traceparent" : "time").add();
    return partner;
  }

  /** The report with the most evidence, and of those the nearest. One whose own partner is still running is left to it. */
  #likest(report: Report, own: Side, other: Side): Report | undefined {
    if (other.running.has(report.callSpanId)) return undefined;
    let best: { candidate: Report; score: number; distanceMs: number } | undefined;
    for (const candidate of other.unmatched) {
      const score = report.fields.via ? likeness(candidate, report) : likeness(report, candidate);
      if (score === 0 || own.running.has(candidate.callSpanId)) continue;
      const distanceMs = Math.abs(candidate.endAt - report.endAt);
      if (!best || score > best.score || (score === best.score && distanceMs < best.distanceMs)) {
        best = { candidate, score, distanceMs };
      }
    }
    return best?.candidate;
  }

  #merge(report: Report, partner: Report): void {
    const [gateway, wire] = report.fields.via ? [partner, report] : [report, partner];
    const combined = combine(gateway, wire);
    if (this.#held.delete(partner)) {
      this.count(combined);
      if (wire.span) this.show(wire);
      wire.attempt?.counted();
      return;
    }
    // Where the two are in different traces, each should show the call.
    if (report.span || report.parent?.traceId !== partner.parent?.traceId)
      this.show({ ...report, fields: combined.fields });
    // The partner was counted alone. What is left to add is usage that it lacked.
    const adds = !partner.fields.usage && !partner.attempt?.covered;
    if (adds) countUsage(this.metrics, combined.fields, combined.agentId);
    report.attempt?.counted(adds || report.attempt !== partner.attempt ? combined.fields : undefined);
  }
}
