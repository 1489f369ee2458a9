import { Hono, type MiddlewareHandler } from "hono";
import type { Telemetry } from "../../telemetry/index.js";
import { type Assets, readAssets } from "./assets.js";
import type { Overview } from "./browser/view.js";
import { isRunning } from "./in-progress.js";
import { listTraces } from "./listing.js";
import { ModelHistory } from "./model-history.js";
import { slowestPlugins } from "./plugin-stats.js";
import { MAX_QUERY_LENGTH } from "./search.js";
import { kindOf } from "./span-facts.js";
import { TraceStore } from "./store.js";
import { digestOf } from "./summary.js";
import { waterfallOf } from "./waterfall.js";

const HEADERS = {
  "content-security-policy": [
    "default-src 'none'",
    ...["script-src", "style-src", "img-src", "connect-src"].map((directive) => `${directive} 'self'`),
    ...["base-uri", "form-action", "frame-ancestors", "trusted-types"].map((directive) => `${directive} 'none'`),
    "require-trusted-types-for 'script'",
  ].join("; "),
  "cache-control": "no-store",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
};

const withHeaders: MiddlewareHandler = (c, next) => {
  for (const [name, value] of Object.entries(HEADERS)) c.header(name, value);
  return next();
};

export interface PageOptions {
  /** Makes the page say that its traffic is made up. */
  synthetic?: boolean;
  /** How many spans the page keeps. Default: 20,000. */
  maxSpans?: number;
}

/** The live page at `/`, with its files and data under `/page/`. It checks no access. */
export function pageRoutes(telemetry: Telemetry, { synthetic = false, maxSpans }: PageOptions = {}): Hono {
  const store = new TraceStore(maxSpans);
  const models = new ModelHistory();
  telemetry.onSpan((span) => {
    const kind = kindOf(span);
    store.add(span, kind);
    if (kind === "model") models.add(span);
  });

  let assets: Assets | undefined;
  const asset = (name: string) => {
    assets ??= readAssets();
    return assets.get(name);
  };

  return new Hono()
    .get("/", withHeaders, (c) => {
      // Mounted at `/ops` and visited without a slash, the page finds its files at `./ops/page/`.
      const mount = encodeURIComponent(c.req.path.slice(c.req.path.lastIndexOf("/") + 1));
      const page = asset("index.html");
      return page ? c.html(page.body.replaceAll('"page/', `"${mount && `./${mount}/`}page/`)) : c.notFound();
    })
    .get("/page/overview", withHeaders, (c) => {
      const { q: query = "", view } = c.req.query();
      if (query.length > MAX_QUERY_LENGTH)
        return c.json({ error: `q is longer than ${MAX_QUERY_LENGTH} characters` }, 400);
      const nowMs = Date.now();
      const digests = Array.from(store.traces.values(), (trace) => digestOf(trace, nowMs));
      const plugins = slowestPlugins(telemetry.metrics, digests, nowMs);
      return c.json({
        synthetic,
        ...listTraces(digests, query, view),
        plugins,
        models: models.list(),
      } satisfies Overview);
    })
    .get("/page/traces/:traceId", withHeaders, (c) => {
      const trace = store.traces.get(c.req.param("traceId").toLowerCase());
      if (!trace) return c.json({ error: "no trace with this id is kept" }, 404);
      const nowMs = Date.now();
      if (c.req.query("have") === `${trace.version}` && !isRunning(trace, nowMs)) return c.body(null, 204);
      return c.json(waterfallOf(trace, nowMs));
    })
    .get("/page/:file", withHeaders, (c) => {
      const file = asset(c.req.param("file"));
      return file ? c.body(file.body, 200, { "content-type": file.contentType }) : c.notFound();
    });
}
