import type { PluginHookGatewayCronJob } from "../hooks/catalog/gateway.js";
import type { ToolAuthority } from "../hooks/catalog/prompt.js";
import type { PluginApprovalResolution } from "../hooks/catalog/tools.js";
import type { Dispatched, HookContext, HookEvent, HookName, MergedResult } from "../hooks/catalog.js";
import { type DispatchIds, isRecord, type Json } from "../hooks/context.js";
import type { Replacement } from "./run-block.js";
import type { Suppressed } from "./suppression.js";

/** What rules add to results. They are not enumerable, so a result's JSON is the one that OpenClaw's runner gives. */
interface HostFields {
  before_tool_call: { approval?: PluginApprovalResolution };
  before_agent_run: { replacement?: Replacement };
  before_agent_finalize: { revision?: string };
  before_prompt_build: { allowedTools?: string[] };
  message_sending: { suppressed?: Suppressed };
  reply_payload_sending: { suppressed?: Suppressed };
}

/** What a host may tell the rules through `ctx`. All of it can be written as JSON. */
interface HostInputs {
  before_prompt_build: { toolAuthority?: ToolAuthority | readonly string[]; availableTools?: readonly string[] };
  cron_reconciled: { cronJobs?: PluginHookGatewayCronJob[] };
  cron_changed: { cronJobs?: PluginHookGatewayCronJob[] };
}

export type DispatchResult<N extends HookName> = N extends keyof HostFields
  ? (NonNullable<MergedResult<N>> & Readonly<HostFields[N]>) | undefined
  : MergedResult<N>;

export type DispatchContext<N extends HookName> = N extends keyof HostInputs
  ? Omit<HookContext<N>, keyof HostInputs[N]> & HostInputs[N]
  : HookContext<N>;

/** `onStart` is given the dispatch's ids before any handler runs. */
export type DispatchFunction = <N extends HookName>(
  hook: N,
  event: HookEvent<N>,
  ctx?: DispatchContext<N>,
  onStart?: (ids: DispatchIds) => void,
) => Dispatched<N, DispatchResult<N>>;

export const withHostField = <T extends object>(result: T, name: string, value: unknown): T =>
  Object.defineProperty(result, name, { value });

/** The fields of a result that `JSON.stringify` would lose, for a caller in another process. */
export function hostFieldsOf(result: unknown): Json {
  if (!isRecord(result)) return {};
  const hidden = Object.entries(Object.getOwnPropertyDescriptors(result)).filter(([, { enumerable }]) => !enumerable);
  return Object.fromEntries(hidden.map(([name, { value }]) => [name, value]));
}
