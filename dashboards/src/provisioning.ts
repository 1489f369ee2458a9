import { config } from "./config.js";

const { prometheus, tempo } = config;

export const datasources = {
  apiVersion: 1,
  datasources: [
    {
      name: "Prometheus",
      type: "prometheus",
      uid: prometheus.uid,
      url: prometheus.url,
      access: "proxy",
      isDefault: true,
      jsonData: {
        // Grafana derives `$__rate_interval` from this.
        timeInterval: prometheus.scrapeInterval,
        exemplarTraceIdDestinations: [{ name: "trace_id", datasourceUid: tempo.uid }],
      },
    },
    { name: "Tempo", type: "tempo", uid: tempo.uid, url: tempo.url, access: "proxy" },
  ],
};

export const providers = {
  apiVersion: 1,
  providers: [{ name: "hookscope", type: "file", folder: "Hookscope", options: { path: "/etc/hookscope/dashboards" } }],
};
