# Generated from dashboards/src by `npm run dashboards`. Change config.ts there, not this file.
groups:
  - name: hookscope-runs
    rules:
      - record: job_outcome:hookscope_runs:increase5m
        expr: |-
          sum by (job, outcome) (
            max_over_time(hookscope_runs_total{job!="", outcome=~"completed|error"}[5m])
              unless hookscope_runs_total{job!="", outcome=~"completed|error"} offset 5m
              unless resets(hookscope_runs_total{job!="", outcome=~"completed|error"}[5m]) > 0
              unless (
                count_over_time(hookscope_runs_total{job!="", outcome=~"completed|error"}[5m]) >= on (job, instance) group_left () max by (job, instance) (sum_over_time(up{job!=""}[5m]))
                unless on (job, instance) min_over_time(process_start_time_seconds{job!=""}[5m]) > time() - 300 - 300
              )
            or increase(hookscope_runs_total{job!="", outcome=~"completed|error"}[5m])
          )
      - record: job:hookscope_runs_errors:ratio5m
        expr: |-
          sum by (job) (job_outcome:hookscope_runs:increase5m{outcome="error"})
          / (sum by (job) (job_outcome:hookscope_runs:increase5m) > 0)
      - record: job_outcome:hookscope_runs:increase1h
        expr: |-
          sum by (job, outcome) (
            max_over_time(hookscope_runs_total{job!="", outcome=~"completed|error"}[1h])
              unless hookscope_runs_total{job!="", outcome=~"completed|error"} offset 1h
              unless resets(hookscope_runs_total{job!="", outcome=~"completed|error"}[1h]) > 0
              unless (
                count_over_time(hookscope_runs_total{job!="", outcome=~"completed|error"}[1h]) >= on (job, instance) group_left () max by (job, instance) (sum_over_time(up{job!=""}[1h]))
                unless on (job, instance) min_over_time(process_start_time_seconds{job!=""}[1h]) > time() - 3600 - 300
              )
            or increase(hookscope_runs_total{job!="", outcome=~"completed|error"}[1h])
          )
      - record: job:hookscope_runs_errors:ratio1h
        expr: |-
          sum by (job) (job_outcome:hookscope_runs:increase1h{outcome="error"})
          / (sum by (job) (job_outcome:hookscope_runs:increase1h) > 0)
      - record: job_outcome:hookscope_runs:increase30m
        expr: |-
          sum by (job, outcome) (
            max_over_time(hookscope_runs_total{job!="", outcome=~"completed|error"}[30m])
              unless hookscope_runs_total{job!="", outcome=~"completed|error"} offset 30m
              unless resets(hookscope_runs_total{job!="", outcome=~"completed|error"}[30m]) > 0
              unless (
                count_over_time(hookscope_runs_total{job!="", outcome=~"completed|error"}[30m]) >= on (job, instance) group_left () max by (job, instance) (sum_over_time(up{job!=""}[30m]))
                unless on (job, instance) min_over_time(process_start_time_seconds{job!=""}[30m]) > time() - 1800 - 300
              )
            or increase(hookscope_runs_total{job!="", outcome=~"completed|error"}[30m])
          )
      - record: job:hookscope_runs_errors:ratio30m
        expr: |-
          sum by (job) (job_outcome:hookscope_runs:increase30m{outcome="error"})
          / (sum by (job) (job_outcome:hookscope_runs:increase30m) > 0)
      - record: job_outcome:hookscope_runs:increase6h
        expr: |-
          sum by (job, outcome) (
            max_over_time(hookscope_runs_total{job!="", outcome=~"completed|error"}[6h])
              unless hookscope_runs_total{job!="", outcome=~"completed|error"} offset 6h
              unless resets(hookscope_runs_total{job!="", outcome=~"completed|error"}[6h]) > 0
              unless (
                count_over_time(hookscope_runs_total{job!="", outcome=~"completed|error"}[6h]) >= on (job, instance) group_left () max by (job, instance) (sum_over_time(up{job!=""}[6h]))
                unless on (job, instance) min_over_time(process_start_time_seconds{job!=""}[6h]) > time() - 21600 - 300
              )
            or increase(hookscope_runs_total{job!="", outcome=~"completed|error"}[6h])
          )
      - record: job:hookscope_runs_errors:ratio6h
        expr: |-
          sum by (job) (job_outcome:hookscope_runs:increase6h{outcome="error"})
          / (sum by (job) (job_outcome:hookscope_runs:increase6h) > 0)
      - alert: HookscopeRunErrorBudgetBurn
        expr: |-
          job:hookscope_runs_errors:ratio1h > (14.4 * 0.01)
          and job:hookscope_runs_errors:ratio5m > (14.4 * 0.01)
          and round(sum by (job) (job_outcome:hookscope_runs:increase5m{outcome="error"})) >= 3
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Agent runs in {{ $labels.job }} are failing.
          description: "{{ $value | humanizePercentage }} failed in the last 1h, which spends the error budget over 14.4 times too fast."
          dashboard_url: http://localhost:3000/d/hookscope-overview?from=now-1h&to=now{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: docs/runbooks.md#hookscoperunerrorbudgetburn
      - alert: HookscopeRunErrorBudgetBurn
        expr: |-
          job:hookscope_runs_errors:ratio6h > (6 * 0.01)
          and job:hookscope_runs_errors:ratio30m > (6 * 0.01)
          and round(sum by (job) (job_outcome:hookscope_runs:increase6h{outcome="error"})) >= 3
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Agent runs in {{ $labels.job }} are failing.
          description: "{{ $value | humanizePercentage }} failed in the last 6h, which spends the error budget over 6 times too fast."
          dashboard_url: http://localhost:3000/d/hookscope-overview?from=now-6h&to=now{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: docs/runbooks.md#hookscoperunerrorbudgetburn
  - name: hookscope-models
    rules:
      - record: job_model_outcome:hookscope_model_calls:increase5m
        expr: |-
          sum by (job, gen_ai_provider_name, gen_ai_request_model, outcome) (
            max_over_time(hookscope_model_calls_total{job!="", outcome=~"completed|error"}[5m])
              unless hookscope_model_calls_total{job!="", outcome=~"completed|error"} offset 5m
              unless resets(hookscope_model_calls_total{job!="", outcome=~"completed|error"}[5m]) > 0
              unless (
                count_over_time(hookscope_model_calls_total{job!="", outcome=~"completed|error"}[5m]) >= on (job, instance) group_left () max by (job, instance) (sum_over_time(up{job!=""}[5m]))
                unless on (job, instance) min_over_time(process_start_time_seconds{job!=""}[5m]) > time() - 300 - 300
              )
            or increase(hookscope_model_calls_total{job!="", outcome=~"completed|error"}[5m])
          )
      - record: job_model:hookscope_model_calls_errors:ratio5m
        expr: |-
          sum by (job, gen_ai_provider_name, gen_ai_request_model) (job_model_outcome:hookscope_model_calls:increase5m{outcome="error"})
          / (sum by (job, gen_ai_provider_name, gen_ai_request_model) (job_model_outcome:hookscope_model_calls:increase5m) > 0)
      - record: job_model_outcome:hookscope_model_calls:increase1h
        expr: |-
          sum by (job, gen_ai_provider_name, gen_ai_request_model, outcome) (
            max_over_time(hookscope_model_calls_total{job!="", outcome=~"completed|error"}[1h])
              unless hookscope_model_calls_total{job!="", outcome=~"completed|error"} offset 1h
              unless resets(hookscope_model_calls_total{job!="", outcome=~"completed|error"}[1h]) > 0
              unless (
                count_over_time(hookscope_model_calls_total{job!="", outcome=~"completed|error"}[1h]) >= on (job, instance) group_left () max by (job, instance) (sum_over_time(up{job!=""}[1h]))
                unless on (job, instance) min_over_time(process_start_time_seconds{job!=""}[1h]) > time() - 3600 - 300
              )
            or increase(hookscope_model_calls_total{job!="", outcome=~"completed|error"}[1h])
          )
      - record: job_model:hookscope_model_calls_errors:ratio1h
        expr: |-
          sum by (job, gen_ai_provider_name, gen_ai_request_model) (job_model_outcome:hookscope_model_calls:increase1h{outcome="error"})
          / (sum by (job, gen_ai_provider_name, gen_ai_request_model) (job_model_outcome:hookscope_model_calls:increase1h) > 0)
      - record: job_model_outcome:hookscope_model_calls:increase30m
        expr: |-
          sum by (job, gen_ai_provider_name, gen_ai_request_model, outcome) (
            max_over_time(hookscope_model_calls_total{job!="", outcome=~"completed|error"}[30m])
              unless hookscope_model_calls_total{job!="", outcome=~"completed|error"} offset 30m
              unless resets(hookscope_model_calls_total{job!="", outcome=~"completed|error"}[30m]) > 0
              unless (
                count_over_time(hookscope_model_calls_total{job!="", outcome=~"completed|error"}[30m]) >= on (job, instance) group_left () max by (job, instance) (sum_over_time(up{job!=""}[30m]))
                unless on (job, instance) min_over_time(process_start_time_seconds{job!=""}[30m]) > time() - 1800 - 300
              )
            or increase(hookscope_model_calls_total{job!="", outcome=~"completed|error"}[30m])
          )
      - record: job_model:hookscope_model_calls_errors:ratio30m
        expr: |-
          sum by (job, gen_ai_provider_name, gen_ai_request_model) (job_model_outcome:hookscope_model_calls:increase30m{outcome="error"})
          / (sum by (job, gen_ai_provider_name, gen_ai_request_model) (job_model_outcome:hookscope_model_calls:increase30m) > 0)
      - record: job_model_outcome:hookscope_model_calls:increase6h
        expr: |-
          sum by (job, gen_ai_provider_name, gen_ai_request_model, outcome) (
            max_over_time(hookscope_model_calls_total{job!="", outcome=~"completed|error"}[6h])
              unless hookscope_model_calls_total{job!="", outcome=~"completed|error"} offset 6h
              unless resets(hookscope_model_calls_total{job!="", outcome=~"completed|error"}[6h]) > 0
              unless (
                count_over_time(hookscope_model_calls_total{job!="", outcome=~"completed|error"}[6h]) >= on (job, instance) group_left () max by (job, instance) (sum_over_time(up{job!=""}[6h]))
                unless on (job, instance) min_over_time(process_start_time_seconds{job!=""}[6h]) > time() - 21600 - 300
              )
            or increase(hookscope_model_calls_total{job!="", outcome=~"completed|error"}[6h])
          )
      - record: job_model:hookscope_model_calls_errors:ratio6h
        expr: |-
          sum by (job, gen_ai_provider_name, gen_ai_request_model) (job_model_outcome:hookscope_model_calls:increase6h{outcome="error"})
          / (sum by (job, gen_ai_provider_name, gen_ai_request_model) (job_model_outcome:hookscope_model_calls:increase6h) > 0)
      - alert: HookscopeModelErrorBudgetBurn
        expr: |-
          job_model:hookscope_model_calls_errors:ratio1h > (14.4 * 0.01)
          and job_model:hookscope_model_calls_errors:ratio5m > (14.4 * 0.01)
          and round(sum by (job, gen_ai_provider_name, gen_ai_request_model) (job_model_outcome:hookscope_model_calls:increase5m{outcome="error"})) >= 3
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Calls to {{ $labels.gen_ai_provider_name }}/{{ $labels.gen_ai_request_model }} are failing.
          description: "{{ $value | humanizePercentage }} failed in the last 1h, which spends the error budget over 14.4 times too fast."
          dashboard_url: http://localhost:3000/d/hookscope-models?from=now-1h&to=now{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.gen_ai_provider_name }}&var-provider={{ urlquery . }}{{ end }}{{ with $labels.gen_ai_request_model }}&var-model={{ urlquery . }}{{ end }}
          runbook_url: docs/runbooks.md#hookscopemodelerrorbudgetburn
      - alert: HookscopeModelErrorBudgetBurn
        expr: |-
          job_model:hookscope_model_calls_errors:ratio6h > (6 * 0.01)
          and job_model:hookscope_model_calls_errors:ratio30m > (6 * 0.01)
          and round(sum by (job, gen_ai_provider_name, gen_ai_request_model) (job_model_outcome:hookscope_model_calls:increase6h{outcome="error"})) >= 3
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Calls to {{ $labels.gen_ai_provider_name }}/{{ $labels.gen_ai_request_model }} are failing.
          description: "{{ $value | humanizePercentage }} failed in the last 6h, which spends the error budget over 6 times too fast."
          dashboard_url: http://localhost:3000/d/hookscope-models?from=now-6h&to=now{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.gen_ai_provider_name }}&var-provider={{ urlquery . }}{{ end }}{{ with $labels.gen_ai_request_model }}&var-model={{ urlquery . }}{{ end }}
          runbook_url: docs/runbooks.md#hookscopemodelerrorbudgetburn
      - record: job_model:hookscope_model_context_measured_calls:increase15m
        expr: |-
          sum by (job, gen_ai_provider_name, gen_ai_request_model) (
            max_over_time(hookscope_model_context_used_ratio_count{job!=""}[15m])
              unless hookscope_model_context_used_ratio_count{job!=""} offset 15m
              unless resets(hookscope_model_context_used_ratio_count{job!=""}[15m]) > 0
              unless (
                count_over_time(hookscope_model_context_used_ratio_count{job!=""}[15m]) >= on (job, instance) group_left () max by (job, instance) (sum_over_time(up{job!=""}[15m]))
                unless on (job, instance) min_over_time(process_start_time_seconds{job!=""}[15m]) > time() - 900 - 300
              )
            or increase(hookscope_model_context_used_ratio_count{job!=""}[15m])
          )
      - record: job_model:hookscope_model_context_nearly_full_calls:increase15m
        expr: |-
          sum by (job, gen_ai_provider_name, gen_ai_request_model) (
            max_over_time(hookscope_model_context_used_ratio_count{job!=""}[15m])
              unless hookscope_model_context_used_ratio_count{job!=""} offset 15m
              unless resets(hookscope_model_context_used_ratio_count{job!=""}[15m]) > 0
              unless (
                count_over_time(hookscope_model_context_used_ratio_count{job!=""}[15m]) >= on (job, instance) group_left () max by (job, instance) (sum_over_time(up{job!=""}[15m]))
                unless on (job, instance) min_over_time(process_start_time_seconds{job!=""}[15m]) > time() - 900 - 300
              )
            or increase(hookscope_model_context_used_ratio_count{job!=""}[15m])
          )
          - sum by (job, gen_ai_provider_name, gen_ai_request_model) (
            max_over_time(hookscope_model_context_used_ratio_bucket{job!="", le="0.9"}[15m])
              unless hookscope_model_context_used_ratio_bucket{job!="", le="0.9"} offset 15m
              unless resets(hookscope_model_context_used_ratio_bucket{job!="", le="0.9"}[15m]) > 0
              unless (
                count_over_time(hookscope_model_context_used_ratio_bucket{job!="", le="0.9"}[15m]) >= on (job, instance) group_left () max by (job, instance) (sum_over_time(up{job!=""}[15m]))
                unless on (job, instance) min_over_time(process_start_time_seconds{job!=""}[15m]) > time() - 900 - 300
              )
            or increase(hookscope_model_context_used_ratio_bucket{job!="", le="0.9"}[15m])
          )
      - alert: HookscopeContextNearlyFull
        expr: |-
          job_model:hookscope_model_context_nearly_full_calls:increase15m / job_model:hookscope_model_context_measured_calls:increase15m > 0.05
          and round(job_model:hookscope_model_context_nearly_full_calls:increase15m) >= 3
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Calls to {{ $labels.gen_ai_provider_name }}/{{ $labels.gen_ai_request_model }} are running out of context.
          description: "{{ $value | humanizePercentage }} of the calls in the last 15m used over 90% of their context budget."
          dashboard_url: http://localhost:3000/d/hookscope-models?from=now-1h&to=now{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.gen_ai_provider_name }}&var-provider={{ urlquery . }}{{ end }}{{ with $labels.gen_ai_request_model }}&var-model={{ urlquery . }}{{ end }}
          runbook_url: docs/runbooks.md#hookscopecontextnearlyfull
      - record: job_model:hookscope_model_cost_usd:increase1h
        expr: |-
          sum by (job, gen_ai_provider_name, gen_ai_request_model) (
            max_over_time(hookscope_model_cost_usd_total{job!=""}[1h])
              unless hookscope_model_cost_usd_total{job!=""} offset 1h
              unless resets(hookscope_model_cost_usd_total{job!=""}[1h]) > 0
              unless (
                count_over_time(hookscope_model_cost_usd_total{job!=""}[1h]) >= on (job, instance) group_left () max by (job, instance) (sum_over_time(up{job!=""}[1h]))
                unless on (job, instance) min_over_time(process_start_time_seconds{job!=""}[1h]) > time() - 3600 - 300
              )
            or increase(hookscope_model_cost_usd_total{job!=""}[1h])
          )
      - record: job:hookscope_model_cost_usd:increase1h
        expr: |-
          sum by (job) (job_model:hookscope_model_cost_usd:increase1h)
          or 0 * sum by (job) (hookscope_in_flight{job!="", work="dispatch"})
      - alert: HookscopeCostSpike
        expr: |-
          job:hookscope_model_cost_usd:increase1h > 5
            > 2 * quantile_over_time(0.95, job:hookscope_model_cost_usd:increase1h[7d] offset 1h)
            and last_over_time(job:hookscope_model_cost_usd:increase1h[6d] offset 1d)
          or job:hookscope_model_cost_usd:increase1h > 50
            unless last_over_time(job:hookscope_model_cost_usd:increase1h[6d] offset 1d)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Model calls in {{ $labels.job }} cost far more than usual.
          description: The last hour cost {{ $value | printf "%.2f" }} USD{{ range printf "topk(1, job_model:hookscope_model_cost_usd:increase1h{job=%q})" $labels.job | query }}, led by {{ .Labels.gen_ai_request_model }} with {{ .Value | printf "%.2f" }}{{ end }}.
          dashboard_url: http://localhost:3000/d/hookscope-models?from=now-6h&to=now{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: docs/runbooks.md#hookscopecostspike
  - name: hookscope-plugins
    rules:
      - record: job_handler_outcome:hookscope_handler_calls:increase15m
        expr: |-
          sum by (job, plugin, hook, outcome) (
            max_over_time(hookscope_handler_duration_seconds_count{job!=""}[15m])
              unless hookscope_handler_duration_seconds_count{job!=""} offset 15m
              unless resets(hookscope_handler_duration_seconds_count{job!=""}[15m]) > 0
              unless (
                count_over_time(hookscope_handler_duration_seconds_count{job!=""}[15m]) >= on (job, instance) group_left () max by (job, instance) (sum_over_time(up{job!=""}[15m]))
                unless on (job, instance) min_over_time(process_start_time_seconds{job!=""}[15m]) > time() - 900 - 300
              )
            or increase(hookscope_handler_duration_seconds_count{job!=""}[15m])
          )
      - record: job_handler:hookscope_handler_awaited_calls:increase15m
        expr: |-
          sum by (job, plugin, hook) (
            max_over_time(hookscope_handler_duration_seconds_count{job!="", hook=~"before_model_resolve|agent_turn_prepare|heartbeat_prompt_contribution|before_prompt_build|before_agent_start|before_agent_run|before_agent_reply|before_agent_finalize|before_tool_call|resolve_exec_env|tool_result_persist|before_message_write|inbound_claim|before_dispatch|reply_dispatch|message_sending|reply_payload_sending|subagent_spawning|subagent_delivery_target", outcome!="claimed"}[15m])
              unless hookscope_handler_duration_seconds_count{job!="", hook=~"before_model_resolve|agent_turn_prepare|heartbeat_prompt_contribution|before_prompt_build|before_agent_start|before_agent_run|before_agent_reply|before_agent_finalize|before_tool_call|resolve_exec_env|tool_result_persist|before_message_write|inbound_claim|before_dispatch|reply_dispatch|message_sending|reply_payload_sending|subagent_spawning|subagent_delivery_target", outcome!="claimed"} offset 15m
              unless resets(hookscope_handler_duration_seconds_count{job!="", hook=~"before_model_resolve|agent_turn_prepare|heartbeat_prompt_contribution|before_prompt_build|before_agent_start|before_agent_run|before_agent_reply|before_agent_finalize|before_tool_call|resolve_exec_env|tool_result_persist|before_message_write|inbound_claim|before_dispatch|reply_dispatch|message_sending|reply_payload_sending|subagent_spawning|subagent_delivery_target", outcome!="claimed"}[15m]) > 0
              unless (
                count_over_time(hookscope_handler_duration_seconds_count{job!="", hook=~"before_model_resolve|agent_turn_prepare|heartbeat_prompt_contribution|before_prompt_build|before_agent_start|before_agent_run|before_agent_reply|before_agent_finalize|before_tool_call|resolve_exec_env|tool_result_persist|before_message_write|inbound_claim|before_dispatch|reply_dispatch|message_sending|reply_payload_sending|subagent_spawning|subagent_delivery_target", outcome!="claimed"}[15m]) >= on (job, instance) group_left () max by (job, instance) (sum_over_time(up{job!=""}[15m]))
                unless on (job, instance) min_over_time(process_start_time_seconds{job!=""}[15m]) > time() - 900 - 300
              )
            or increase(hookscope_handler_duration_seconds_count{job!="", hook=~"before_model_resolve|agent_turn_prepare|heartbeat_prompt_contribution|before_prompt_build|before_agent_start|before_agent_run|before_agent_reply|before_agent_finalize|before_tool_call|resolve_exec_env|tool_result_persist|before_message_write|inbound_claim|before_dispatch|reply_dispatch|message_sending|reply_payload_sending|subagent_spawning|subagent_delivery_target", outcome!="claimed"}[15m])
          )
      - record: job_handler:hookscope_handler_slow_calls:increase15m
        expr: |-
          sum by (job, plugin, hook) (
            max_over_time(hookscope_handler_duration_seconds_count{job!="", hook=~"before_model_resolve|agent_turn_prepare|heartbeat_prompt_contribution|before_prompt_build|before_agent_start|before_agent_run|before_agent_reply|before_agent_finalize|before_tool_call|resolve_exec_env|tool_result_persist|before_message_write|inbound_claim|before_dispatch|reply_dispatch|message_sending|reply_payload_sending|subagent_spawning|subagent_delivery_target", outcome!="claimed"}[15m])
              unless hookscope_handler_duration_seconds_count{job!="", hook=~"before_model_resolve|agent_turn_prepare|heartbeat_prompt_contribution|before_prompt_build|before_agent_start|before_agent_run|before_agent_reply|before_agent_finalize|before_tool_call|resolve_exec_env|tool_result_persist|before_message_write|inbound_claim|before_dispatch|reply_dispatch|message_sending|reply_payload_sending|subagent_spawning|subagent_delivery_target", outcome!="claimed"} offset 15m
              unless resets(hookscope_handler_duration_seconds_count{job!="", hook=~"before_model_resolve|agent_turn_prepare|heartbeat_prompt_contribution|before_prompt_build|before_agent_start|before_agent_run|before_agent_reply|before_agent_finalize|before_tool_call|resolve_exec_env|tool_result_persist|before_message_write|inbound_claim|before_dispatch|reply_dispatch|message_sending|reply_payload_sending|subagent_spawning|subagent_delivery_target", outcome!="claimed"}[15m]) > 0
              unless (
                count_over_time(hookscope_handler_duration_seconds_count{job!="", hook=~"before_model_resolve|agent_turn_prepare|heartbeat_prompt_contribution|before_prompt_build|before_agent_start|before_agent_run|before_agent_reply|before_agent_finalize|before_tool_call|resolve_exec_env|tool_result_persist|before_message_write|inbound_claim|before_dispatch|reply_dispatch|message_sending|reply_payload_sending|subagent_spawning|subagent_delivery_target", outcome!="claimed"}[15m]) >= on (job, instance) group_left () max by (job, instance) (sum_over_time(up{job!=""}[15m]))
                unless on (job, instance) min_over_time(process_start_time_seconds{job!=""}[15m]) > time() - 900 - 300
              )
            or increase(hookscope_handler_duration_seconds_count{job!="", hook=~"before_model_resolve|agent_turn_prepare|heartbeat_prompt_contribution|before_prompt_build|before_agent_start|before_agent_run|before_agent_reply|before_agent_finalize|before_tool_call|resolve_exec_env|tool_result_persist|before_message_write|inbound_claim|before_dispatch|reply_dispatch|message_sending|reply_payload_sending|subagent_spawning|subagent_delivery_target", outcome!="claimed"}[15m])
          )
          - sum by (job, plugin, hook) (
            max_over_time(hookscope_handler_duration_seconds_bucket{job!="", hook=~"before_model_resolve|agent_turn_prepare|heartbeat_prompt_contribution|before_prompt_build|before_agent_start|before_agent_run|before_agent_reply|before_agent_finalize|before_tool_call|resolve_exec_env|tool_result_persist|before_message_write|inbound_claim|before_dispatch|reply_dispatch|message_sending|reply_payload_sending|subagent_spawning|subagent_delivery_target", outcome!="claimed", le=~"1|1[.]0"}[15m])
              unless hookscope_handler_duration_seconds_bucket{job!="", hook=~"before_model_resolve|agent_turn_prepare|heartbeat_prompt_contribution|before_prompt_build|before_agent_start|before_agent_run|before_agent_reply|before_agent_finalize|before_tool_call|resolve_exec_env|tool_result_persist|before_message_write|inbound_claim|before_dispatch|reply_dispatch|message_sending|reply_payload_sending|subagent_spawning|subagent_delivery_target", outcome!="claimed", le=~"1|1[.]0"} offset 15m
              unless resets(hookscope_handler_duration_seconds_bucket{job!="", hook=~"before_model_resolve|agent_turn_prepare|heartbeat_prompt_contribution|before_prompt_build|before_agent_start|before_agent_run|before_agent_reply|before_agent_finalize|before_tool_call|resolve_exec_env|tool_result_persist|before_message_write|inbound_claim|before_dispatch|reply_dispatch|message_sending|reply_payload_sending|subagent_spawning|subagent_delivery_target", outcome!="claimed", le=~"1|1[.]0"}[15m]) > 0
              unless (
                count_over_time(hookscope_handler_duration_seconds_bucket{job!="", hook=~"before_model_resolve|agent_turn_prepare|heartbeat_prompt_contribution|before_prompt_build|before_agent_start|before_agent_run|before_agent_reply|before_agent_finalize|before_tool_call|resolve_exec_env|tool_result_persist|before_message_write|inbound_claim|before_dispatch|reply_dispatch|message_sending|reply_payload_sending|subagent_spawning|subagent_delivery_target", outcome!="claimed", le=~"1|1[.]0"}[15m]) >= on (job, instance) group_left () max by (job, instance) (sum_over_time(up{job!=""}[15m]))
                unless on (job, instance) min_over_time(process_start_time_seconds{job!=""}[15m]) > time() - 900 - 300
              )
            or increase(hookscope_handler_duration_seconds_bucket{job!="", hook=~"before_model_resolve|agent_turn_prepare|heartbeat_prompt_contribution|before_prompt_build|before_agent_start|before_agent_run|before_agent_reply|before_agent_finalize|before_tool_call|resolve_exec_env|tool_result_persist|before_message_write|inbound_claim|before_dispatch|reply_dispatch|message_sending|reply_payload_sending|subagent_spawning|subagent_delivery_target", outcome!="claimed", le=~"1|1[.]0"}[15m])
          )
      - record: job_hook:hookscope_gates_failed_closed:increase15m
        expr: |-
          sum by (job, hook) (
            max_over_time(hookscope_dispatches_total{job!="", hook=~"before_agent_run|before_tool_call|before_install", outcome=~"error|timeout|refused"}[15m])
              unless hookscope_dispatches_total{job!="", hook=~"before_agent_run|before_tool_call|before_install", outcome=~"error|timeout|refused"} offset 15m
              unless resets(hookscope_dispatches_total{job!="", hook=~"before_agent_run|before_tool_call|before_install", outcome=~"error|timeout|refused"}[15m]) > 0
              unless (
                count_over_time(hookscope_dispatches_total{job!="", hook=~"before_agent_run|before_tool_call|before_install", outcome=~"error|timeout|refused"}[15m]) >= on (job, instance) group_left () max by (job, instance) (sum_over_time(up{job!=""}[15m]))
                unless on (job, instance) min_over_time(process_start_time_seconds{job!=""}[15m]) > time() - 900 - 300
              )
            or increase(hookscope_dispatches_total{job!="", hook=~"before_agent_run|before_tool_call|before_install", outcome=~"error|timeout|refused"}[15m])
          )
      - alert: HookscopeGateFailingClosed
        expr: |-
          sum by (job, plugin, hook) (job_handler_outcome:hookscope_handler_calls:increase15m{hook=~"before_agent_run|before_tool_call|before_install", outcome=~"error|timeout"}) > 0
          or on (job, hook) job_hook:hookscope_gates_failed_closed:increase15m > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: The gate {{ $labels.hook }} is failing closed{{ with $labels.plugin }} because of plugin {{ . }}{{ end }}.
          description: 'Operations refused in the last 15m since the gate could not decide: {{ $value | printf "%.0f" }}.'
          dashboard_url: http://localhost:3000/d/hookscope-plugins?from=now-1h&to=now{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.plugin }}&var-plugin={{ urlquery . }}{{ end }}{{ with $labels.hook }}&var-hook={{ urlquery . }}{{ end }}
          runbook_url: docs/runbooks.md#hookscopegatefailingclosed
      - alert: HookscopePluginTimingOut
        expr: sum by (job, plugin, hook) (job_handler_outcome:hookscope_handler_calls:increase15m{hook!~"before_agent_run|before_tool_call|before_install", outcome="timeout"}) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: Plugin {{ $labels.plugin }} timed out in {{ $labels.hook }}.
          description: 'Timeouts in the last 15m: {{ $value | printf "%.0f" }}. Its result was not used.'
          dashboard_url: http://localhost:3000/d/hookscope-plugins?from=now-1h&to=now{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.plugin }}&var-plugin={{ urlquery . }}{{ end }}{{ with $labels.hook }}&var-hook={{ urlquery . }}{{ end }}
          runbook_url: docs/runbooks.md#hookscopeplugintimingout
      - alert: HookscopePluginFailing
        expr: |-
          sum by (job, plugin, hook) (job_handler_outcome:hookscope_handler_calls:increase15m{hook!~"before_agent_run|before_tool_call|before_install", outcome="error"})
          / sum by (job, plugin, hook) (job_handler_outcome:hookscope_handler_calls:increase15m) > 0.05
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Plugin {{ $labels.plugin }} is crashing in {{ $labels.hook }}.
          description: "{{ $value | humanizePercentage }} of its calls in the last 15m threw. The gateway goes on without it."
          dashboard_url: http://localhost:3000/d/hookscope-plugins?from=now-1h&to=now{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.plugin }}&var-plugin={{ urlquery . }}{{ end }}{{ with $labels.hook }}&var-hook={{ urlquery . }}{{ end }}
          runbook_url: docs/runbooks.md#hookscopepluginfailing
      - alert: HookscopePluginSlow
        expr: |-
          job_handler:hookscope_handler_slow_calls:increase15m / job_handler:hookscope_handler_awaited_calls:increase15m > 0.05
          and round(job_handler:hookscope_handler_slow_calls:increase15m) >= 3
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Plugin {{ $labels.plugin }} is slowing turns in {{ $labels.hook }}.
          description: "{{ $value | humanizePercentage }} of its calls in the last 15m took over 1 s, and the turn waited."
          dashboard_url: http://localhost:3000/d/hookscope-plugins?from=now-1h&to=now{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.plugin }}&var-plugin={{ urlquery . }}{{ end }}{{ with $labels.hook }}&var-hook={{ urlquery . }}{{ end }}
          runbook_url: docs/runbooks.md#hookscopepluginslow
  - name: hookscope-health
    rules:
      - record: instance_kind_reason:hookscope_dropped:increase15m
        expr: |-
          sum by (job, instance, kind, reason) (
            max_over_time(hookscope_dropped_total{job!=""}[15m])
              unless hookscope_dropped_total{job!=""} offset 15m
              unless resets(hookscope_dropped_total{job!=""}[15m]) > 0
              unless (
                count_over_time(hookscope_dropped_total{job!=""}[15m]) >= on (job, instance) group_left () max by (job, instance) (sum_over_time(up{job!=""}[15m]))
                unless on (job, instance) min_over_time(process_start_time_seconds{job!=""}[15m]) > time() - 900 - 300
              )
            or increase(hookscope_dropped_total{job!=""}[15m])
          )
      - record: instance:hookscope_event_lines_rejected:increase15m
        expr: |-
          sum by (job, instance) (
            max_over_time(hookscope_event_lines_total{job!="", result="rejected"}[15m])
              unless hookscope_event_lines_total{job!="", result="rejected"} offset 15m
              unless resets(hookscope_event_lines_total{job!="", result="rejected"}[15m]) > 0
              unless (
                count_over_time(hookscope_event_lines_total{job!="", result="rejected"}[15m]) >= on (job, instance) group_left () max by (job, instance) (sum_over_time(up{job!=""}[15m]))
                unless on (job, instance) min_over_time(process_start_time_seconds{job!=""}[15m]) > time() - 900 - 300
              )
            or increase(hookscope_event_lines_total{job!="", result="rejected"}[15m])
          )
      - record: instance:hookscope_source_last_contact_timestamp_seconds:max1d
        expr: max by (job, instance) (max_over_time(hookscope_source_last_contact_timestamp_seconds{job!="", source!="events"}[1d]))
      - alert: HookscopeGatewaySilent
        expr: |-
          time() - instance:hookscope_source_last_contact_timestamp_seconds:max1d > 120
            and on (job, instance) hookscope_in_flight{job!="", work="dispatch"}
          or max by (job, instance) (time() - process_start_time_seconds{job!=""}) > 120
            and on (job, instance) hookscope_in_flight{job!="", work="dispatch"}
            and on (job) instance:hookscope_source_last_contact_timestamp_seconds:max1d
            unless instance:hookscope_source_last_contact_timestamp_seconds:max1d
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: The sidecar {{ $labels.instance }} hears nothing from its gateway.
          description: "No heartbeat for {{ $value | humanizeDuration }}: the gateway is down, stuck, or cannot deliver."
          dashboard_url: http://localhost:3000/d/hookscope-health?from=now-1h&to=now{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.instance }}&var-instance={{ urlquery . }}{{ end }}
          runbook_url: docs/runbooks.md#hookscopegatewaysilent
      - alert: HookscopeTelemetryDropped
        expr: |-
          instance_kind_reason:hookscope_dropped:increase15m > 0
          or label_replace(label_replace(instance:hookscope_event_lines_rejected:increase15m > 0, "kind", "event", "", ""), "reason", "rejected", "", "")
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} is losing telemetry ({{ $labels.kind }}: {{ $labels.reason }})."
          description: 'Lost in the last 15m: {{ $value | printf "%.0f" }}. Traces, figures or the capture have gaps.'
          dashboard_url: http://localhost:3000/d/hookscope-health?from=now-1h&to=now{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.instance }}&var-instance={{ urlquery . }}{{ end }}
          runbook_url: docs/runbooks.md#hookscopetelemetrydropped
      - alert: HookscopeHandlersInvisible
        expr: max by (job, instance) (hookscope_source_handlers_visible{job!=""}) == 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: The gateway of {{ $labels.instance }} does not report its plugins' handlers.
          description: Model calls and runs are still seen, but no alert about a plugin can fire.
          dashboard_url: http://localhost:3000/d/hookscope-health?from=now-1h&to=now{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.instance }}&var-instance={{ urlquery . }}{{ end }}
          runbook_url: docs/runbooks.md#hookscopehandlersinvisible
      - alert: HookscopeDown
        expr: |-
          max by (job, instance) (
            up{job=~".*hookscope.*"}
            or up{job!=""} and on (job, instance) last_over_time(hookscope_in_flight{job!="", work="dispatch"}[1d])
          ) == 0
          or absent(up{job=~".*hookscope.*"} or last_over_time(hookscope_in_flight{job!="", work="dispatch"}[5m]))
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Prometheus cannot scrape Hookscope{{ with $labels.instance }} at {{ . }}{{ end }}.
          description: Its other alerts are blind. If the sidecar itself is down, so are its proxy and its gates.
          dashboard_url: http://localhost:3000/d/hookscope-health?from=now-1h&to=now{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.instance }}&var-instance={{ urlquery . }}{{ end }}
          runbook_url: docs/runbooks.md#hookscopedown
