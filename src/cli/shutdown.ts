import type { Server } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { Capture } from "../capture/writer.js";
import type { Runtime } from "../create-runtime.js";
import { describeWithoutText } from "../runtime/failure.js";
import type { Log } from "../runtime/log.js";
import type { ModelProxy } from "../sidecar/proxy.js";
import type { Telemetry } from "../telemetry/index.js";
import type { SpanQueue } from "./span-queue.js";

// Each step must be over this long after the signal, which keeps a stop inside Docker's ten seconds.
const REQUESTS_BY_MS = 3000;
const GATEWAY_STOP_BY_MS = 5100;
const PLUGINS_BY_MS = 6200;
const FLUSH_BY_MS = 7200;

const AGENT_END_MS = 2000;

export interface Running {
  server: Server;
  stopping: AbortController;
  runtime: Runtime;
  telemetry: Telemetry;
  proxy: ModelProxy;
  capture: Capture | undefined;
  spanQueue: SpanQueue | undefined;
  log: Log;
}

async function closeServer(server: Server): Promise<void> {
  // A kept-alive connection would otherwise go on taking requests.
  server.prependListener("request", (_, response) => response.setHeader("connection", "close"));
  const timer = setInterval(() => server.closeIdleConnections(), 20).unref();
  await new Promise((resolve) => server.close(resolve));
  clearInterval(timer);
}

/** Finishes requests, stops plugins, and flushes what was acknowledged. What cannot be flushed in time is logged. */
export async function drain({ server, stopping, runtime, telemetry, proxy, capture, spanQueue, log }: Running) {
  const startedMs = performance.now();
  async function step(what: string, byMs: number, work: Promise<unknown> | undefined): Promise<void> {
    const late = sleep(Math.max(0, startedMs + byMs - performance.now()), "late");
    const failed = work?.catch((error) => log.error(`${what} failed: ${describeWithoutText(error)}`));
    if ((await Promise.race([failed, late])) === "late") log.warn(`gave up waiting for ${what}`);
  }

  stopping.abort();
  runtime.cancelApprovals();
  await step("open requests", REQUESTS_BY_MS, closeServer(server));
  proxy.close();
  server.closeAllConnections();
  await step("gateway_stop", GATEWAY_STOP_BY_MS, runtime.dispatch("gateway_stop", { reason: "shutdown" }));
  // `agent_end` gets no time that `session_end` and the cleanup callbacks need.
  const agentEndMs = Math.min(AGENT_END_MS, Math.max(0, startedMs + GATEWAY_STOP_BY_MS - performance.now()));
  await step("plugins", PLUGINS_BY_MS, runtime.close({ agentEndMs }));
  telemetry.flush();
  await Promise.all([
    step("the capture file", FLUSH_BY_MS, capture?.close()),
    step("the collector", FLUSH_BY_MS, spanQueue?.shutdown()),
  ]);

  // Nobody will scrape again, so the log is the last place to account for losses.
  if (spanQueue?.unsent) telemetry.metrics.dropped.at("span", "shutdown").add(spanQueue.unsent);
  for (const { labelValues, value } of telemetry.metrics.dropped.series) {
    if (value > 0) log.warn(`dropped ${value} (kind ${labelValues[0]}, reason ${labelValues[1]})`);
  }
}

/** Announces the sidecar, and keeps the process alive until a signal has drained it. */
export function runUntilSignal(sidecar: { url: string; stop(): Promise<void> }): void {
  let stopping = false;
  // `npm start` passes on a signal that the terminal has already sent us, so a second one changes nothing.
  const stop = () => {
    if (!stopping) void sidecar.stop().finally(() => process.exit(0));
    stopping = true;
  };
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, stop);
  console.log(`listening on ${sidecar.url}`);
}
