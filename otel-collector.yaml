# OTLP in, through a queue on disk, on to Tempo. For the contrib distribution, 0.159 or later:
#
#   TEMPO_ENDPOINT=tempo.internal:4317 QUEUE_DIR=./queue otelcol-contrib --config otel-collector.yaml
#
# Metrics do not pass through here: Prometheus scrapes them. docs/deployment.md lists the variables.

receivers:
  otlp:
    # The receiver has no authentication, so it listens on loopback unless told otherwise.
    protocols:
      grpc:
        endpoint: ${env:LISTEN_HOST:-127.0.0.1}:4317
      http:
        endpoint: ${env:LISTEN_HOST:-127.0.0.1}:4318

processors:
  # For a container of 512 MiB. Past the limit, senders are asked to retry.
  memory_limiter:
    check_interval: 1s
    limit_mib: 400
    spike_limit_mib: 100

  # Hookscope's spans hold no content. This is for what a gateway's own exporter, or a plugin, sends along.
  redaction:
    allow_all_keys: true
    summary: silent
    # No pattern for "token" alone: it would match gen_ai.usage.input_tokens.
    blocked_key_patterns:
      - '^gen_ai\.(input\.messages|output\.messages|system_instructions|prompt|completion)'
      - '^gen_ai\.tool\.call\.(arguments|result)'
      - '^openclaw\.content\.'
      - '(?i)authorization|api[-_.]?key|cookie|password|secret|(access|auth|hookscope)[-_.]token\b'
    blocked_values:
      - '\bsk-[A-Za-z0-9_-]{20,}'
      - '\bAIza[A-Za-z0-9_-]{35}'
      - '(?i)\bbearer [A-Za-z0-9._~+/=-]{16,}'

exporters:
  otlp_grpc:
    endpoint: ${env:TEMPO_ENDPOINT:-tempo:4317}
    tls:
      insecure: ${env:TEMPO_PLAINTEXT:-false}
    retry_on_failure:
      # Never give up: by default, spans are discarded after five minutes, however much room the queue has.
      max_elapsed_time: 0s
    sending_queue:
      storage: file_storage
      sizer: items
      queue_size: 1000000
      batch:
        sizer: items
        flush_timeout: 1s
        min_size: 1024
        # Stays under gRPC's default limit of 4 MiB a message.
        max_size: 2048

extensions:
  file_storage:
    directory: ${env:QUEUE_DIR:-/var/lib/otelcol}
    create_directory: true
  health_check:
    endpoint: ${env:LISTEN_HOST:-127.0.0.1}:13133

service:
  extensions: [file_storage, health_check]
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, redaction]
      exporters: [otlp_grpc]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: ${env:LISTEN_HOST:-127.0.0.1}
                port: 8888
