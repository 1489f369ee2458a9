import type { Overview, Waterfall } from "./view.js";

const TIMEOUT_MS = 5000;

async function get(path: string, query: Record<string, string>, expected: number[]): Promise<Response> {
  const url = new URL(`${path}?${new URLSearchParams(query)}`, import.meta.url);
  // `fetch` refuses a URL with credentials, which the browser sends by itself once it has been given them.
  url.username = url.password = "";
  const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => {
    throw new Error("The sidecar is not answering");
  });
  if (expected.includes(response.status)) return response;
  throw new Error(response.status === 401 ? "The sidecar wants its token" : `The sidecar answers ${response.status}`);
}

export const getOverview = async (q: string, view: string): Promise<Overview> =>
  (await get("overview", { q, view }, [200])).json();

export async function getWaterfall(traceId: string, version?: number): Promise<Waterfall | "unchanged" | "unknown"> {
  const response = await get(`traces/${encodeURIComponent(traceId)}`, { have: `${version ?? ""}` }, [200, 204, 404]);
  return response.status === 200 ? response.json() : response.status === 204 ? "unchanged" : "unknown";
}

export const linkTo = (traceId: string): string => `#trace=${traceId}`;
