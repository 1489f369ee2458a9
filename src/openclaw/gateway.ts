import type { Json, TraceContext } from "../hooks/context.js";

// The parts of OpenClaw that the plugin touches, as of 2026.9.6. OpenClaw is the host, not a dependency.

export interface Logger {
  info(message: string): void;
  warn(message: string): void;
}

export interface AgentEvent {
  stream: string;
  runId: string;
  sessionKey?: string;
  sessionId?: string;
  agentId?: string;
  data: Json;
}

export interface PluginApi {
  id: string;
  config?: { diagnostics?: { otel?: { enabled?: boolean } } };
  pluginConfig?: { url?: string; token?: string; wrapHandlers?: boolean };
  logger: Logger;
  runtime?: { version?: string; events?: { onAgentEvent?(listener: (event: AgentEvent) => void): () => void } };
  on(hook: string, handler: (event: Json, ctx: Json) => void, options: { priority: number }): void;
  registerService(service: { id: string; start(): Promise<void>; stop(): Promise<void> }): void;
}

export interface Registry {
  typedHooks?: { pluginId: string; hookName: string; handler: unknown; timeoutMs?: number }[];
  trustedToolPolicies?: { pluginId: string; policy: { evaluate: unknown } }[];
}

export type HookRunner = Json & { hasHooks(hook: string): boolean };

/** Every member is optional: any release of OpenClaw may withdraw one. */
export interface Sdk {
  getGlobalHookRunner?(): HookRunner | null;
  getPluginRuntimeGatewayRequestScope?(): { pluginRegistry?: Registry } | undefined;
  areDiagnosticsEnabledForProcess?(): boolean;
  createDiagnosticTraceContextFromActiveScope?(ids: Partial<TraceContext>): TraceContext;
  onInternalDiagnosticEvent?(
    listener: (event: Json, metadata: { trusted?: boolean; internal?: boolean }) => void,
    filter: { include: string[] },
  ): () => void;
}

/** When an event of the diagnostics bus happened, which is some time before the bus delivers it. */
export const timeOf = ({ ts }: Json): number => (typeof ts === "number" ? ts : Date.now());

const SDK_MODULES = ["openclaw/plugin-sdk/diagnostic-runtime", "openclaw/plugin-sdk/plugin-runtime"];

/** A static import of a withdrawn module would stop the whole plugin from loading; this leaves a gap to report. */
export async function loadSdk(): Promise<Sdk> {
  const sdk: Sdk = {};
  for (const specifier of SDK_MODULES) Object.assign(sdk, await import(specifier).catch(() => undefined));
  return sdk;
}
