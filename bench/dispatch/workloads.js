import { readFileSync } from "node:fs";

const recorded = (name) => readFileSync(new URL(`../../../shared/openclaw/recorded/${name}`, import.meta.url), "utf8");

export const recordedEvents = () => recorded("hook-events.jsonl").trim().split("\n").map(JSON.parse);

/** The 27 dispatches of a real gateway's turn with one tool call, its history repeated to the given length. */
export function turn(historyLength) {
  const { from, ms } = JSON.parse(recorded("timings.json")).steps.find(({ step }) => step === "tool");
  const dispatches = recordedEvents().filter(({ at }) => at >= from && at < from + ms);
  const { messages } = dispatches.find(({ hook }) => hook === "agent_end").event;
  const history = Array.from({ length: historyLength }, (_, index) =>
    structuredClone(messages[index % messages.length]),
  );
  for (const { event } of dispatches) {
    for (const key of ["messages", "historyMessages"]) if (key in event) event[key] = history;
  }
  let turns = 0;
  return {
    hooks: [...new Set(dispatches.map(({ hook }) => hook))],
    handlers: 5,
    /** Every turn is a new run in a new trace, as it would be. */
    next() {
      const traceId = String(++turns).padStart(32, "a");
      const runId = `run-${turns}`;
      for (const { event, ctx } of dispatches) {
        if (event.runId) event.runId = runId;
        if (ctx.runId) ctx.runId = runId;
        if (ctx.trace) ctx.trace.traceId = traceId;
      }
      return { runId, dispatches };
    },
  };
}

/** One `before_tool_call` whose params are 1 MB of JSON: many small records, the costliest shape to copy. */
export function largeParams() {
  const edits = [];
  for (let bytes = 0; bytes < 1_000_000; bytes += JSON.stringify(edits.at(-1)).length + 1) {
    const line = edits.length;
    edits.push({
      path: `src/module-${line}.ts`,
      range: { from: line, to: line + 3 },
      text: `export const v = ${line};`,
    });
  }
  const params = JSON.parse(JSON.stringify({ edits }));
  const dispatches = [
    { hook: "before_tool_call", event: { toolName: "apply_patch", params }, ctx: { toolName: "apply_patch" } },
  ];
  return { hooks: ["before_tool_call"], handlers: 10, next: () => ({ dispatches }) };
}
