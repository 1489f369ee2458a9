import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { destination, pino } from "pino";
import { collectDefaultMetrics, type Registry } from "prom-client";
import { createCapture } from "../capture/writer.js";
import { createRuntime } from "../create-runtime.js";
import { createApprovalQueue } from "../host/index.js";
import { loadPlugins, type PluginEntry } from "../plugins/index.js";
import { createLog } from "../runtime/log.js";
import { type AccessOptions, createAccessCheck, isLoopback } from "../sidecar/access.js";
import { createProxy, createSidecar, type ModelProxy } from "../sidecar/index.js";
import { createTelemetry } from "../telemetry/index.js";
import { single } from "../traffic/forwarded-headers.js";
import { refuse } from "../traffic/relay.js";
import { VERSION } from "../version.js";
import { keepHeapSmall } from "./heap.js";
import { listen, urlOf } from "./listen.js";
import type { Settings } from "./settings.js";
import { drain, type Running } from "./shutdown.js";
import { onStrayError, strayErrorReporter } from "./stray-errors.js";
import { ensureToken } from "./tokens.js";
import { startTracing } from "./tracing.js";

const MAX_UNWRITTEN_LOG_BYTES = 1024 * 1024;

function addProcessMetrics(registry: Registry): void {
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 100 });
  // Gauges named like counters, which `promtool check metrics` refuses.
  for (const kind of ["handles", "requests", "resources"]) registry.removeSingleMetric(`nodejs_active_${kind}_total`);
}

/** Model traffic goes straight to the proxy: building a Request and a Response would cost more than forwarding it. */
function route(app: RequestListener, proxy: ModelProxy, access: AccessOptions) {
  const check = createAccessCheck(access);
  return (request: IncomingMessage, response: ServerResponse): void => {
    if (!request.url?.startsWith("/proxy/")) return void app(request, response);
    const denial = check("proxy", (name) => single(request.headers, name), request.socket.remoteAddress);
    if (denial) refuse(response, denial.status, "access_denied", denial.error);
    else proxy.handle(request, response);
  };
}

/** Starts a sidecar. `bundled` plugins are loaded besides those in the settings. */
export async function startSidecar(settings: Settings, bundled: PluginEntry[] = [], { synthetic = false } = {}) {
  keepHeapSmall();
  const telemetry = createTelemetry({ handlerSpans: settings.handlerSpans });
  const { metrics } = telemetry;
  metrics.buildInfo.at(VERSION).set(1);
  addProcessMetrics(telemetry.registry as Registry);
  // Asynchronous and bounded: a reader that stops reading our log must not stop us.
  const stderr = destination({ fd: 2, sync: false, maxLength: MAX_UNWRITTEN_LOG_BYTES });
  stderr.on("drop", () => metrics.dropped.at("log_line", "queue_full").add());
  const formatters = { level: (level: string) => ({ level }) };
  const log = createLog(pino({ level: settings.logLevel, base: null, formatters }, stderr));

  const spanQueue = await startTracing(metrics, log);
  const { rawStream, stateDir, logErrorText, upstreams, prices } = settings;
  const onDrop = (reason: string, count: number) =>
    telemetry.signal("dropped", { kind: "raw_stream_line", reason, count });
  const capture = rawStream.enabled ? createCapture({ ...rawStream, onDrop }) : undefined;
  // Plugins can read this, so it holds nothing but their own section.
  const config = { plugins: settings.plugins };
  const plugins = [...bundled];
  // Before loading, since a module can start work as it is imported.
  onStrayError(plugins, strayErrorReporter(telemetry, log, logErrorText));
  plugins.push(...(await loadPlugins({ config })));
  const approvals = createApprovalQueue();
  const { approve } = approvals;
  const runtime = createRuntime({ plugins, config, telemetry, approve, stateDir, logger: log, logErrorText });
  const proxy = createProxy({ runtime, capture, upstreams, prices });

  const { server, address } = await listen(settings.host, settings.port);
  const loopback = isLoopback(address.address);
  const access = {
    loopback,
    allowedHosts: [settings.host, ...settings.allowedHosts],
    token: settings.token ?? ensureToken(stateDir, "token"),
    scrapeToken: settings.scrapeToken ?? (loopback ? undefined : ensureToken(stateDir, "scrape-token")),
  };
  const stopping = new AbortController();
  const exportReady = spanQueue && (() => spanQueue.ready());
  const app = createSidecar({
    ...access,
    runtime,
    approvals,
    capture,
    proxy,
    synthetic,
    exportReady,
    signal: stopping.signal,
    logger: log,
  });
  // `hostname` stands in for the Host header, which a load balancer's HTTP/1.0 probe leaves out.
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false, hostname: "localhost" });
  server.on("request", route(listener, proxy, access));
  void runtime.dispatch(
    "gateway_start",
    { port: address.port },
    { port: address.port, config, workspaceDir: process.cwd() },
  );

  if (capture) log.info(`capturing raw streams, which hold model replies, in ${capture.path}`);
  const running: Running = { server, stopping, runtime, telemetry, proxy, capture, spanQueue, log };
  return {
    url: urlOf(address.address, address.port),
    token: access.token,
    runtime,
    approvals,
    log,
    stop: () => drain(running),
  };
}

export type Sidecar = Awaited<ReturnType<typeof startSidecar>>;
