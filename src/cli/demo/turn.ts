import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Runtime } from "../../create-runtime.js";
import type { ApprovalDecision } from "../../hooks/catalog/tools.js";
import type { RunOutcome } from "../../hooks/signals.js";
import type { ApprovalQueue } from "../../host/index.js";
import { TOKEN_HEADER } from "../../sidecar/access.js";
import { RUN_ID_HEADER } from "../../traffic/own-headers.js";
import { about, MODELS, type Model } from "./models.js";
import { CUE_HEADER, type Fault, type Provider, REPLY } from "./provider.js";
import type { Scene, Tool } from "./scenes.js";
import { WIRES } from "./wire.js";

export interface Stage {
  runtime: Runtime;
  approvals: ApprovalQueue;
  provider: Provider;
  sidecarUrl: string;
  token: string;
  stopping: AbortSignal;
}

const USUAL_HISTORY_TOKENS = 9000;
const ANSWER_MS = 1500;
const COMPACTED_TOKENS = 24_000;

/** A gateway's agent loop in miniature: hooks go through the runtime and model calls through the proxy. */
export class Turn {
  readonly #ctx;
  readonly #fallbacks: Model[];
  readonly #faults: Fault[];
  #model: Model;
  #contextTokens: number;

  constructor(
    private readonly stage: Stage,
    private readonly scene: Scene,
  ) {
    const [runId, sessionId] = [randomUUID(), randomUUID()];
    const { agent: agentId, trigger = "user", historyTokens } = scene;
    this.#ctx = { runId, sessionId, sessionKey: `agent:${agentId}:${sessionId}`, agentId, trigger, channel: "demo" };
    [this.#model, ...this.#fallbacks] = scene.models;
    this.#faults = [...(scene.faults ?? [])];
    this.#contextTokens = (historyTokens ?? USUAL_HISTORY_TOKENS) + about(3000);
  }

  /** Plays the scene as a user's message. It never rejects. */
  play(): Promise<void> {
    const { runtime } = this.stage;
    const { prompt: content } = this.scene;
    return this.#asRun(async () => {
      void runtime.dispatch("message_received", { from: "demo", content }, this.#ctx);
      if ((await runtime.dispatch("before_dispatch", { content }, this.#ctx))?.handled) return "claimed";
      const outcome = await this.#runAgent();
      if (outcome !== "completed") return outcome;
      const reply = { to: "demo", content: REPLY };
      const sending = await runtime.dispatch("message_sending", reply, this.#ctx);
      if (!sending?.cancel) void runtime.dispatch("message_sent", { ...reply, success: true }, this.#ctx);
      return outcome;
    });
  }

  async #asRun(work: () => Promise<RunOutcome>): Promise<void> {
    const { runtime, stopping } = this.stage;
    const outcome = await work().catch((): RunOutcome => (stopping.aborted ? "aborted" : "error"));
    runtime.signal("run_end", { outcome }, this.#ctx);
  }

  async #runAgent(): Promise<RunOutcome> {
    const { runtime } = this.stage;
    const turn = { prompt: this.scene.prompt, messages: [] };
    await runtime.dispatch("before_model_resolve", turn, this.#ctx);
    await runtime.dispatch("before_prompt_build", turn, this.#ctx);
    const verdict = await runtime.dispatch("before_agent_run", turn, this.#ctx);
    if (verdict?.decision.outcome === "block") return "blocked";

    let outcome: RunOutcome = "completed";
    for (const tool of [...(this.scene.tools ?? []), undefined]) {
      outcome = await this.#askModel(tool);
      if (outcome !== "completed") break;
      if (tool) await this.#useTool(tool);
    }
    void runtime.dispatch("agent_end", { messages: [], success: outcome === "completed" }, this.#ctx);
    return outcome;
  }

  /** Compacts a history that no longer fits, and fails over on any other error. */
  async #askModel(tool: Tool | undefined): Promise<RunOutcome> {
    const model = this.#model;
    const fault = this.#contextTokens > MODELS[model].windowTokens ? "context_overflow" : this.#faults.shift();
    const outcome = await this.#call(tool, fault);
    if (outcome !== "error") return outcome;
    if (fault === "context_overflow") {
      this.#compact();
    } else {
      const toModel = this.#fallbacks.shift();
      if (!toModel) return outcome;
      const [provider, toProvider] = [MODELS[model].upstream, MODELS[toModel].upstream];
      const reason = fault === "cut" ? "empty_response" : fault;
      this.stage.runtime.signal("model_failover", { provider, model, toProvider, toModel, reason }, this.#ctx);
      this.#model = toModel;
    }
    return this.#askModel(tool);
  }

  async #call(tool: Tool | undefined, fault: Fault | undefined): Promise<RunOutcome> {
    const { provider, sidecarUrl, token, stopping } = this.stage;
    const { prompt, abortAfterMs } = this.scene;
    const model = this.#model;
    const { upstream } = MODELS[model];
    stopping.throwIfAborted();
    const signal = abortAfterMs ? AbortSignal.timeout(abortAfterMs) : undefined;
    const cue = provider.cue({ model, inputTokens: this.#contextTokens, tool, fault });
    try {
      const response = await fetch(`${sidecarUrl}/proxy/${upstream}${WIRES[upstream].path}`, {
        method: "POST",
        headers: { [TOKEN_HEADER]: token, [RUN_ID_HEADER]: this.#ctx.runId, [CUE_HEADER]: cue },
        body: JSON.stringify({ model, stream: true, messages: [{ role: "user", content: prompt }] }),
        signal,
      });
      await response.text();
      return response.ok ? "completed" : "error";
    } catch {
      return signal?.aborted ? "aborted" : "error";
    }
  }

  #compact(): void {
    const { runtime } = this.stage;
    void runtime.dispatch("before_compaction", { messageCount: 240, tokenCount: this.#contextTokens }, this.#ctx);
    this.#contextTokens = about(COMPACTED_TOKENS);
    const after = { messageCount: 20, compactedCount: 220, tokenCount: this.#contextTokens };
    void runtime.dispatch("after_compaction", after, this.#ctx);
  }

  async #useTool({ name: toolName, params, takesMs, fails, resultTokens, subagent, answer }: Tool): Promise<void> {
    const { runtime } = this.stage;
    if (answer) setTimeout(() => this.#answerApproval(answer), about(ANSWER_MS));
    const call = { toolName, params, toolCallId: `call_${randomUUID().slice(0, 8)}` };
    // A gate that crashes rejects. The tool does not run, and the model is told so, as after a block.
    const gate = await runtime.dispatch("before_tool_call", call, this.#ctx).catch(() => ({ block: true }));
    if (gate?.block) return;
    await (subagent ? this.#spawn(subagent) : sleep(about(takesMs)));
    void runtime.dispatch("after_tool_call", { ...call, error: fails ? "no answer" : undefined }, this.#ctx);
    this.#contextTokens += resultTokens ?? about(1500);
  }

  #answerApproval(decision: ApprovalDecision): void {
    const { approvals } = this.stage;
    for (const { id, runId } of approvals.list()) if (runId === this.#ctx.runId) approvals.answer(id, decision);
  }

  async #spawn(scene: Scene): Promise<void> {
    const { runtime } = this.stage;
    const child = new Turn(this.stage, scene);
    const { runId, agentId, sessionKey: childSessionKey } = child.#ctx;
    const ctx = { runId, childSessionKey, requesterSessionKey: this.#ctx.sessionKey };
    void runtime.dispatch(
      "subagent_spawned",
      { runId, agentId, childSessionKey, mode: "run", threadRequested: false },
      ctx,
    );
    await child.#asRun(() => child.#runAgent());
    const ended = { targetSessionKey: childSessionKey, targetKind: "subagent", reason: "done", outcome: "ok" } as const;
    void runtime.dispatch("subagent_ended", ended, ctx);
  }
}
