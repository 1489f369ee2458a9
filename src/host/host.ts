import type { Awaitable, HostServices } from "../runtime/host-api.js";
import type { Runner } from "../runtime/runner.js";
import { Approvals, type Approve } from "./approvals.js";
import { inboundClaimRule } from "./conversation.js";
import { Cron } from "./cron.js";
import { detailsRule } from "./details.js";
import { execEnvRule } from "./exec-env.js";
import { finalizeRule } from "./finalize.js";
import { type InstallPolicy, installRule } from "./installs.js";
import { Policies } from "./policies.js";
import { runBlockRule } from "./run-block.js";
import { Cleanups } from "./sessions/cleanup.js";
import { Extensions, type SessionPatch, type SessionRow } from "./sessions/extensions.js";
import { createFileStore, defaultStateDir } from "./sessions/file-store.js";
import { Injections } from "./sessions/injections.js";
import { Records } from "./sessions/records.js";
import type { SessionStore } from "./sessions/store.js";
import { inTime, withTimeLimit } from "./sessions/time-limit.js";
import { SessionTracker } from "./sessions/tracker.js";
import { type CloseOptions, Shutdown } from "./shutdown.js";
import { suppressionRule } from "./suppression.js";
import { promptBuildRule } from "./tool-authority.js";
import { toolCallRule } from "./tool-call.js";

/** What only the gateway can know or do. */
export interface HostOptions {
  /** Asks a person. Without it, a call that needs approval is blocked. */
  approve?: Approve;
  installPolicy?: InstallPolicy;
  /** Where injections and session state are kept. Default: a folder for this working directory in `~/.hookscope/hosts`. */
  stateDir?: string;
  /** Keeps them somewhere else. */
  store?: SessionStore;
  /** Default: a session exists if a dispatch has named it since start-up, or it has stored state. */
  sessionExists?(sessionKey: string): Awaitable<boolean>;
  /** The most revisions that `before_agent_finalize` can ask of one run. Default 3. */
  maxRevisions?: number;
}

export interface Sessions {
  list(page?: { after?: string; limit?: number }): Promise<SessionRow[]>;
  get(sessionKey: string): Promise<SessionRow | undefined>;
  patch(sessionKey: string, patch: SessionPatch): Promise<SessionRow>;
  /** Erases the session's plugin state and runs cleanup callbacks, as a `session_end` for that reason does. */
  erase(sessionKey: string, reason: "reset" | "delete"): Promise<void>;
}

interface Gateway {
  config: { security?: { installPolicy?: { enabled?: boolean } } };
  disabledPlugins(): string[];
}

function fileStore(stateDir: string | undefined, { log, observer }: Runner): SessionStore {
  return createFileStore(stateDir ?? defaultStateDir(), {
    // Most hosts that name no folder never use state, and their turns should not pay for a look at the disk.
    recheckMs: stateDir === undefined ? 1000 : 0,
    onUnreadable(file) {
      observer.signal("rule", { rule: "store", action: "unreadable", count: 1 });
      log.warn(`[sessions] ${file} is damaged or from a later release, and is ignored`);
    },
  });
}

/** Puts every host rule around its hook. */
export function createHost(runner: Runner, options: HostOptions, { config, disabledPlugins }: Gateway) {
  const { store, sessionExists } = options;
  const { observer, deadlines } = runner;
  const records = new Records(store ? withTimeLimit(deadlines, store) : fileStore(options.stateDir, runner));
  const tracker = new SessionTracker(observer, sessionExists && ((key) => inTime(deadlines, sessionExists(key))));
  const injections = new Injections(runner, records, tracker);
  const extensions = new Extensions(runner, records, tracker);
  const cleanups = new Cleanups(runner, records, tracker, extensions);
  const policies = new Policies(extensions);
  const approvals = new Approvals(runner, options.approve);
  const shutdown = new Shutdown(runner, cleanups);
  const cron = new Cron();

  const rules: Runner["rules"] = {
    inbound_claim: inboundClaimRule,
    agent_turn_prepare: injections.rule,
    before_prompt_build: promptBuildRule,
    before_agent_run: runBlockRule,
    before_tool_call: toolCallRule(policies, approvals),
    resolve_exec_env: execEnvRule,
    tool_result_persist: detailsRule,
    before_message_write: detailsRule,
    before_agent_finalize: finalizeRule(options.maxRevisions),
    agent_end: shutdown.agentEndRule,
    reply_payload_sending: suppressionRule("cancelled_by_reply_payload_sending_hook"),
    message_sending: suppressionRule("cancelled_by_message_sending_hook"),
    before_install: installRule(options.installPolicy, config.security?.installPolicy?.enabled === true),
    cron_reconciled: cron.reconciled,
    cron_changed: cron.changed,
    session_end: cleanups.sessionEndRule,
    session_start(dispatch, event, ctx) {
      tracker.started(event, ctx);
      return dispatch.run(event, ctx);
    },
    gateway_start(dispatch, event, ctx) {
      // Done here and not at construction, so that a runtime made only to be inspected changes nothing.
      const disabled = disabledPlugins();
      const erased = disabled.length > 0 && cleanups.erasePlugins(disabled);
      const started = dispatch.run(event, { config, ...ctx });
      if (!erased) return started;
      return erased.catch((error) => cleanups.failed("erasing disabled plugins' state", error)).then(() => started);
    },
    gateway_stop(dispatch, event, ctx) {
      cron.stop();
      approvals.cancelPending();
      return dispatch.run(event, ctx);
    },
  };
  Object.assign(runner.rules, rules);

  const services: HostServices = {
    addPolicy: (owner, policy, bundled) => policies.add(owner, policy, bundled),
    addExtension: (id, extension) =>
      extensions.registered.add(id, extension?.namespace, extension, "project", "cleanup"),
    addLifecycle: (id, lifecycle) => cleanups.lifecycles.add(id, lifecycle?.id, lifecycle, "cleanup"),
    allowInjections: (id) => injections.allow(id),
    enqueue: (id, injection) => injections.enqueue(id, injection),
  };

  const sessions: Sessions = {
    list: (page) => extensions.list(page),
    get: (sessionKey) => extensions.get(sessionKey),
    patch: (sessionKey, patch) => extensions.patch(sessionKey, patch),
    erase: (sessionKey, reason) => cleanups.session(sessionKey, reason),
  };

  /** Yields the time that is left for handlers that are still running. */
  function close(closeOptions: CloseOptions): Promise<number> {
    cron.stop();
    approvals.close();
    return shutdown.run(closeOptions);
  }

  return { services, sessions, tracker, policies, approvals, cleanups, close };
}
