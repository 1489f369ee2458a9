import type { BaseContext, Json } from "./context.js";
import type { Checks } from "./fields.js";
import type { HandlerOutcome } from "./outcome.js";
import type { ToolGroups } from "./tool-names.js";

export type HookKind = "observe" | "merge" | "claim" | "sync" | "evaluate";

/** The third argument of `api.on`. */
export interface HandlerOptions {
  /** Highest first; ties go by registration order. Default 0. */
  priority?: number;
  timeoutMs?: number;
  /** Tool ids, for `before_tool_call` and `after_tool_call`. */
  matcher?: readonly string[];
  /** For `before_agent_reply`. */
  eligibleTriggers?: readonly ("user" | "cron" | "heartbeat")[];
  /** For `reply_dispatch`. */
  eligibleDispatchKinds?: readonly ("agent" | "acp")[];
  /** For `before_prompt_build`: run in the second phase, once the turn's tools are final. */
  requiresToolAuthority?: boolean;
  /** Names a skill evaluator. */
  registrationId?: string;
}

/** What a merge rule may know besides the two results. */
export interface MergeStep<Event> {
  pluginId: string;
  event: Event;
  toolGroups: ToolGroups;
}

/** Everything that distinguishes one hook. The runtime reads this and knows no hook by name. */
export interface HookSpec<Event = Json, Context = Json, Result = unknown, Merged = unknown, Kind = HookKind> {
  kind: Kind;
  /** One sentence for the generated reference. */
  summary: string;
  /** Permissions that a plugin needs: `allowConversationAccess` and `allowPromptInjection`. */
  gates?: readonly ("conversation" | "prompt")[];
  timeoutMs?: number;
  /** A failing handler fails the dispatch, and the host then refuses the operation. */
  closed?: boolean;
  /** How much of the event a handler has to itself, beyond the shallow copy that every handler gets. */
  sees?: "copy" | "snapshot" | "rewrite" | "frozen";
  /** A dispatch nested in another of the same hook calls nobody. */
  exclusive?: boolean;
  /** Handlers get `ctx.hookInvocation`. */
  invocation?: boolean;
  /** `null` is a result, not the absence of one. */
  nullCounts?: boolean;
  /** `inbound` hooks come before a run, and `between` hooks belong to none. */
  phase?: "inbound" | "between";
  /** What to use instead, for a name that OpenClaw has removed. */
  deprecated?: string;
  aliasOf?: string;
  /** The allowlist, besides the ids that every hook may export. */
  fields?: Checks;
  /** At registration: the condition under which a handler with these options runs. */
  condition?(options: HandlerOptions): ((event: Event, ctx: Context) => boolean) | undefined;
  /** Once per dispatch that has handlers. */
  prepare?(event: Event, ctx: Context): Event;
  /** Before each handler: the fields of the event that it sees differently. */
  view?(event: Event, merged: Merged | undefined): Partial<Event> | undefined;
  merge?(merged: Merged | undefined, result: Result, step: MergeStep<Event>): Merged | undefined;
  /** For a gate: every field of a result. One with none of them is logged, as its author believes that it blocks. */
  resultFields?: readonly string[];
  stops?(merged: Merged): boolean;
  /** Turns the merged value into the dispatch's result. `called` tells whether any handler ran. */
  finish?(merged: Merged | undefined, event: Event, called: boolean): Merged | undefined;
  /** The kind of decision in a result, where it is more than a modification. */
  judge?(result: Result): HandlerOutcome | undefined;
  /** Never set: carries the types. */
  types?: { event: Event; context: Context; result: Result; merged: Merged };
}

type Entry<E, C, R, M> = Omit<HookSpec<E, C, R, M>, "kind">;

export function observing<E, C = BaseContext>(entry: Entry<E, C, unknown, undefined>) {
  return { kind: "observe", ...entry } as HookSpec<E, C, unknown, undefined, "observe">;
}

export function merging<E, C, R, M = R>(entry: Entry<E, C, R, M>): HookSpec<E, C, R, M, "merge"> {
  return { kind: "merge", ...entry };
}

export function synchronous<E, C, R>(entry: Entry<E, C, R, R>): HookSpec<E, C, R, R, "sync"> {
  return { kind: "sync", sees: "rewrite", ...entry };
}

export function evaluating<E, C, R, M>(entry: Entry<E, C, R, M>): HookSpec<E, C, R, M, "evaluate"> {
  return { kind: "evaluate", ...entry };
}

export function claiming<E, C, R extends { handled: boolean }>(entry: Entry<E, C, R, R>) {
  const spec: HookSpec<E, C, R, R, "claim"> = {
    kind: "claim",
    merge: (_, result) => (result.handled ? result : undefined),
    stops: () => true,
    judge: (result) => (result.handled ? "claimed" : "ok"),
    ...entry,
  };
  return spec;
}

/** An eligibility list that is empty, or holds an unknown value, restricts nothing. */
export function eligibility(list: unknown, known: readonly string[]): readonly unknown[] | undefined {
  return Array.isArray(list) && list.length > 0 && list.every((value) => known.includes(value)) ? list : undefined;
}

export const isResult = (spec: HookSpec, value: unknown): boolean =>
  value !== undefined && (value !== null || spec.nullCounts === true);

export function isMisunderstood({ resultFields }: HookSpec, value: unknown): boolean {
  if (!resultFields || !value) return false;
  const fields = typeof value === "object" ? Object.keys(value) : [""];
  return fields.length > 0 && !fields.some((field) => resultFields.includes(field));
}

/** Classifies what a handler returned. It looks at which fields are set, never at what they hold. */
export function outcomeOf(spec: HookSpec, value: unknown): HandlerOutcome {
  if (spec.kind === "observe" || !isResult(spec, value) || isMisunderstood(spec, value)) return "ok";
  const judged = spec.judge?.(value);
  if (judged) return judged;
  const sets = (field: unknown) => field !== undefined && field !== null && field !== false && field !== "";
  return typeof value === "object" && value !== null && Object.values(value).some(sets) ? "modified" : "ok";
}
