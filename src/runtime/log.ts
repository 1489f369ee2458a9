export interface Logger {
  debug?(message: string): void;
  info?(message: string): void;
  warn?(message: string): void;
  error?(message: string): void;
}

export type Log = Required<Logger>;

const toStderr = (message: string) => console.error(message);

/** A logger with every level, which cannot throw into a dispatch. By default, all but `debug` go to stderr. */
export function createLog(logger: Logger = { info: toStderr, warn: toStderr, error: toStderr }): Log {
  const at = (level: keyof Logger) => (message: string) => {
    try {
      logger[level]?.(message);
    } catch {
      // A broken logger leaves nowhere to report it.
    }
  };
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}
