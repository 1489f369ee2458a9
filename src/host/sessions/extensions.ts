import type { QueuedInjection } from "../../hooks/catalog/prompt.js";
import { isText } from "../../hooks/context.js";
import { isThenable } from "../../runtime/call.js";
import type { Environment } from "../../runtime/dispatch.js";
import type { Awaitable, SessionExtension } from "../../runtime/host-api.js";
import { Registrations } from "../registrations.js";
import { isExpired, type Records, recordName, type SessionRecord, storable } from "./records.js";
import type { SessionTracker } from "./tracker.js";

export interface SessionRow {
  sessionKey: string;
  sessionId?: string;
  /** Each registered extension that has state here, as its `project` shows it. */
  pluginExtensions: { pluginId: string; namespace: string; value: unknown }[];
  pendingInjections: number;
}

/** As OpenClaw's `sessions.pluginPatch`: `value` replaces the extension's state, `unset` removes it. */
export interface SessionPatch {
  pluginId: string;
  namespace: string;
  value?: unknown;
  unset?: boolean;
}

export class SessionError extends Error {
  override name = "SessionError";

  constructor(
    readonly code: "unknown_session" | "unknown_extension" | "invalid",
    message: string,
  ) {
    super(message);
  }
}

export type StateReader = (pluginId: string, namespace: string) => unknown;

const stateIn = (records: SessionRecord[], pluginId: string, namespace: string): unknown =>
  records.find(({ name }) => name === recordName("extension", pluginId, namespace))?.value;

/** Small JSON state that plugins declare and clients change. */
export class Extensions {
  readonly registered = new Registrations<SessionExtension>("namespace");

  constructor(
    readonly environment: Environment,
    readonly records: Records,
    readonly tracker: SessionTracker,
  ) {}

  /** Resolves once the change is stored. */
  async patch(sessionKey: string, { pluginId, namespace, value, unset = false }: SessionPatch): Promise<SessionRow> {
    if (!this.registered.get(pluginId, namespace)) {
      throw new SessionError("unknown_extension", `plugin "${pluginId}" has no session extension "${namespace}"`);
    }
    if (unset === (value !== undefined)) throw new SessionError("invalid", "give either value or unset: true");
    const state = storable(value ?? null);
    if ("fault" in state) throw new SessionError("invalid", `value ${state.fault}`);

    return this.records.use(sessionKey, async (records) => {
      if (!(await this.tracker.exists(sessionKey, records)))
        throw new SessionError("unknown_session", "unknown session");
      const { store } = this.records;
      const name = recordName("extension", pluginId, namespace);
      await (unset ? store.take(sessionKey, name) : store.set(sessionKey, name, state.value));
      this.#count("patched", pluginId);
      const others = records.filter((record) => record.name !== name);
      const patched: SessionRecord = { name, kind: "extension", pluginId, id: namespace, value: state.value };
      return this.#row(sessionKey, unset ? others : [...others, patched]);
    });
  }

  async get(sessionKey: string): Promise<SessionRow | undefined> {
    return this.records.use(sessionKey, async (records) =>
      (await this.tracker.exists(sessionKey, records)) ? this.#row(sessionKey, records) : undefined,
    );
  }

  /** Rows in the order of their keys, from the one that follows `after`. */
  async list({ after = "", limit = Number.POSITIVE_INFINITY } = {}): Promise<SessionRow[]> {
    const keys = new Set([...this.tracker.seen.keys(), ...(await this.records.store.keys())]);
    const rows: SessionRow[] = [];
    for (const key of [...keys].filter((other) => other > after).sort()) {
      if (rows.length >= limit) break;
      const row = await this.get(key);
      if (row) rows.push(row);
    }
    return rows;
  }

  /** Policies read state synchronously, so it is loaded for them first, if any of their plugins has an extension. */
  reader(sessionKey: unknown, readers: readonly { pluginId: string }[]): Awaitable<StateReader> {
    const needed = this.registered.entries.some((entry) => readers.some(({ pluginId }) => pluginId === entry.pluginId));
    if (!needed || !isText(sessionKey)) return () => undefined;
    return this.records.use<StateReader>(
      sessionKey.trim(),
      (records) => (pluginId, namespace) => stateIn(records, pluginId, namespace),
    );
  }

  #row(sessionKey: string, records: SessionRecord[]): SessionRow {
    const sessionId = this.tracker.seen.get(sessionKey);
    const pluginExtensions = this.registered.entries.flatMap(({ pluginId, name: namespace, value: extension }) => {
      const state = stateIn(records, pluginId, namespace);
      const value =
        state === undefined ? undefined : this.#project(pluginId, extension, { sessionKey, sessionId, state });
      return value === undefined ? [] : { pluginId, namespace, value };
    });
    const pending = records.filter(({ kind, value }) => kind === "injection" && !isExpired(value as QueuedInjection));
    return { sessionKey, sessionId, pluginExtensions, pendingInjections: pending.length };
  }

  /** A projection that fails shows nothing: the state behind it may be what it was meant to hide. */
  #project(
    pluginId: string,
    extension: SessionExtension,
    context: { sessionKey: string; sessionId?: string; state: unknown },
  ) {
    if (!extension.project) return context.state;
    let fault: string;
    try {
      const projected = extension.project(context);
      if (projected === undefined) return undefined;
      if (isThenable(projected)) Promise.resolve(projected).catch(() => {});
      const checked = storable(projected);
      if ("value" in checked) return checked.value;
      fault = `its result ${checked.fault}`;
    } catch (error) {
      fault = this.environment.describe(error);
    }
    this.#count("projection_failed", pluginId);
    this.environment.log.warn(`[sessions] project of ${pluginId} failed: ${fault}`);
    return undefined;
  }

  #count(action: string, plugin: string): void {
    this.environment.observer.signal("rule", { rule: "extension", action, plugin, count: 1 });
  }
}
