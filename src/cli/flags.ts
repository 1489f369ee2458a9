import type { Command } from "commander";

/** As commander hands them over. `loadSettings` checks them. */
export interface Flags {
  config?: string;
  host?: string;
  port?: string;
  stateDir?: string;
  allowedHost?: string[];
  plugin?: string[];
  upstream?: string[];
  rawStream?: boolean;
  rawStreamPath?: string;
  rawStreamMaxBytes?: string;
  handlerSpans?: string;
  logLevel?: string;
  logErrorText?: boolean;
}

const collect = (value: string, earlier: string[] = []) => [...earlier, value];

/** The flags that `serve`, `demo` and `doctor` share. Defaults come last, so none is set here. */
export const withServeFlags = (command: Command): Command =>
  command
    .option("--host <address>", "address to bind (default: 127.0.0.1)")
    .option("--port <port>", "port to bind; 0 picks a free one (default: 9470)")
    .option("--config <file>", "JSON or YAML config file")
    .option("--plugin <path>", "plugin file or package to load; repeatable", collect)
    .option("--upstream <name=url>", "forward /proxy/NAME/ to this base URL; repeatable", collect)
    .option("--raw-stream", "capture raw model streams, replies included")
    .option("--raw-stream-path <file>", "capture into this file (default: raw-stream.jsonl in the state folder)")
    .option("--raw-stream-max-bytes <bytes>", "cap on the capture with its rotated files (default: 256 MiB)")
    .option("--state-dir <dir>", "folder for the token and plugin state (default: ~/.hookscope)")
    .option("--allowed-host <name>", "a name that Host and Origin may hold; repeatable", collect)
    .option("--handler-spans <which>", "notable or all (default: notable)")
    .option("--log-level <level>", "debug, info, warn, error or silent (default: info)")
    .option("--log-error-text", "log the messages of plugins' errors, which may quote prompts or keys")
    .addHelpText(
      "after",
      `
Every flag is also a variable, such as HOOKSCOPE_RAW_STREAM_PATH for --raw-stream-path.
HOOKSCOPE_TOKEN sets the token; otherwise one is generated into the state folder.
Set OTEL_EXPORTER_OTLP_ENDPOINT to export spans.`,
    );
