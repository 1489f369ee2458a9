import { DiagConsoleLogger, DiagLogLevel, diag } from "@opentelemetry/api";
import { diagLogLevelFromString, getStringFromEnv } from "@opentelemetry/core";

const PARTIAL_SUCCESS = "Received Partial Success response:";

/**
 * A collector may accept a batch and reject some of its spans. The exporters call that a success, and state the count
 * only in a warning to the SDK's logger, just before their callback. So we are that logger, and still print what
 * `OTEL_LOG_LEVEL` asks for. Call this after making the `NodeSDK`, which would replace it.
 */
export function onRejectedSpans(listener: (count: number) => void): void {
  const printedLevel = diagLogLevelFromString(getStringFromEnv("OTEL_LOG_LEVEL")) ?? DiagLogLevel.NONE;
  const printer = new DiagConsoleLogger();
  const logger: DiagConsoleLogger = {
    ...printer,
    error(message, ...details) {
      if (printedLevel >= DiagLogLevel.ERROR) printer.error(message, ...details);
    },
    warn(message, ...details) {
      if (printedLevel >= DiagLogLevel.WARN) printer.warn(message, ...details);
      if (message === PARTIAL_SUCCESS) listener(Number(JSON.parse(`${details[0]}`).rejectedSpans) || 0);
    },
  };
  diag.setLogger(logger, { logLevel: Math.max(printedLevel, DiagLogLevel.WARN), suppressOverrideMessage: true });
}
