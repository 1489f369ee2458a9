import { instrumentFetch } from "hookscope";

function toWire({ role, content, toolCallId, toolCalls }) {
  if (role === "toolResult") return { role: "tool", tool_call_id: toolCallId, content };
  if (!toolCalls?.length) return { role, content };
  const calls = toolCalls.map(({ id, name, params }) => ({
    id,
    type: "function",
    function: { name, arguments: JSON.stringify(params) },
  }));
  return { role, content, tool_calls: calls };
}

/** A client for the Chat Completions API. `instrumentFetch` dispatches the two `model_call_*` hooks for it. */
export function createModel({ runtime, baseUrl, fetch }) {
  const send = instrumentFetch({ runtime, fetch, provider: "example" });
  return async ({ model, system, messages, tools }, { runId }) => {
    const response = await send(`${baseUrl}/chat/completions`, {
      method: "POST",
      headers: { "content-type": "application/json", "x-hookscope-run-id": runId },
      body: JSON.stringify({
        model,
        messages: [{ role: "system", content: system }, ...messages.map(toWire)],
        tools: tools.map((name) => ({ type: "function", function: { name } })),
      }),
    });
    if (!response.ok) throw new Error(`the model answered ${response.status}`);
    const { content, tool_calls: calls = [] } = (await response.json()).choices[0].message;
    const toolCalls = calls.map(({ id, function: call }) => ({
      id,
      name: call.name,
      params: JSON.parse(call.arguments),
    }));
    return { role: "assistant", content: content ?? "", toolCalls };
  };
}

function scriptedReply({ role, content }) {
  if (role === "tool") return { content: content.startsWith("Blocked") ? "I was not allowed to deploy." : "Deployed." };
  if (content.includes("version")) return { content: "Deployed version 1.4.2, using the key sk-0123456789abcdefgh." };
  const call = { name: "exec", arguments: JSON.stringify({ command: "deploy staging" }) };
  return { content: null, tool_calls: [{ id: "call_1", type: "function", function: call }] };
}

/** Takes the place of `fetch`, so that the example needs no network and no key. */
export async function scriptedFetch(_url, { body }) {
  const { model, messages } = JSON.parse(body);
  const message = { role: "assistant", ...scriptedReply(messages.at(-1)) };
  return Response.json({
    model,
    choices: [{ index: 0, message, finish_reason: message.tool_calls ? "tool_calls" : "stop" }],
    usage: { prompt_tokens: Math.ceil(body.length / 4), completion_tokens: 12 },
  });
}
