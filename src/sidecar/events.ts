import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import type { Handler } from "hono";
import type { Observation } from "../hooks/observation.js";
import type { Telemetry } from "../telemetry/index.js";
import { readBytes } from "./body.js";
import { parseEventLine } from "./event-line.js";
import { readJsonLines } from "./json-lines.js";
import type { Sources } from "./sources.js";

const MAX_LISTED_FIELDS = 32;
/** The most that is recorded in one go: it must fit in the span queue, and not hold up the server. */
const MAX_SPANS_PER_STEP = 6000;

/** Besides its own span and its handlers', a line can end a call and a run. */
const spansOf = ({ handlers }: Observation) => 3 + handlers.length;

function takeStep(waiting: Observation[]): Observation[] {
  let spans = 0;
  const end = waiting.findIndex((observation) => {
    spans += spansOf(observation);
    return spans > MAX_SPANS_PER_STEP;
  });
  return waiting.splice(0, end < 0 ? waiting.length : end);
}

/** `POST /v1/events`: records what happened in a gateway. Nothing is dispatched again. */
export function postEvents(telemetry: Telemetry, sources: Sources, exportReady?: () => Promise<void>): Handler {
  const { eventLines, dropped } = telemetry.metrics;
  return async (c) => {
    const body = await readBytes(c);
    const nowMs = Date.now();
    const slice: Observation[] = [];
    const ignored = new Set<string>();
    const recordSlice = async () => {
      do {
        await (exportReady?.() ?? yieldToEventLoop());
        const step = takeStep(slice);
        eventLines.at("recorded").add(step.length);
        telemetry.record(step);
      } while (slice.length > 0);
    };
    const result = await readJsonLines(
      body,
      (value) => {
        const line = parseEventLine(value, nowMs);
        if (typeof line === "string") return line;
        if (!sources.receive(line, nowMs)) return void eventLines.at("duplicate").add();
        slice.push(line.observation);
        for (const field of line.ignored) {
          dropped.at("field", /^(event|ctx)\./.test(field) ? "invalid" : "unknown").add();
          if (ignored.size < MAX_LISTED_FIELDS) ignored.add(field);
        }
        return undefined;
      },
      recordSlice,
    );
    await recordSlice();
    eventLines.at("rejected").add(result.rejected.length + (result.unlisted ?? 0));
    return c.json({ ...result, ...(ignored.size > 0 && { ignored: [...ignored] }) });
  };
}
