/** Every selector, address and threshold of the dashboards and rules. After a change, run `npm run dashboards`. */
export const config = {
  /** The targets that the rules cover. The dashboards use their `job` and `instance` variables instead. */
  selector: 'job!=""',
  /** Jobs that must be sidecars, so that one is missed even if no scrape of it ever succeeded. */
  sidecarSelector: 'job=~".*hookscope.*"',

  /** Alerts link to both, so they should be addresses that whoever is on call can open. */
  grafanaUrl: "http://localhost:3000",
  runbooksUrl: "docs/runbooks.md",

  prometheus: { uid: "prometheus", url: "http://prometheus:9090", scrapeInterval: "15s" },
  tempo: { uid: "tempo", url: "http://tempo:3200" },

  /** The share of runs, and of each model's calls, that should succeed. */
  objectives: { runs: 0.99, modelCalls: 0.99 },
  /**
   * The windows and factors of the Google SRE Workbook's "Alerting on SLOs". On a quiet gateway one error is a large
   * share, so each also needs some errors: a page needs them close together, and a trickle makes a warning.
   */
  burns: [
    { severity: "critical", factor: 14.4, long: "1h", short: "5m", for: "2m", minErrors: 3, within: "5m" },
    { severity: "warning", factor: 6, long: "6h", short: "30m", for: "15m", minErrors: 3, within: "6h" },
  ],

  /** How far back the alerts on plugins, context and losses look, and so how long one event keeps them firing. */
  window: "15m",
  /** Each `bound` must be a bucket bound of its histogram. */
  slowHandlerSeconds: { bound: 1, share: 0.05, minCalls: 3 },
  fullContextRatio: { bound: 0.9, share: 0.05, minCalls: 3 },
  handlerErrorShare: 0.05,

  /** An hour's cost against the busy hours of the past week. Until a day has been recorded, against a fixed sum. */
  cost: { factor: 2, busyQuantile: 0.95, minUsdPerHour: 5, firstDayUsdPerHour: 50 },

  /** An attached gateway reports every 15 seconds, even when idle. */
  silentSeconds: 120,
  /** How long a gateway or a sidecar that has vanished is still expected back. */
  remember: "1d",
} as const;
