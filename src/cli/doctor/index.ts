import { setImmediate as nextTurn } from "node:timers/promises";
import { createRuntime } from "../../create-runtime.js";
import { createMemoryStore } from "../../host/index.js";
import { type Inspection, loadPlugins, type PluginEntry } from "../../plugins/index.js";
import { oneLine, textOf } from "../../runtime/failure.js";
import type { Status } from "../../sidecar/status.js";
import { reachable, urlOf } from "../listen.js";
import type { Settings } from "../settings.js";
import { describeStrayError, onStrayError } from "../stray-errors.js";
import { readToken } from "../tokens.js";
import { gatewayReport } from "./gateway.js";
import { pluginReport, stillRefusedReport } from "./plugins.js";

const ANSWER_MS = 5000;

interface Report {
  lines: string[];
  problems: number;
}

const problemsIn = (reports: Report[]): number => reports.reduce((sum, { problems }) => sum + problems, 0);

/** The status, why it was refused, or nothing if no sidecar is there. */
async function askSidecar(url: string, { token, stateDir }: Settings): Promise<Status | string | undefined> {
  const ask = (headers = {}) => fetch(`${url}/v1/status`, { headers, signal: AbortSignal.timeout(ANSWER_MS) });
  let response = await ask().catch(() => undefined);
  const secret = response?.status === 401 && (token ?? readToken(stateDir, "token"));
  if (secret) response = await ask({ authorization: `Bearer ${secret}` });
  if (!response) return undefined;
  const body = (await response.json().catch(() => undefined)) as (Status & { error?: string }) | undefined;
  if (response.status === 401) return "it needs its token: set HOOKSCOPE_TOKEN or --state-dir";
  return response.ok && body?.sources ? body : oneLine(String(body?.error ?? "what answers there is not Hookscope"));
}

function sidecarReport(url: string, status: Status): Report {
  const { spansExported, upstreams, rejectedLines, losing } = status;
  const facts = [
    spansExported > 0
      ? `Spans exported: ${spansExported}.`
      : "No spans exported (OTEL_EXPORTER_OTLP_ENDPOINT says where to).",
    upstreams.length > 0 ? `Proxying to: ${upstreams.join(", ")}.` : "No upstreams for the proxy (--upstream).",
    status.capturing ? "Capturing raw streams." : "Not capturing raw streams (--raw-stream).",
    ...Object.entries(status.dropped).map(([what, count]) => `Dropped since start: ${count} (${what})`),
    ...losing.map((what) => `Lost in the last five minutes (${what}). See docs/runbooks.md.`),
    ...(rejectedLines > 0 ? [`Event lines rejected: ${rejectedLines}. Each answer from /v1/events says why.`] : []),
  ];
  const lines = [
    `Hookscope ${oneLine(status.version)} is running at ${url}.`,
    ...facts.map((fact) => `  ${oneLine(fact)}`),
  ];
  return { lines, problems: losing.length + (rejectedLines > 0 ? 1 : 0) };
}

/** Registers the configured plugins as `serve` would, but dispatches nothing and leaves the state folder alone. */
async function configuredPlugins({ plugins: section, logErrorText }: Settings, running?: Inspection): Promise<Report> {
  const config = { plugins: section };
  const plugins: PluginEntry[] = [];
  const strays = new Set<string>();
  onStrayError(plugins, (error) => strays.add(`While loading: ${describeStrayError(error, logErrorText)}`));
  try {
    plugins.push(...(await loadPlugins({ config })));
    const runtime = createRuntime({ plugins, config, telemetry: false, logger: {}, store: createMemoryStore() });
    const inspection = runtime.inspect();
    const reports = [pluginReport(inspection), ...(running ? [stillRefusedReport(inspection, running)] : [])];
    // A rejection is found to be unhandled only once the current tick is over.
    await nextTurn();
    return {
      lines: [...reports.flatMap(({ lines }) => lines), ...strays],
      problems: problemsIn(reports) + strays.size,
    };
  } catch (error) {
    return { lines: [oneLine(textOf(error))], problems: 1 };
  }
}

/** Plugins named in the settings are checked here. Without any, those of the running sidecar are shown. */
export async function diagnose(settings: Settings, givenUrl?: string): Promise<Report> {
  if (givenUrl && !URL.parse(givenUrl)?.protocol.startsWith("http"))
    throw new Error("--url: expected an http:// or https:// URL");
  const url = givenUrl?.replace(/\/+$/, "") ?? reachable(urlOf(settings.host, settings.port));
  const status = await askSidecar(url, settings);
  const configured = settings.plugins.load.paths.length > 0;

  const reports: Report[] = [];
  if (typeof status === "object") reports.push(sidecarReport(url, status), gatewayReport(status, status.now));
  else if (status) reports.push({ lines: [`Cannot ask ${url}: ${status}.`], problems: 1 });
  else
    reports.push({
      lines: [`No sidecar answers at ${url}. Start one with: hookscope serve`],
      problems: configured ? 0 : 1,
    });
  if (configured)
    reports.push(await configuredPlugins(settings, typeof status === "object" ? status.plugins : undefined));
  else if (typeof status === "object") reports.push(pluginReport(status.plugins));

  const problems = problemsIn(reports);
  const verdict =
    problems === 0 ? "No problems found." : `${problems} ${problems === 1 ? "problem" : "problems"} found.`;
  return { lines: [...reports.flatMap((report) => [...report.lines, ""]), verdict], problems };
}
