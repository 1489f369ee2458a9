#!/usr/bin/env node
import { Command } from "commander";
import { oneLine, textOf } from "../runtime/failure.js";
import { VERSION } from "../version.js";
import { type Flags, withServeFlags } from "./flags.js";
import { rawCommand } from "./raw/command.js";
import { runUntilSignal } from "./shutdown.js";

const program = new Command("hookscope")
  .description("Observability sidecar for LLM agent gateways")
  .version(VERSION)
  .configureOutput({ outputError: (text, write) => write(`hookscope: ${oneLine(text.replace(/^error: /, ""))}\n`) });

// Each command loads its own code, so that `--help` and `raw` do not wait for a server's.
const settingsOf = async (flags: Flags) => (await import("./settings.js")).loadSettings(flags);

withServeFlags(program.command("serve"))
  .description("run the sidecar")
  .action(async (flags: Flags) => {
    const settings = await settingsOf(flags);
    runUntilSignal(await (await import("./serve.js")).startSidecar(settings));
  });

withServeFlags(program.command("demo"))
  .description("run the sidecar with synthetic traffic")
  .action(async (flags: Flags) => {
    const settings = await settingsOf(flags);
    runUntilSignal(await (await import("./demo/index.js")).startDemo(settings, flags));
  });

withServeFlags(program.command("doctor"))
  .description("check the settings, the plugins and a running sidecar; exits 1 on a problem")
  .option("--url <url>", "the sidecar to ask (default: from --host and --port)")
  .action(async (flags: Flags & { url?: string }) => {
    const { lines, problems } = await (await import("./doctor/index.js")).diagnose(await settingsOf(flags), flags.url);
    // A plugin that was loaded for its registrations may have left a timer running.
    process.stdout.write(`${lines.join("\n")}\n`, () => process.exit(problems > 0 ? 1 : 0));
  });

const raw = rawCommand();
for (const command of [raw, ...raw.commands]) command.copyInheritedSettings(program);
program.addCommand(raw);

try {
  await program.parseAsync();
} catch (error) {
  console.error(`hookscope: ${oneLine(textOf(error))}`);
  process.exit(1);
}
