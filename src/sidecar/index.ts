import type { HttpBindings } from "@hono/node-server";
import { Hono, type MiddlewareHandler } from "hono";
import { HTTPException } from "hono/http-exception";
import type { Capture } from "../capture/writer.js";
import type { Runtime } from "../create-runtime.js";
import { type ApprovalQueue, createApprovalQueue } from "../host/index.js";
import { systemFaultOf } from "../host/sessions/store.js";
import { describeWithoutText } from "../runtime/failure.js";
import { createLog, type Logger } from "../runtime/log.js";
import { type AccessLevel, type AccessOptions, createAccessCheck } from "./access.js";
import { approvalRoutes } from "./approvals.js";
import { postHook } from "./dispatch.js";
import { postEvents } from "./events.js";
import { pageRoutes } from "./page/index.js";
import { createProxy, type ModelProxy } from "./proxy.js";
import { rawStreamRoutes } from "./raw-stream.js";
import { sessionRoutes } from "./sessions.js";
import { Sources } from "./sources.js";
import { statusOf } from "./status.js";

export { createProxy, type ModelProxy, type ProxyOptions } from "./proxy.js";

const METHODS = ["GET", "POST", "PATCH", "DELETE"];

export interface SidecarOptions extends AccessOptions {
  /** Its telemetry is what `/metrics` shows and what `/v1/events` feeds. */
  runtime: Runtime;
  /** The queue whose `approve` the runtime was given. Default: an empty one. */
  approvals?: ApprovalQueue;
  capture?: Capture;
  /** Default: one with no upstreams. */
  proxy?: ModelProxy;
  /** Abort it when shutdown begins: `/readyz` then fails, and followers of the raw stream are ended. */
  signal?: AbortSignal;
  /** Awaited between slices of a batch of events, so that ingest does not outrun the span exporter. */
  exportReady?(): Promise<void>;
  logger?: Logger;
  /** Makes the live page say that its traffic is made up. */
  synthetic?: boolean;
}

/** The sidecar's routes, for a gateway to serve or to mount. */
export function createSidecar(options: SidecarOptions): Hono {
  const { runtime, signal = new AbortController().signal } = options;
  const { telemetry } = runtime;
  if (!telemetry) throw new TypeError("createSidecar needs a runtime with telemetry");
  const proxy = options.proxy ?? createProxy({ runtime, upstreams: {} });
  const sources = new Sources(telemetry.metrics);
  const traffic = { upstreams: proxy.upstreamNames, capturing: options.capture !== undefined };
  const check = createAccessCheck(options);
  const log = createLog(options.logger);

  const allow =
    (level: AccessLevel): MiddlewareHandler =>
    async (c, next) => {
      const peer = (c.env as Partial<HttpBindings> | undefined)?.incoming?.socket.remoteAddress;
      const denial = check(level, (name) => c.req.header(name), peer);
      if (!denial) return next();
      // Basic makes a browser ask for the token, as the password.
      if (denial.status === 401)
        c.header("www-authenticate", `${level === "view" ? "Basic" : "Bearer"} realm="hookscope"`);
      return c.json({ error: denial.error }, denial.status);
    };

  const app = new Hono();
  app.get("/healthz", (c) => c.text("ok\n"));
  app.get("/readyz", (c) => (signal.aborted ? c.text("stopping\n", 503) : c.text("ok\n")));
  app.get("/metrics", allow("scrape"), async (c) => {
    const openMetrics = c.req.header("accept")?.includes("application/openmetrics-text");
    const { contentType, body } = await telemetry.scrape({ openMetrics });
    return c.body(body, 200, { "content-type": contentType });
  });
  app.get("/v1/status", allow("view"), (c) => c.json(statusOf(runtime, telemetry.metrics, sources, traffic)));
  app.post("/v1/events", allow("ingest"), postEvents(telemetry, sources, options.exportReady));
  const privateRoutes = {
    "/v1/hooks": new Hono().post("/:hook", postHook(runtime)),
    "/v1/approvals": approvalRoutes(options.approvals ?? createApprovalQueue()),
    "/v1/sessions": sessionRoutes(runtime),
    "/v1/raw-stream": rawStreamRoutes(options.capture, signal),
  };
  for (const [path, routes] of Object.entries(privateRoutes)) {
    app.use(`${path}/*`, allow("private")).route(path, routes);
  }
  app.use("/", allow("view")).use("/page/*", allow("view")).route("/", pageRoutes(telemetry, options));
  app.use("/proxy/*", allow("proxy")).route("/proxy", proxy.routes);

  app.notFound((c) => {
    const { method, path } = c.req;
    const error = `no route for ${method} ${path.slice(0, 200)}`;
    const taken = METHODS.filter((own) => app.router.match(own, path)[0].some(([[, route]]) => route.method === own));
    if (taken.length === 0 || taken.includes(method === "HEAD" ? "GET" : method)) return c.json({ error }, 404);
    return c.json({ error: `${error}: use ${taken.join(" or ")}` }, 405, { allow: taken.join(", ") });
  });
  app.onError((error, c) => {
    if (error instanceof HTTPException) return c.json({ error: error.message }, error.status);
    const fault = systemFaultOf(error);
    if (!c.req.raw.signal.aborted) log.error(`${c.req.method} request failed: ${fault ?? describeWithoutText(error)}`);
    return c.json({ error: fault ? `system error: ${fault}` : "internal error" }, 500);
  });
  return app;
}
