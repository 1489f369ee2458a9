# Tempo 3 as one process on a local disk. It keeps traces for its default of 14 days.
server:
  http_listen_port: 3200

distributor:
  receivers:
    otlp:
      protocols:
        grpc:
          endpoint: 0.0.0.0:4317

storage:
  trace:
    backend: local
    local:
      path: /var/tempo/blocks

usage_report:
  reporting_enabled: false
