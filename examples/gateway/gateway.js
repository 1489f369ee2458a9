import { randomUUID } from "node:crypto";
import { blockedMessage, createReplyDispatcher, messagesForModel, withChannelContext } from "hookscope";

const MAX_MODEL_PASSES = 20;

const joined = (...texts) => texts.filter(Boolean).join("\n\n");

/**
 * A gateway reduced to its hooks. `complete({ model, system, messages, tools }, ctx)` calls the model and yields an
 * assistant message; `tools` maps names to `(params, env) => { content, details }`; `deliver(payload)` sends a reply.
 */
export function createGateway({ runtime, complete, tools, deliver }) {
  const { dispatch } = runtime;
  const sessions = new Map();

  async function openSession(sessionKey) {
    if (!sessions.has(sessionKey)) {
      const sessionId = randomUUID();
      sessions.set(sessionKey, { sessionId, transcript: [] });
      await dispatch("session_start", { sessionId, sessionKey }, { sessionId, sessionKey });
    }
    return sessions.get(sessionKey);
  }

  function write(transcript, message, ctx) {
    const result = dispatch("before_message_write", { message }, ctx);
    if (!result?.block) transcript.push(result?.message ?? message);
  }

  async function buildPrompt(text, messages, ctx) {
    const event = { prompt: text, messages };
    // Queued injections arrive in this result.
    const prepared = await dispatch("agent_turn_prepare", event, ctx);
    const built = await dispatch("before_prompt_build", event, { ...ctx, availableTools: Object.keys(tools) });
    const late = await dispatch("before_prompt_build", event, { ...ctx, toolAuthority: built.allowedTools });
    const parts = [prepared, built, late];
    const system = built.systemPrompt ?? "You are a careful assistant.";
    return {
      prompt: joined(...parts.map((part) => part?.prependContext), text, ...parts.map((part) => part?.appendContext)),
      system: joined(built.prependSystemContext, system, built.appendSystemContext),
      tools: built.allowedTools,
    };
  }

  async function runTool({ id: toolCallId, name: toolName, params }, allowedTools, ctx) {
    if (!allowedTools.includes(toolName)) return { content: `There is no tool named ${toolName}` };
    const call = { toolName, toolCallId, params };
    // Policies and approvals are inside this dispatch. A guard that fails rejects it, which also refuses the call.
    const verdict = await dispatch("before_tool_call", call, ctx).catch(() => ({ block: true }));
    if (verdict?.block) return { content: `Blocked: ${verdict.blockReason ?? "a plugin refused the call"}` };
    call.params = verdict?.params ?? params;
    const env = toolName === "exec" ? await dispatch("resolve_exec_env", { toolName, host: "gateway" }, ctx) : {};
    const startedMs = Date.now();
    const result = await tools[toolName](call.params, env);
    void dispatch("after_tool_call", { ...call, result, durationMs: Date.now() - startedMs }, ctx);
    return result;
  }

  /** Calls the model until it answers and no plugin asks for a revision. */
  async function converse({ model, prompt, system, tools: allowedTools }, text, transcript, ctx) {
    const { runId, sessionId } = ctx;
    const attempt = { runId, sessionId, provider: "example", model };
    const messages = [...transcript, { role: "user", content: prompt }];
    void dispatch("llm_input", { ...attempt, prompt, historyMessages: [...transcript], imagesCount: 0 }, ctx);
    // Plugins' context is for this turn only, so the transcript gets the user's own words.
    write(transcript, { role: "user", content: text }, ctx);
    const add = (message) => {
      messages.push(message);
      write(transcript, message, ctx);
    };

    let revised = false;
    for (let pass = 0; pass < MAX_MODEL_PASSES; pass++) {
      const reply = await complete({ model, system, messages: messagesForModel(messages), tools: allowedTools }, ctx);
      add(reply);
      for (const call of reply.toolCalls) {
        const tool = { toolName: call.name, toolCallId: call.id };
        const toolCtx = { ...ctx, ...tool };
        const message = { role: "toolResult", toolCallId: call.id, ...(await runTool(call, allowedTools, toolCtx)) };
        add(dispatch("tool_result_persist", { message, ...tool }, toolCtx)?.message ?? message);
      }
      if (reply.toolCalls.length > 0) continue;

      void dispatch("llm_output", { ...attempt, assistantTexts: [reply.content] }, ctx);
      const event = { sessionId, stopHookActive: revised, lastAssistantMessage: reply.content };
      const revision = (await dispatch("before_agent_finalize", event, ctx))?.revision;
      if (!revision) return reply.content;
      revised = true;
      messages.push({ role: "user", content: revision });
    }
    throw new Error(`the model gave no answer in ${MAX_MODEL_PASSES} passes`);
  }

  async function answer(text, transcript, ctx) {
    const override = await dispatch("before_model_resolve", { prompt: text }, ctx);
    const request = { model: override?.modelOverride ?? "small", ...(await buildPrompt(text, transcript, ctx)) };

    const replacement = await dispatch("before_agent_run", { prompt: request.prompt, messages: transcript }, ctx).then(
      (verdict) => verdict?.replacement,
      (error) => blockedMessage(error.pluginId ?? "the gateway"),
    );
    if (replacement) {
      write(transcript, replacement, ctx);
      return { outcome: "blocked", text: replacement.content };
    }

    let reply;
    try {
      reply = await converse(request, text, transcript, ctx);
      return { outcome: "completed", text: reply };
    } finally {
      // Not awaited: `runtime.close()` waits for it.
      void dispatch("agent_end", { messages: transcript, success: reply !== undefined }, ctx);
    }
  }

  /** One inbound message, to the delivery of its reply. */
  async function turn({ from, text }) {
    const sessionKey = `agent:main:chat:${from}`;
    const { sessionId, transcript } = await openSession(sessionKey);
    const ids = { runId: randomUUID(), agentId: "main", sessionKey, sessionId };
    const place = { channel: "chat", messageProvider: "chat", channelId: from };
    const ctx = withChannelContext({ ...ids, ...place, trigger: "user", senderId: from, chatId: from });
    void dispatch("message_received", { from, content: text }, ctx);

    let outcome = "error";
    try {
      const reply = await answer(text, transcript, ctx);
      outcome = reply.outcome;
      const delivery = await createReplyDispatcher({ runtime, deliver, to: from, ctx }).send({ text: reply.text });
      return { delivery, transcript };
    } finally {
      runtime.signal("run_end", { outcome }, ctx);
    }
  }

  return { turn };
}
