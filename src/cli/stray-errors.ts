import { pathToFileURL } from "node:url";
import type { PluginEntry } from "../plugins/index.js";
import { describeWithoutText, oneLine, textOf } from "../runtime/failure.js";
import type { Log } from "../runtime/log.js";
import type { Telemetry } from "../telemetry/index.js";

const LOG_INTERVAL_MS = 1000;

export interface StrayError {
  kind: "uncaught_exception" | "unhandled_rejection";
  thrown: unknown;
  /** The plugin whose file is nearest the top of the stack. An error from a socket, say, names none. */
  plugin: string | undefined;
}

/** The stack without the message, which could name any file. */
function framesOf(thrown: unknown): string[] {
  try {
    const { stack = "", message } = thrown as Error;
    return stack.includes(message) ? stack.slice(stack.indexOf(message) + message.length).split("\n") : [];
  } catch {
    return [];
  }
}

/** What is under a package's `node_modules` is not taken for its own code: Hookscope itself may be there. */
function holds(path: string, frame: string): boolean {
  return [path, pathToFileURL(path).pathname].some((spelling) => {
    const rest = frame.split(spelling)[1] ?? "";
    return /^(?::\d|[\\/])/.test(rest) && !rest.includes("node_modules");
  });
}

function pluginBehind(thrown: unknown, plugins: readonly PluginEntry[]): string | undefined {
  // The longest path first, for a plugin that lies inside another's folder.
  const places = plugins
    .flatMap(({ id, installation }) => (installation ? { id, path: installation.path } : []))
    .sort((a, b) => b.path.length - a.path.length);
  for (const frame of framesOf(thrown)) {
    const place = places.find(({ path }) => holds(path, frame));
    if (place) return place.id;
  }
  return undefined;
}

/**
 * Keeps the process alive after an error that nothing catches, as from a plugin's timer, socket or forgotten promise.
 * Such an error unwinds one callback, whereas an exit would end every proxied stream and every other plugin's gate.
 */
export function onStrayError(plugins: readonly PluginEntry[], report: (error: StrayError) => void): void {
  const listener = (kind: StrayError["kind"]) => (thrown: unknown) =>
    report({ kind, thrown, plugin: pluginBehind(thrown, plugins) });
  process.on("uncaughtException", listener("uncaught_exception"));
  process.on("unhandledRejection", listener("unhandled_rejection"));
}

export function describeStrayError({ kind, thrown, plugin }: StrayError, withText: boolean): string {
  const text = withText ? `: ${oneLine(textOf(thrown))}` : "";
  return `${kind.replace("_", " ")}${plugin ? ` in ${plugin}` : ""}: ${describeWithoutText(thrown)}${text}`;
}

/** Counts every stray error, and logs at most one a second of each kind for each plugin. */
export function strayErrorReporter(telemetry: Telemetry, log: Log, logErrorText: boolean) {
  const quietUntilMs = new Map<string, number>();
  return (error: StrayError): void => {
    const { kind, plugin } = error;
    telemetry.signal("rule", { rule: "stray_error", action: kind, plugin, count: 1 });
    const key = `${kind} ${plugin ?? ""}`;
    if (performance.now() < (quietUntilMs.get(key) ?? 0)) return;
    quietUntilMs.set(key, performance.now() + LOG_INTERVAL_MS);
    log.error(describeStrayError(error, logErrorText));
  };
}
