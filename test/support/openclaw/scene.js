import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { atEnd } from "../scratch.js";
import { Gateway, until } from "./gateway.js";
import { startProvider } from "./provider.js";

export const PLUGIN = fileURLToPath(new URL("../../../dist/plugin", import.meta.url));

export async function provider() {
  const started = await startProvider();
  atEnd(started.close);
  return started;
}

export async function configuredGateway(options) {
  const gateway = await Gateway.configure(options);
  atEnd(() => gateway.stop());
  return gateway;
}

export const statusOf = async (sidecar) => (await sidecar.request("/v1/status")).json();

/** The gateway starts plugins' services just after it reports ready. */
export const attached = (sidecar) =>
  until("the plugin's first report", async () =>
    (await statusOf(sidecar)).sources.find(({ kind }) => kind === "openclaw"),
  );

export const runsEnded = (sidecar, count) =>
  until(`${count} runs to end`, async () => (await sidecar.metrics()).sum("hookscope_runs_total") >= count);

export const total = (calls, field) => calls.reduce((sum, call) => sum + (call[field] ?? 0), 0);

/** The sidecar has counted exactly these calls of the provider's, and their tokens. */
export function expectCounted(metrics, calls) {
  for (const model of ["primary", "backup"]) {
    const served = calls.filter((call) => call.model === model);
    const labels = { gen_ai_provider_name: "mock", gen_ai_request_model: model };
    const tokens = (type) => metrics.sum("gen_ai_client_token_usage_sum", { ...labels, gen_ai_token_type: type });
    for (const outcome of ["completed", "error", "aborted"]) {
      expect(metrics.sum("hookscope_model_calls_total", { ...labels, outcome }), `${model} ${outcome}`).toBe(
        served.filter((call) => call.outcome === outcome).length,
      );
    }
    expect(tokens("input")).toBe(total(served, "input"));
    expect(tokens("output")).toBe(total(served, "output"));
    expect(metrics.sum("hookscope_model_cache_read_tokens_total", labels)).toBe(total(served, "cached"));
  }
  expect(metrics.sum("hookscope_model_calls_total")).toBe(calls.length);
}
