import { Hono } from "hono";
import { expect, test } from "vitest";
import { createSidecar } from "../../src/sidecar/index.js";
import { observed } from "../support/observed.js";

const PROBES = ["GET /healthz", "GET /readyz"];
const VIEWS = ["GET /", "GET /page/anything", "GET /v1/status"];
const OPEN = ["GET /metrics", ...VIEWS, "POST /v1/events", "GET /proxy/name/models"];
const PRIVATE = [
  "POST /v1/hooks/message_sent",
  "GET /v1/approvals",
  "POST /v1/approvals/id",
  "GET /v1/sessions",
  "GET /v1/raw-stream",
  "POST /v1/raw-stream",
];
const ALL = [...PROBES, ...OPEN, ...PRIVATE];

const sidecar = (options) =>
  createSidecar({ runtime: observed().runtime, token: "main", scrapeToken: "scrape", ...options });
const bearer = (token) => ({ authorization: `Bearer ${token}`, "x-hookscope-token": token });

/** The routes that do not answer 401 or 403. */
async function reachable(app, headers, { env, prefix = "" } = {}) {
  const statuses = await Promise.all(
    ALL.map(async (route) => {
      const [method, path] = route.split(" ");
      return (await app.request(prefix + path, { method, headers }, env)).status;
    }),
  );
  return ALL.filter((_, index) => ![401, 403].includes(statuses[index]));
}

test("on loopback, only routes that reach plugins or content need the token", async () => {
  for (const headers of [{}, bearer("wrong"), bearer("scrape")])
    expect(await reachable(sidecar(), headers)).toEqual([...PROBES, ...OPEN]);
  expect(await reachable(sidecar(), bearer("main"))).toEqual(ALL);
});

test("bound elsewhere, all but the probes need it, and the scrape token opens only the scrape", async () => {
  const app = sidecar({ loopback: false });
  expect(await reachable(app, {})).toEqual(PROBES);
  expect(await reachable(app, bearer("scrape"))).toEqual([...PROBES, "GET /metrics"]);
  expect(await reachable(app, { ...bearer("main"), host: "hookscope.internal:9470" })).toEqual(ALL);
});

test("the proxy takes the token only in its own header, and a browser may send it as a password", async () => {
  const others = ALL.filter((route) => !route.includes("/proxy/"));
  for (const authorization of ["Bearer main", `Basic ${btoa("anyone:main")}`]) {
    expect(await reachable(sidecar({ loopback: false }), { authorization })).toEqual(others);
  }
});

test("a gateway that serves the app on a public address by mistake still asks strangers for the token", async () => {
  const env = { incoming: { socket: { remoteAddress: "203.0.113.9" } } };
  expect(await reachable(sidecar(), { host: "localhost" }, { env })).toEqual(PROBES);
});

test("without a token, private routes refuse everyone, also when the app is mounted under a prefix", async () => {
  const app = new Hono().route("/telemetry", sidecar({ token: undefined }));
  for (const token of ["", "undefined"]) {
    expect(await reachable(app, bearer(token), { prefix: "/telemetry" })).toEqual([...PROBES, ...OPEN]);
  }
});

test.each([
  { host: "rebound.example:9470" },
  { host: "127.0.0.1.example" },
  { host: "localhost:9470", origin: "https://page.example" },
  { host: "localhost:9470", origin: "http://localhost:3000" },
  { host: "localhost:9470", origin: "null" },
])("a web page cannot use the loopback routes: %j", async (headers) => {
  expect(await reachable(sidecar(), { ...headers, ...bearer("main") })).toEqual(PROBES);
});

test("another site cannot call the proxy through an image", async () => {
  expect(await reachable(sidecar(), { "sec-fetch-site": "cross-site" })).toEqual([...PROBES, ...VIEWS]);
});

test.each([
  { host: "[::1]:9470" },
  { host: "localhost:9470", origin: "http://localhost:9470" },
  { host: "Scope.Example", origin: "https://scope.example" },
])("its own page, and hosts named in the settings, can: %j", async (headers) => {
  expect(await reachable(sidecar({ allowedHosts: ["scope.example"] }), { ...headers, ...bearer("main") })).toEqual(ALL);
});

test.each([
  ["GET /v1/hooks/message_sent", 405, "POST"],
  ["POST /metrics", 405, "GET"],
  ["PUT /v1/sessions/k", 405, "GET, PATCH, DELETE"],
  ["GET /v1/sessions/k", 404, null],
  ["GET /page/missing.js", 404, null],
  ["GET /v1/hook", 404, null],
])("%s is answered with %i, and the methods that the route takes", async (route, status, allow) => {
  const [method, path] = route.split(" ");
  const response = await sidecar().request(path, { method, headers: bearer("main") });
  expect([response.status, response.headers.get("allow")]).toEqual([status, allow]);
  expect(await response.json()).toEqual({ error: expect.any(String) });
});
