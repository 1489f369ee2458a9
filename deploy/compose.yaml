# Hookscope, a Collector, Tempo, Prometheus and Grafana on one host. Every port is published on loopback only.
#
#   deploy/make-env.sh
#   docker compose -f deploy/compose.yaml up -d --build
#
# With HOOKSCOPE_COMMAND=demo in the environment, Hookscope makes synthetic traffic.
name: hookscope

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  hookscope:
    <<: *service
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: ["${HOOKSCOPE_COMMAND:-serve}"]
    environment:
      HOOKSCOPE_TOKEN: ${HOOKSCOPE_TOKEN:?run deploy/make-env.sh first}
      HOOKSCOPE_SCRAPE_TOKEN: ${HOOKSCOPE_SCRAPE_TOKEN:?run deploy/make-env.sh first}
      HOOKSCOPE_UPSTREAM: ${HOOKSCOPE_UPSTREAM:-}
      OTEL_EXPORTER_OTLP_ENDPOINT: http://collector:4318
    read_only: true
    tmpfs: [/tmp]
    volumes: ["hookscope:/var/lib/hookscope"]
    ports: ["127.0.0.1:9470:9470"]
    depends_on: [collector]

  # A new volume belongs to root, and the Collector's image has neither root nor a shell.
  collector-volume:
    image: busybox:1.37.0
    command: [chown, "10001:10001", /var/lib/otelcol]
    network_mode: none
    volumes: ["collector:/var/lib/otelcol"]

  collector:
    <<: *service
    image: ghcr.io/open-telemetry/opentelemetry-collector-releases/opentelemetry-collector-contrib:0.159.0
    environment:
      LISTEN_HOST: 0.0.0.0
      TEMPO_PLAINTEXT: "true"
    mem_limit: 512m
    volumes:
      - ../otel-collector.yaml:/etc/otelcol-contrib/config.yaml:ro
      - collector:/var/lib/otelcol
    # For a gateway's own exporter.
    ports: ["127.0.0.1:4317:4317", "127.0.0.1:4318:4318"]
    depends_on:
      collector-volume:
        condition: service_completed_successfully
      tempo:
        condition: service_started

  tempo:
    <<: *service
    image: grafana/tempo:3.0.3
    command: [-target=all, -config.file=/etc/tempo.yaml]
    volumes:
      - ./tempo.yaml:/etc/tempo.yaml:ro
      - tempo:/var/tempo

  prometheus:
    <<: *service
    image: quay.io/prometheus/prometheus:v3.13.2
    command:
      - --config.file=/etc/prometheus/prometheus.yaml
      - --storage.tsdb.path=/prometheus
      - --enable-feature=exemplar-storage
    secrets: [scrape-token]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yaml:ro
      - ../dashboards/rules.yaml:/etc/prometheus/rules.yaml:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    <<: *service
    image: grafana/grafana:13.1.3
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run deploy/make-env.sh first}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/hookscope/dashboards/overview.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ../dashboards/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ../dashboards/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      # One by one, since Grafana would take the generator's tsconfig.json for a dashboard.
      - ../dashboards/overview.json:/etc/hookscope/dashboards/overview.json:ro
      - ../dashboards/models.json:/etc/hookscope/dashboards/models.json:ro
      - ../dashboards/plugins.json:/etc/hookscope/dashboards/plugins.json:ro
      - ../dashboards/health.json:/etc/hookscope/dashboards/health.json:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus, tempo]

secrets:
  scrape-token:
    environment: HOOKSCOPE_SCRAPE_TOKEN

volumes:
  hookscope:
  collector:
  tempo:
  prometheus:
  grafana:
