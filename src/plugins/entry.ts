import type { HookHandler, HookName } from "../hooks/catalog.js";
import type { Json } from "../hooks/context.js";
import type { HandlerOptions } from "../hooks/spec.js";
import type {
  EnqueueResult,
  NextTurnInjection,
  RuntimeLifecycle,
  SessionExtension,
  TrustedToolPolicy,
} from "../runtime/host-api.js";
import type { Log } from "../runtime/log.js";
import type { HostConfig } from "./config.js";

// Looked up in a map, or TypeScript would widen a literal result such as `{ outcome: "pass" }` and then refuse it.
type Handlers = { [N in HookName]: HookHandler<N> };

/** What `register` receives. Everything but `enqueueNextTurnInjection` must be called before `register` returns. */
export interface PluginApi {
  id: string;
  name: string;
  version: string | undefined;
  description: string | undefined;
  /** The entry file and its package's folder, for a plugin loaded from a path. */
  source: string | undefined;
  rootDir: string | undefined;
  registrationMode: "full";
  config: HostConfig;
  pluginConfig: Json;
  logger: Log;
  /** Expands `~` and resolves a relative path against the plugin's folder. */
  resolvePath(path: string): string;
  on<N extends HookName>(hook: N, handler: Handlers[N], options?: HandlerOptions): void;
  registerTrustedToolPolicy(policy: TrustedToolPolicy): void;
  session: {
    state: { registerSessionExtension(extension: SessionExtension): void };
    workflow: { enqueueNextTurnInjection(injection: NextTurnInjection): Promise<EnqueueResult> };
  };
  lifecycle: { registerRuntimeLifecycle(lifecycle: RuntimeLifecycle): void };
  /** @deprecated Use `session.state`. */
  registerSessionExtension(extension: SessionExtension): void;
  /** @deprecated Use `session.workflow`. */
  enqueueNextTurnInjection(injection: NextTurnInjection): Promise<EnqueueResult>;
  /** @deprecated Use `lifecycle`. */
  registerRuntimeLifecycle(lifecycle: RuntimeLifecycle): void;
}

/** What the loader knows about a plugin that it found at a path. */
export interface Installation {
  /** The file or the package's folder that was loaded. */
  path: string;
  source: string;
  rootDir: string;
  /** The manifest's `contracts.trustedToolPolicies`. */
  trustedToolPolicies: readonly string[];
  /** Checks the operator's settings against the manifest's `configSchema`, and fills in its defaults. */
  resolveConfig(config: Json): Json;
}

export interface PluginEntry {
  id: string;
  name?: string;
  description?: string;
  version?: string;
  configSchema?: unknown;
  register(api: PluginApi): void;
  /** Set by the loader. A plugin without it counts as bundled. */
  installation?: Installation;
}

export const definePluginEntry = (entry: PluginEntry): PluginEntry => entry;
