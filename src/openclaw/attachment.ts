import { setImmediate as nextLoopTurn } from "node:timers/promises";
import { specOf } from "../hooks/catalog.js";
import type { Json, TraceContext } from "../hooks/context.js";
import { amount } from "../hooks/fields.js";
import { type Observation, observe } from "../hooks/observation.js";
import { errorTypeOf } from "../hooks/outcome.js";
import { Approvals } from "./approvals.js";
import { Dispatches } from "./dispatches.js";
import type { AgentEvent, PluginApi, Sdk } from "./gateway.js";
import { ModelCalls } from "./model-calls.js";
import { type Backlog, Outbox, signal } from "./outbox.js";
import { Poster } from "./post.js";
import { Preludes } from "./preludes.js";
import { Recent } from "./recent.js";
import { type Place, Sequence } from "./sequence.js";
import { type Gap, HEARTBEAT_MS, TESTED_VERSIONS } from "./status.js";
import { TICK_MS, ticks } from "./ticks.js";
import { Turns } from "./turns.js";
import { asJson, type Guard, Wrappers, wrappableRunner } from "./wrappers.js";

// OpenClaw allows a service 5 s to stop.
const LAST_DELIVERY_MS = 1500;
// Spares the gateway drawing random bytes for a span id that we would throw away.
const UNUSED_SPAN = { spanId: "0000000000000001" };

