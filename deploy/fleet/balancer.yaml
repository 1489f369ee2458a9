# First tier, laid over otel-collector.yaml: it sends all spans of one trace to the same Collector of the second.
# A later file's list replaces an earlier one's, so the pipeline no longer exports to Tempo.

exporters:
  load_balancing:
    routing_key: traceID
    resolver:
      dns:
        hostname: ${env:SAMPLER_HOST:-otel-sampler}
        port: "4317"
    # At this level, a retry picks its Collector anew. Below `protocol` it would wait for one that may be gone.
    retry_on_failure:
      enabled: true
      initial_interval: 1s
      multiplier: 1.5
      randomization_factor: 0.5
      max_interval: 30s
      max_elapsed_time: 0s
    sending_queue:
      enabled: true
      storage: file_storage
      num_consumers: 10
      sizer: items
      queue_size: 1000000
    protocol:
      otlp:
        tls:
          insecure: ${env:SAMPLER_PLAINTEXT:-false}
        retry_on_failure:
          enabled: false
        sending_queue:
          enabled: false

service:
  pipelines:
    traces:
      exporters: [load_balancing]
