# Second tier, laid over otel-collector.yaml: it keeps every turn that went wrong or was slow, and a share of the rest.

processors:
  # For a container of 2 GiB, since every undecided trace is in memory.
  memory_limiter:
    limit_mib: 1600
    spike_limit_mib: 320

  tail_sampling:
    # Counted from a trace's first span. The default of 30 s would decide most agent runs before they could fail.
    decision_wait: 10m
    # At least decision_wait times the traces a second that reach one Collector, or traces are lost undecided.
    num_traces: 20000
    # Spans that come after the decision follow it.
    decision_cache:
      sampled_cache_size: 200000
      non_sampled_cache_size: 200000
    policies:
      - name: failed
        type: status_code
        status_code:
          status_codes: [ERROR]
      - name: stopped-by-a-plugin
        type: string_attribute
        string_attribute:
          key: hookscope.outcome
          values: [blocked, approval]
      - name: slow-plugin
        type: ottl_condition
        ottl_condition:
          error_mode: ignore
          span:
            - IsMatch(span.name, "^handler ") and span.end_time - span.start_time > Duration("1s")
      # This also keeps a run that is still going when the wait is over.
      - name: long-turn
        type: latency
        latency:
          threshold_ms: 120000
      - name: the-rest
        type: probabilistic
        probabilistic:
          sampling_percentage: ${env:KEEP_PERCENT:-10}

service:
  pipelines:
    traces:
      processors: [memory_limiter, tail_sampling]
