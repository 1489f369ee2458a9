import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const read = (path) => ({ tool: { name: "read", arguments: JSON.stringify({ path }) } });

/** What the model does first in each play. `always` repeats it; otherwise the next call gets a plain answer. */
const PLAYS = {
  tool: read("note.txt"),
  blocked: read("blocked.txt"),
  crash: read("crash.txt"),
  stuck: read("stuck.txt"),
  vault: read("vault.txt"),
  asked: read("asked.txt"),
  retry: { status: 429 },
  failover: { status: 500, always: true, onlyModel: "primary" },
  fatal: { status: 400, always: true },
  abort: { hang: true },
  subagent: {
    tool: { name: "tool_call", arguments: JSON.stringify({ id: "sessions_spawn", args: { task: "play:child" } }) },
  },
};

const textOf = (content) => (typeof content === "string" ? content : JSON.stringify(content));

/**
 * An OpenAI-style provider on loopback, scripted by the last `play:<name>` in the user's messages.
 * After a tool call it repeats the tool's result, so a reply shows whether the tool ran.
 * `calls` lists what it served; every call has different usage, so that no wrong sum comes out right.
 */
export async function startProvider({ latencyMs = 80 } = {}) {
  const calls = [];
  const started = new Set();

  async function answer(request, response) {
    // Before a cron job, the gateway checks that a local provider answers.
    if (request.method === "GET") return response.end('{"data":[]}');
    const { model, messages } = await json(request);
    const said = messages.flatMap(({ role, content }) => (role === "user" ? textOf(content) : [])).join(" ");
    const [marker, play] = [...said.matchAll(/play:([a-z]+)\S*/g)].at(-1) ?? [];
    const script = PLAYS[play];
    const applies = script && (script.always || !started.has(marker)) && (script.onlyModel ?? model) === model;
    const { status, tool, hang } = applies ? script : {};
    started.add(marker);

    const call = { play, model, requestId: `req_${calls.length}`, outcome: status ? "error" : "aborted" };
    const n = calls.push(call);
    await sleep(latencyMs);
    const headers = { "x-request-id": call.requestId };
    if (status) {
      response.writeHead(status, { ...headers, "content-type": "application/json", "retry-after": "1" });
      return response.end(JSON.stringify({ error: { message: "canary-provider-error" } }));
    }

    const send = (choices, usage) =>
      response.write(`data: ${JSON.stringify({ id: `c${n}`, model, choices, usage })}\n\n`);
    response.writeHead(200, { ...headers, "content-type": "text/event-stream" });
    const result = messages.findLast(({ role }) => role === "tool");
    const delta = tool
      ? { tool_calls: [{ index: 0, id: `call_${n}`, type: "function", function: tool }] }
      : { content: `canary-reply ${result && play !== "subagent" ? textOf(result.content) : "hello"}` };
    send([{ index: 0, delta: { role: "assistant", ...delta } }]);
    call.streaming = true;
    if (hang) return;
    send([{ index: 0, delta: {}, finish_reason: tool ? "tool_calls" : "stop" }]);
    Object.assign(call, { outcome: "completed", input: 1000 + 7 * n, cached: 100 + n, output: 20 + n });
    send([], {
      prompt_tokens: call.input,
      completion_tokens: call.output,
      total_tokens: call.input + call.output,
      prompt_tokens_details: { cached_tokens: call.cached },
    });
    response.end("data: [DONE]\n\n");
  }

  const server = createServer((request, response) => answer(request, response).catch(() => response.destroy()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    calls,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
