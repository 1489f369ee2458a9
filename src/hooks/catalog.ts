import { deliveryHooks } from "./catalog/delivery.js";
import { gatewayHooks } from "./catalog/gateway.js";
import { inboundHooks } from "./catalog/inbound.js";
import { installHooks } from "./catalog/installs.js";
import { modelHooks } from "./catalog/model.js";
import { promptHooks } from "./catalog/prompt.js";
import { runHooks } from "./catalog/run.js";
import { sessionHooks } from "./catalog/sessions.js";
import { subagentHooks } from "./catalog/subagents.js";
import { toolHooks } from "./catalog/tools.js";
import type { DispatchIds, Json, TraceContext } from "./context.js";
import type { HookSpec } from "./spec.js";

export const catalog = {
  ...promptHooks,
  ...runHooks,
  ...modelHooks,
  ...toolHooks,
  ...inboundHooks,
  ...deliveryHooks,
  ...sessionHooks,
  ...subagentHooks,
  ...gatewayHooks,
  ...installHooks,
};

export type HookName = keyof typeof catalog;

type Kind<N extends HookName> = (typeof catalog)[N]["kind"];
type Types<N extends HookName> = NonNullable<(typeof catalog)[N]["types"]>;

export type HookEvent<N extends HookName> = Types<N>["event"];
export type HookContext<N extends HookName> = Types<N>["context"];

// biome-ignore lint/suspicious/noConfusingVoidType: a handler without a return statement has the type void.
export type HookResult<N extends HookName> = Types<N>["result"] | undefined | void;

export type HookHandler<N extends HookName> = (
  event: HookEvent<N> & { context: { pluginConfig: Json } },
  ctx: HookContext<N> & DispatchIds & { trace: TraceContext },
) => Kind<N> extends "sync" ? HookResult<N> : HookResult<N> | Promise<HookResult<N>>;

/** What a dispatch settles with, before any host rule adds to it. */
export type MergedResult<N extends HookName> =
  Kind<N> extends "evaluate" ? Types<N>["merged"] : Types<N>["merged"] | undefined;

/** A plain value for the two synchronous hooks, else a promise. */
export type Dispatched<N extends HookName, Result = MergedResult<N>> =
  Kind<N> extends "sync" ? Result : Promise<Result>;

export const HOOK_NAMES = Object.keys(catalog) as HookName[];

// Every entry gets every key, in one order. The dispatch loop then reads one shape of object, which V8 does faster.
const entries = Object.entries(catalog) as unknown as [string, HookSpec][];
const blank = Object.fromEntries(entries.flatMap(([, spec]) => Object.keys(spec).map((key) => [key, undefined])));
const specs = new Map(entries.map(([hook, spec]): [string, HookSpec] => [hook, { ...blank, ...spec }]));

/** The entry for any name, with its types erased. */
export const specOf = (hook: string): HookSpec | undefined => specs.get(hook);
