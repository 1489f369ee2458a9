import { Command, InvalidArgumentError, Option } from "commander";
import type { Flags } from "../flags.js";
import type { Source } from "./source.js";
import { printable } from "./terminal.js";

const ID_HELP = "a call, run or trace id, or the start of one";

/** `hookscope raw`. Each subcommand's code is loaded only when it runs. */
export function rawCommand(): Command {
  const raw = new Command("raw").description("read, search and replay captured model responses");

  withIdFilters(subcommand(raw, "list", "list the captured calls"))
    .option("--failed", "only calls that failed, were aborted or never ended")
    .action((flags) => run(flags, async (source) => (await import("./list.js")).list(source, flags)));

  subcommand(raw, "show", "show a call's text, thinking, tool calls, usage and stalls")
    .argument("<id>", ID_HELP, nonEmpty)
    .option("--stall-ms <ms>", "the shortest silence that counts as a stall", wholeNumber(1), 1000)
    .addOption(new Option("--body", "print the response body instead of decoding it").conflicts("json"))
    .action((id, flags) => run(flags, async (source) => (await import("./show.js")).show(source, id, flags)));

  withIdFilters(subcommand(raw, "tail", "print the last lines, and with --follow the new ones"))
    .option("-n, --lines <count>", "how many of the last lines to print", wholeNumber(0, 100_000), 20)
    .option("-f, --follow", "keep printing lines as they are written, across rotations")
    .action((flags) => run(flags, async (source) => (await import("./tail.js")).tail(source, flags)));

  subcommand(raw, "find", "find the call and trace of a provider's request id")
    .argument("<request-id>", "the id, or its hash (sha256: and 12 hex digits)", nonEmpty)
    .action((id, flags) => run(flags, async (source) => (await import("./find.js")).find(source, id, flags)));

  subcommand(raw, "replay", "serve a captured response on loopback; a run's or a trace's responses come in turn")
    .argument("<id>", ID_HELP, nonEmpty)
    .option("--port <port>", "the port to listen on; 0 picks a free one", wholeNumber(0, 65_535), 0)
    .option("--no-timing", "send the response at once, without its original pauses")
    .action((id, flags) => run(flags, async (source) => (await import("./replay.js")).replay(source, id, flags)));

  return raw;
}

function subcommand(parent: Command, name: string, description: string): Command {
  return parent
    .command(name)
    .description(description)
    .option("--file, --raw-stream-path <file>", "the raw-stream file (default: the one that serve would write)")
    .option("--config <file>", "the config file that names it")
    .option("--state-dir <dir>", "the state folder that holds it")
    .option("--json", "print one JSON object a line");
}

function withIdFilters(command: Command): Command {
  return command
    .option("--call, --call-id <id>", "only this call")
    .option("--run, --run-id <id>", "only this run")
    .option("--trace, --trace-id <id>", "only this trace");
}

async function run({ config, stateDir, rawStreamPath }: Flags, action: (source: Source) => Promise<void>) {
  // A reader such as `head` that has seen enough is no failure.
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") process.stderr.write(`cannot write the output: ${error.message}\n`);
    process.exit(error.code === "EPIPE" ? 0 : 1);
  });
  process.stderr.on("error", () => {});
  try {
    const [{ loadSettings }, { Source }] = await Promise.all([import("../settings.js"), import("./source.js")]);
    await action(new Source(loadSettings({ config, stateDir, rawStreamPath }).rawStream.path));
  } catch (cause) {
    // Messages can hold ids from the file.
    throw new Error(printable((cause as Error).message), { cause });
  }
}

function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(
      `Expected a whole number from ${min}${max === Number.MAX_SAFE_INTEGER ? " up" : ` to ${max}`}.`,
    );
  };
}

function nonEmpty(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("It is empty.");
  return text.trim();
}
