global:
  # Grafana's data source states the same interval, in dashboards/src/config.ts.
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yaml]

scrape_configs:
  - job_name: hookscope
    # This token opens /metrics and nothing else.
    authorization:
      credentials_file: /run/secrets/scrape-token
    static_configs:
      - targets: ["hookscope:9470"]

  - job_name: collector
    static_configs:
      - targets: ["collector:8888"]
