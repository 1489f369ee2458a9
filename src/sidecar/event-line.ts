import { z } from "zod";
import { specOf } from "../hooks/catalog.js";
import { isRecord, type Json } from "../hooks/context.js";
import { EVENT_LINE_VERSION, MAX_HANDLERS_PER_LINE } from "../hooks/event-line.js";
import { amount, name } from "../hooks/fields.js";
import { allowlistOf, type Observation, observe } from "../hooks/observation.js";
import { DISPATCH_OUTCOMES, decidingCall, errorType, HANDLER_OUTCOMES } from "../hooks/outcome.js";
import { describeIssues } from "./issues.js";

const YEAR_2200_MS = 7_258_118_400_000;

/** Checks the shape without copying or reading the fields: those go through the allowlist. */
export const anyObject = z.custom<Json>(isRecord, "expected an object");

const hookName = z.string().regex(/^[a-z][\w.:-]{0,63}$/, "expected a name such as before_tool_call");
const milliseconds = z.number().min(0).max(1e12);

const lineSchema = z.object({
  v: z.literal(EVENT_LINE_VERSION, `this sidecar reads format version ${EVENT_LINE_VERSION} only`).nullish(),
  hook: hookName.nullish(),
  signal: hookName.nullish(),
  event: anyObject.nullish(),
  ctx: anyObject.nullish(),
  at: z
    .number("expected milliseconds since the epoch")
    .min(0)
    .max(YEAR_2200_MS, "expected milliseconds since the epoch")
    // As milliseconds these are early 1970, where nobody would find the span.
    .refine((at) => at < 1e9 || at >= 1e10, "expected milliseconds since the epoch, not seconds")
    .nullish(),
  durationMs: milliseconds.nullish(),
  outcome: z.enum(DISPATCH_OUTCOMES).nullish(),
  handlers: z
    .array(
      z.object({
        plugin: z.string().min(1),
        outcome: z.enum(HANDLER_OUTCOMES),
        durationMs: milliseconds,
        offsetMs: milliseconds.nullish(),
        syncMs: milliseconds.nullish(),
        errorType: z.string().nullish(),
      }),
    )
    .max(MAX_HANDLERS_PER_LINE)
    .nullish(),
  root: z.boolean().nullish(),
  source: z.string().min(1).max(128).nullish(),
  seq: z.int().min(0).nullish(),
});

const pluginName = name();

export interface PostedLine {
  observation: Observation;
  /** Keys that a line cannot have, and safe fields whose values were of no use. */
  ignored: string[];
  source: string | undefined;
  seq: number | undefined;
}

/** What places a line in its run and its trace, by the Observation's field that it fills. */
const PLACING = Object.entries({ runId: "runId", trace: "trace", traceparent: "trace" } as const);

const isGiven = (value: unknown) => (value ?? "") !== "";

function unusableFields(observation: Observation, event: Json, ctx: Json): string[] {
  const { name, isSignal, fields } = observation;
  const unusable: string[] = [];
  for (const [field] of allowlistOf(name, isSignal) ?? []) {
    if (fields[field] === undefined && isGiven(event[field])) unusable.push(`event.${field}`);
  }
  for (const [key, field] of PLACING) {
    if (observation[field] !== undefined) continue;
    if (isGiven(ctx[key])) unusable.push(`ctx.${key}`);
    if (isGiven(event[key])) unusable.push(`event.${key}`);
  }
  return unusable;
}

/** The Observation in one posted line, or why there is none. */
export function parseEventLine(value: Json, nowMs: number): PostedLine | string {
  const parsed = lineSchema.safeParse(value);
  if (!parsed.success) return describeIssues(parsed.error);
  const line = parsed.data;
  const hookOrSignal = line.hook ?? line.signal;
  if (!hookOrSignal || (line.hook && line.signal)) return "expected either hook or signal";
  if (line.signal && line.outcome) return "a signal's outcome belongs in event";
  if (typeof line.seq === "number" && !line.source) return "seq needs a source";

  const spec = specOf(hookOrSignal);
  const observation = observe(spec?.aliasOf ?? hookOrSignal, line.event ?? {}, line.ctx ?? {}, !line.hook);
  observation.durationMs = line.durationMs ?? undefined;
  observation.at = line.at ?? nowMs - (line.durationMs ?? 0);
  observation.callDepth = Math.floor(amount(line.ctx?.callDepth) ?? 0);
  observation.root = line.root === true;
  if (line.handlers) {
    const together = spec?.kind === "observe" || spec?.kind === "evaluate";
    let nextOffsetMs = 0;
    observation.handlers = line.handlers.map(({ plugin, outcome, durationMs, ...handler }) => {
      const offsetMs = handler.offsetMs ?? nextOffsetMs;
      if (!together) nextOffsetMs = offsetMs + durationMs;
      return {
        plugin: pluginName(plugin) ?? "unknown",
        outcome,
        offsetMs,
        durationMs,
        syncMs: handler.syncMs ?? undefined,
        errorType: errorType(handler.errorType),
      };
    });
  }
  observation.outcome = line.outcome ?? decidingCall(observation.handlers, spec?.closed)?.outcome ?? "ok";
  const ignored = unusableFields(observation, line.event ?? {}, line.ctx ?? {});
  for (const key in value) if (!Object.hasOwn(lineSchema.shape, key)) ignored.push(key.slice(0, 64));
  return { observation, ignored, source: line.source ?? undefined, seq: line.seq ?? undefined };
}