/** The plugin at work in one gateway, from its service's start to its stop. No method throws or makes a turn wait. */
export class Attachment {
  readonly #outbox: Outbox;
  readonly #preludes = new Preludes((line) => this.#guard(() => this.#release(line)));
  readonly #sequence = new Sequence((line) => this.#preludes.add(line));
  readonly #approvals = new Approvals(this.#sequence, () => this.#busIsOn());
  readonly #dispatches = new Dispatches((hook, event, ctx) => this.#begin(hook, event, ctx));
  readonly #modelCalls = new ModelCalls(
    this.#sequence,
    () => this.#busIsOn(),
    () => this.#outbox.drop("too_late"),
  );
  readonly #turns = new Turns(
    (line) => this.#sequence.add(line),
    (matches, runId) =>
      (runId !== undefined && this.#modelCalls.holds(runId)) ||
      [...this.#dispatches.open].some(({ observation }) => matches(observation)),
  );
  readonly #toolStartsMs = new Recent<string, number>(4096);
  readonly #wrappers: Wrappers | undefined;
  readonly #unwrappedGap: Gap;
  readonly #leaveBus: (() => void) | undefined;
  readonly #leaveAgentEvents: (() => void) | undefined;
  readonly #timer: NodeJS.Timeout;
  #ticks = 0;
  #warned = false;
  #stopped: Promise<void> | undefined;

  constructor(
    readonly api: PluginApi,
    readonly sdk: Sdk,
    url: URL,
    backlog: Backlog,
  ) {
    const { token, wrapHandlers } = api.pluginConfig ?? {};
    this.#outbox = new Outbox(backlog, new Poster(url, token), api.logger, () =>
      this.#guard(() => this.#reportStatus()),
    );

    const wanted = wrapHandlers ?? TESTED_VERSIONS.includes(api.runtime?.version ?? "");
    const runner = wanted ? this.#guard(() => wrappableRunner(sdk)) : undefined;
    this.#wrappers = runner && this.#guard(() => new Wrappers(runner, sdk, api.id, this.#dispatches, this.#guard));
    if (wanted) this.#unwrappedGap = "handlers.unknown_layout";
    else this.#unwrappedGap = wrapHandlers === false ? "handlers.turned_off" : "handlers.untested_version";

    this.#leaveBus = this.#guard(() => this.#joinBus());
    // Unlike registerAgentEventSubscription, this does not make the gateway copy every tool result for us.
    this.#leaveAgentEvents = this.#guard(() =>
      api.runtime?.events?.onAgentEvent?.((event) => this.#onAgentEvent(event)),
    );
    this.#timer = setInterval(() => this.#guard(() => this.#tick()), TICK_MS).unref();
    this.#reportStatus();
    const gaps = this.#gaps().join(", ");
    api.logger.info(`hookscope: reporting to ${url.origin}${gaps && `; missing: ${gaps}`}`);
  }

  /** Our own handler on a public hook. With wrappers in place, its part is only to make the gateway dispatch. */
  onHook(hook: string, event: Json, ctx: Json): void {
    this.#guard(() => {
      // The handlers of gateway_stop are never wrapped, so the dispatch's time is not known.
      if (this.#wrappers && hook !== "gateway_stop") this.#wrappers.dispatchOf(hook, asJson(event), asJson(ctx));
      else this.#note(hook, asJson(event), asJson(ctx));
    });
  }

  stop(): Promise<void> {
    this.#stopped ??= this.#stop();
    return this.#stopped;
  }

  async #stop(): Promise<void> {
    // The bus delivers the end of a model call one turn of the event loop late.
    await nextLoopTurn();
    clearInterval(this.#timer);
    for (const leave of [this.#leaveBus, this.#leaveAgentEvents]) this.#guard(() => leave?.());
    this.#guard(() => this.#wrappers?.undo());
    for (const stage of this.#stages) this.#guard(() => stage.flush());
    this.#reportStatus();
    await this.#outbox.close(LAST_DELIVERY_MS);
  }

  /** In the order in which lines pass through them. */
  get #stages() {
    return [this.#dispatches, this.#approvals, this.#modelCalls, this.#turns, this.#sequence, this.#preludes];
  }

  #tick(): void {
    for (const stage of this.#stages) stage.tick();
    if (++this.#ticks % ticks(HEARTBEAT_MS) === 0) this.#reportStatus();
    this.#outbox.tick();
  }

  #joinBus(): (() => void) | undefined {
    const onModelCall = (event: Json) => this.#modelCalls.onBusEvent(event);
    const onToolCall = (event: Json) => this.#approvals.onBusEvent(event);
    // Any plugin can emit on the bus, but only the gateway's own events are marked as trusted or internal.
    const listeners: Record<string, (event: Json) => void> = {
      "model.call.completed": onModelCall,
      "model.call.error": onModelCall,
      "tool.execution.started": onToolCall,
      "tool.execution.blocked": onToolCall,
      "tool.execution.error": onToolCall,
      "model.failover": (event) => this.#turns.onFailover(event),
      "run.started": (event) => this.#turns.onRunStarted(event),
      "message.processed": (event) => this.#turns.onMessageProcessed(event),
      "gateway.rpc": (event) => this.#turns.onRequest(event),
      "diagnostic.async_queue.dropped": ({ droppedPriorityEvents }) => {
        const count = amount(droppedPriorityEvents);
        if (count) this.#outbox.drop("gateway_queue_full", count);
      },
    };
    return this.sdk.onInternalDiagnosticEvent?.(
      (event, { trusted, internal }) => {
        if (trusted || internal) this.#guard(() => listeners[String(event.type)]?.(event));
      },
      { include: Object.keys(listeners) },
    );
  }

  #begin(hook: string, event: Json, ctx: Json): [Observation, Place] {
    const line = observe(hook, event, ctx);
    line.at = Date.now();
    this.#turns.begin(line, this.#activeTrace);
    const place = this.#reserve(line);
    const fill: Place = (complete) => {
      place(complete);
      this.#turns.end(line, specOf(hook)?.kind !== "observe");
    };
    return [line, fill];
  }

  #reserve(line: Observation): Place {
    if (line.name.startsWith("model_call_")) return this.#modelCalls.reserve(line);
    return line.name.endsWith("_tool_call") ? this.#approvals.reserve(line) : this.#sequence.reserve();
  }

  /** Reports an event that was only seen go by. */
  #note(hook: string, event: Json, ctx: Json): void {
    const [line, place] = this.#begin(hook, event, ctx);
    place(line);
  }

  /** Called for every delta of every reply, too. */
  #onAgentEvent(event: AgentEvent): void {
    if (event.stream === "lifecycle") this.#guard(() => this.#turns.onLifecycle(event, this.#activeTrace));
    else if (event.stream === "tool") this.#guard(() => this.#onToolEvent(event));
  }

  /** Stands in for `after_tool_call` wherever we will not see that dispatched. */
  #onToolEvent({ data, runId, sessionKey, sessionId, agentId }: AgentEvent): void {
    const { phase, name: toolName, toolCallId, isError } = data;
    const key = `${runId} ${toolCallId}`;
    if (phase === "start") this.#toolStartsMs.set(key, Date.now());
    if (phase !== "result") return;
    const startedMs = this.#toolStartsMs.get(key);
    this.#toolStartsMs.delete(key);
    if (this.#wrappers?.runner.hasHooks("after_tool_call")) return;
    const event = { toolName, toolCallId, failed: isError === true, durationMs: startedMs && Date.now() - startedMs };
    this.#note("after_tool_call", event, { runId, sessionKey, sessionId, agentId });
  }

  #release(line: Observation): void {
    this.#turns.anchor(line);
    // OpenClaw's exporter sends providers ids of its own, so the sidecar may have to join the proxy's report by time.
    if (line.name === "model_call_ended" && this.api.config?.diagnostics?.otel?.enabled) line.root = false;
    this.#modelCalls.withoutRepeatedUsage(line);
    this.#outbox.add(line);
  }

  #reportStatus(): void {
    const status = {
      kind: "openclaw",
      version: this.api.runtime?.version,
      handlersVisible: this.#wrappers !== undefined,
      missing: this.#gaps(),
      stopping: this.#stopped !== undefined,
    };
    this.#outbox.add(signal("source_status", status));
  }

  #gaps(): Gap[] {
    const gaps: Gap[] = this.#wrappers ? [] : [this.#unwrappedGap];
    if (!this.#busIsOn()) gaps.push(this.#leaveBus ? "usage.diagnostics_off" : "usage.no_bus");
    if (!this.#leaveAgentEvents) gaps.push("outcomes.no_agent_events");
    return gaps;
  }

  #busIsOn(): boolean {
    return this.#leaveBus !== undefined && this.sdk.areDiagnosticsEnabledForProcess?.() !== false;
  }

  /** The SDK answers with a child of the active span; outside any scope, with a new trace, which has no parent. */
  readonly #activeTrace = (): TraceContext | undefined => {
    const child = this.sdk.createDiagnosticTraceContextFromActiveScope?.(UNUSED_SPAN);
    return child?.parentSpanId ? { traceId: child.traceId, traceFlags: child.traceFlags } : undefined;
  };

  readonly #guard: Guard = (work) => {
    try {
      return work();
    } catch (error) {
      this.#outbox.drop("internal_error");
      if (!this.#warned) this.api.logger.warn(`hookscope: an event was lost: ${errorTypeOf(error)}`);
      this.#warned = true;
      return undefined;
    }
  };
}
