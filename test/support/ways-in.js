import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { onTestFinished, vi } from "vitest";
import { createRuntime } from "../../src/create-runtime.js";
import { createProxy } from "../../src/sidecar/proxy.js";
import { instrumentFetch } from "../../src/traffic/fetch.js";
import { listen } from "./upstream.js";

export const PROXIES = ["proxy", "mounted proxy"];
export const WAYS_IN = [...PROXIES, "fetch"];

/** Opens one way to the provider at `upstreamUrl`, named `mock`, and collects what its tap reports. */
export async function openWay(way, upstreamUrl, options = {}) {
  const seen = { started: [], ended: [], dropped: [], lines: [] };
  const watcher = {
    id: "watcher",
    register(api) {
      api.on("model_call_started", (event, ctx) => void seen.started.push({ ...event, ctx }));
      api.on("model_call_ended", (event, ctx) => void seen.ended.push({ ...event, ctx }));
    },
  };
  const { dispatch } = createRuntime({ plugins: [watcher, ...(options.plugins ?? [])], telemetry: false });
  const tap = {
    runtime: { dispatch, signal: (_, fields) => seen.dropped.push(fields) },
    capture: { write: (line) => seen.lines.push(line) },
    ...options,
  };
  const { baseUrl, send = fetch, proxy } = await connect(way, upstreamUrl, tap);
  return {
    ...seen,
    baseUrl,
    proxy,
    fetch: send,
    post: (path, body = { model: "gpt-4o-mini" }, init = {}) =>
      send(baseUrl + path, { method: "POST", body: JSON.stringify(body), ...init }),
    /** Resolves to the end event of the `count`th call. */
    end: (count = 1) => vi.waitUntil(() => seen.ended[count - 1], { timeout: 30_000, interval: 2 }),
    captured: () => seen.lines.map((line) => line.data ?? "").join(""),
  };
}

async function connect(way, upstreamUrl, tap) {
  if (way === "fetch") return { baseUrl: upstreamUrl, send: instrumentFetch({ provider: "mock", ...tap }) };
  const proxy = createProxy({ upstreams: { mock: upstreamUrl }, ...tap });
  onTestFinished(() => proxy.close());
  if (way === "proxy") return { baseUrl: `${await listen(proxy.handle)}/proxy/mock`, proxy };
  const gateway = new Hono().route("/hookscope/proxy", proxy.routes);
  const listener = getRequestListener(gateway.fetch, { overrideGlobalObjects: false });
  return { baseUrl: `${await listen(listener)}/hookscope/proxy/mock`, proxy };
}
