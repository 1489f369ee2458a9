import { asString, type Call } from "../../capture/call.js";
import { factLines, formatDuration, joined, plural } from "./format.js";
import { selectCalls } from "./select.js";
import type { Source } from "./source.js";
import { print, printable, printableText, printJson } from "./terminal.js";
import { type Answer, type ShownCall, Transcript } from "./transcript.js";

export interface ShowOptions {
  json?: boolean;
  body?: boolean;
  stallMs: number;
}

export async function show(source: Source, id: string, options: ShowOptions): Promise<void> {
  if (options.body) return showBody(source, id);
  const transcripts = new WeakMap<Call, Transcript>();
  const transcriptOf = (call: Call) => {
    const transcript = transcripts.get(call) ?? new Transcript(call, options.stallMs);
    transcripts.set(call, transcript);
    return transcript;
  };
  let separator = "";
  for await (const call of selectCalls(source, id, (call, line) => transcriptOf(call).take(line))) {
    const shown = transcriptOf(call).end();
    await (options.json ? printJson([shown]) : print(separator + render(shown)));
    separator = `\n${"-".repeat(40)}\n\n`;
  }
}

/** Escaped even in a pipe, which often ends at a terminal. `raw replay` gives the exact bytes. */
async function showBody(source: Source, id: string): Promise<void> {
  const calls: Call[] = [];
  for await (const call of selectCalls(source, id, () => {})) {
    if (calls.push(call) > 1) throw new Error(`--body prints one call, and "${id}" names several; see "raw list"`);
  }
  const { callId, source: writer } = calls[0] as Call;
  if (writer === "openclaw") throw new Error("OpenClaw's raw stream holds parsed deltas, not response bodies");
  let heldBack = "";
  for await (const entries of source.entries({ mentions: [callId], matches: (line) => line.callId === callId })) {
    const text =
      heldBack + entries.map(({ fields }) => (fields.event === "chunk" && asString(fields.data)) || "").join("");
    // A carriage return is harmless only before a line feed, which may be in the next chunk.
    heldBack = text.endsWith("\r") ? "\r" : "";
    await print(printableText(text.slice(0, text.length - heldBack.length)));
  }
  await print(printableText(heldBack));
}

function render(call: ShownCall): string {
  const firstChunk = formatDuration(call.firstChunkMs);
  const facts = factLines(call, {
    "answered by": call.responseModel === call.model ? undefined : call.responseModel,
    finish: call.finishReasons?.join(", "),
    stream: joined(
      ", ",
      plural(call.chunks, "chunk"),
      plural(call.bytes, "byte"),
      firstChunk && `first after ${firstChunk}`,
    ),
  });
  const stalls = call.stalls.map(({ atMs, durationMs, after }) =>
    joined(
      ", ",
      `${formatDuration(durationMs)} from ${formatDuration(atMs)}`,
      after && `after ${JSON.stringify(after)}`,
    ),
  );
  const answers = [call, ...(call.otherChoices ?? [])];
  return joined(
    "\n",
    facts.map((line) => `${printable(line)}\n`).join(""),
    ...answers.flatMap((answer, index) => answerSections(answer, answers.length > 1 ? `choice ${index}: ` : "")),
    call.error && section(joined(" ", "error", call.error.code), call.error.message ?? "no message"),
    section("body", call.body),
    section("stalls", stalls.join("\n")),
    section("notes", call.notes.join("\n")),
  );
}

function answerSections(answer: Answer, prefix: string): string[] {
  return [
    section(`${prefix}thinking`, answer.thinking),
    section(`${prefix}text`, answer.text),
    ...answer.toolCalls.map((call) =>
      section(
        joined(" ", `${prefix}tool call`, call.name, call.id && `(${call.id})`),
        call.arguments || "no arguments",
      ),
    ),
  ];
}

/** Indented, so that the model's text cannot pass for a heading of ours. */
function section(title: string, text: string | undefined): string {
  return text ? `${printable(title)}\n${printableText(text).replace(/^(?=.)/gm, "  ")}\n` : "";
}
