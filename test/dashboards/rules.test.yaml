# Scenarios for `promtool test rules`. Each lists every alert that fires at a time, so all others must be quiet.
rule_files: [../../dashboards/rules.yaml]
evaluation_interval: 1m

tests:
  - name: healthy traffic, with aborts, blocks, claims, slow observers and rare errors, is quiet
    interval: 1m
    input_series:
      - &up
        series: 'up{job="hookscope", instance="a"}'
        values: 1x420
      - &present
        series: 'hookscope_in_flight{job="hookscope", instance="a", work="dispatch"}'
        values: 0x420
      - &old
        series: 'process_start_time_seconds{job="hookscope", instance="a"}'
        values: -86400x420
      - series: 'hookscope_runs_total{job="hookscope", instance="a", outcome="completed"}'
        values: 0+20x420
      - series: 'hookscope_runs_total{job="hookscope", instance="a", outcome="error"}'
        values: 0+0.1x420
      - series: 'hookscope_runs_total{job="hookscope", instance="a", outcome="blocked"}'
        values: 0+10x420
      - series: 'hookscope_runs_total{job="hookscope", instance="a", outcome="aborted"}'
        values: 0+10x420
      - series: 'hookscope_model_calls_total{job="hookscope", instance="a", gen_ai_provider_name="p", gen_ai_request_model="m", outcome="completed"}'
        values: 0+60x420
      - series: 'hookscope_model_calls_total{job="hookscope", instance="a", gen_ai_provider_name="p", gen_ai_request_model="m", outcome="error"}'
        values: 0+0.3x420
      - series: 'hookscope_model_calls_total{job="hookscope", instance="a", gen_ai_provider_name="p", gen_ai_request_model="m", outcome="aborted"}'
        values: 0+60x420
      - series: 'hookscope_handler_duration_seconds_count{job="hookscope", instance="a", plugin="memory", hook="before_prompt_build", outcome="modified"}'
        values: 0+100x420
      - series: 'hookscope_handler_duration_seconds_bucket{job="hookscope", instance="a", plugin="memory", hook="before_prompt_build", outcome="modified", le="1"}'
        values: 0+99x420
      - series: 'hookscope_handler_duration_seconds_count{job="hookscope", instance="a", plugin="memory", hook="before_prompt_build", outcome="error"}'
        values: 0+1x420
      - series: 'hookscope_handler_duration_seconds_bucket{job="hookscope", instance="a", plugin="memory", hook="before_prompt_build", outcome="error", le="1"}'
        values: 0+1x420
      - series: 'hookscope_handler_duration_seconds_count{job="hookscope", instance="a", plugin="guard", hook="before_tool_call", outcome="blocked"}'
        values: 0+10x420
      - series: 'hookscope_handler_duration_seconds_bucket{job="hookscope", instance="a", plugin="guard", hook="before_tool_call", outcome="blocked", le="1"}'
        values: 0+10x420
      - series: 'hookscope_handler_duration_seconds_count{job="hookscope", instance="a", plugin="audit", hook="agent_end", outcome="ok"}'
        values: 0+20x420
      - series: 'hookscope_handler_duration_seconds_bucket{job="hookscope", instance="a", plugin="audit", hook="agent_end", outcome="ok", le="1"}'
        values: 0x420
      - series: 'hookscope_handler_duration_seconds_count{job="hookscope", instance="a", plugin="bot", hook="before_agent_reply", outcome="claimed"}'
        values: 0+5x420
      - series: 'hookscope_handler_duration_seconds_bucket{job="hookscope", instance="a", plugin="bot", hook="before_agent_reply", outcome="claimed", le="1"}'
        values: 0x420
      - series: 'hookscope_dispatches_total{job="hookscope", instance="a", hook="before_tool_call", outcome="blocked"}'
        values: 0+10x420
      - series: 'hookscope_model_context_used_ratio_count{job="hookscope", instance="a", gen_ai_provider_name="p", gen_ai_request_model="m"}'
        values: 0+60x420
      - series: 'hookscope_model_context_used_ratio_bucket{job="hookscope", instance="a", gen_ai_provider_name="p", gen_ai_request_model="m", le="0.9"}'
        values: 0+59x420
      - series: 'hookscope_model_cost_usd_total{job="hookscope", instance="a", gen_ai_provider_name="p", gen_ai_request_model="m"}'
        values: 0+0.2x420
      - series: 'hookscope_dropped_total{job="hookscope", instance="a", kind="span", reason="export_failed"}'
        values: 0x420
      - series: 'hookscope_source_last_contact_timestamp_seconds{job="hookscope", instance="a", source="openclaw"}'
        values: 0+60x420
      - series: 'hookscope_source_last_contact_timestamp_seconds{job="hookscope", instance="a", source="events"}'
        values: 0x420
      - series: 'hookscope_source_handlers_visible{job="hookscope", instance="a", source="openclaw"}'
        values: 1x420
    promql_expr_test:
      - expr: &firing sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - { expr: *firing, eval_time: 30m, exp_samples: [] }
      - { expr: *firing, eval_time: 2h, exp_samples: [] }
      - { expr: *firing, eval_time: 7h, exp_samples: [] }

  - name: an idle gateway with old failures is quiet, even to a Prometheus that has just met it
    interval: 1m
    input_series:
      - *up
      - *present
      - *old
      - series: 'hookscope_runs_total{job="hookscope", instance="a", outcome="error"}'
        values: 50x59
      - series: 'hookscope_runs_total{job="hookscope", instance="a", outcome="completed"}'
        values: 1x59
      - series: 'hookscope_model_calls_total{job="hookscope", instance="a", gen_ai_provider_name="p", gen_ai_request_model="m", outcome="error"}'
        values: 50x59
      - series: 'hookscope_model_calls_total{job="hookscope", instance="a", gen_ai_provider_name="p", gen_ai_request_model="m", outcome="completed"}'
        values: 0x59
      - series: 'hookscope_handler_duration_seconds_count{job="hookscope", instance="a", plugin="guard", hook="before_tool_call", outcome="timeout"}'
        values: 7x59
      - series: 'hookscope_handler_duration_seconds_bucket{job="hookscope", instance="a", plugin="guard", hook="before_tool_call", outcome="timeout", le="1"}'
        values: 0x59
      - series: 'hookscope_dropped_total{job="hookscope", instance="a", kind="span", reason="export_failed"}'
        values: 900x59
      - series: 'hookscope_model_cost_usd_total{job="hookscope", instance="a", gen_ai_provider_name="p", gen_ai_request_model="m"}'
        values: 4000x59
    promql_expr_test:
      - { expr: *firing, eval_time: 3m, exp_samples: [] }
      - { expr: *firing, eval_time: 10m, exp_samples: [] }
      - { expr: *firing, eval_time: 20m, exp_samples: [] }
      - { expr: *firing, eval_time: 50m, exp_samples: [] }

  - name: old failures are not news after a gap in the scrapes
    interval: 1m
    input_series:
      - series: 'up{job="hookscope", instance="a"}'
        values: 1x19 0x9 1x29
      - series: 'hookscope_in_flight{job="hookscope", instance="a", work="dispatch"}'
        values: 0x19 stale _x9 0x29
      - series: 'process_start_time_seconds{job="hookscope", instance="a"}'
        values: -86400x19 stale _x9 -86400x29
      - series: 'hookscope_dropped_total{job="hookscope", instance="a", kind="span", reason="export_failed"}'
        values: 900x19 stale _x9 900x29
      - series: 'hookscope_handler_duration_seconds_count{job="hookscope", instance="a", plugin="guard", hook="before_tool_call", outcome="timeout"}'
        values: 7x19 stale _x9 7x29
      - series: 'hookscope_handler_duration_seconds_bucket{job="hookscope", instance="a", plugin="guard", hook="before_tool_call", outcome="timeout", le="1"}'
        values: 7x19 stale _x9 7x29
    promql_expr_test:
      - { expr: *firing, eval_time: 33m, exp_samples: [] }
      - { expr: *firing, eval_time: 38m, exp_samples: [] }
      - { expr: *firing, eval_time: 44m, exp_samples: [] }
      - { expr: *firing, eval_time: 50m, exp_samples: [] }

  - name: a first timeout fires, and links to its plugin
    interval: 1m
    input_series:
      - *up
      - *present
      - *old
      - series: 'hookscope_handler_duration_seconds_count{job="hookscope", instance="a", plugin="link & preview", hook="message_sending", outcome="ok"}'
        values: 0+100x59
      - series: 'hookscope_handler_duration_seconds_bucket{job="hookscope", instance="a", plugin="link & preview", hook="message_sending", outcome="ok", le="1"}'
        values: 0+100x59
      - series: 'hookscope_handler_duration_seconds_count{job="hookscope", instance="a", plugin="link & preview", hook="message_sending", outcome="timeout"}'
        values: _x30 1x29
      - series: 'hookscope_handler_duration_seconds_bucket{job="hookscope", instance="a", plugin="link & preview", hook="message_sending", outcome="timeout", le="1"}'
        values: _x30 0x29
    promql_expr_test:
      - { expr: *firing, eval_time: 29m, exp_samples: [] }
      - expr: *firing
        eval_time: 31m
        exp_samples:
          - labels: '{alertname="HookscopePluginTimingOut", severity="warning", job="hookscope", plugin="link & preview", hook="message_sending"}'
            value: 1
      - { expr: *firing, eval_time: 47m, exp_samples: [] }
    alert_rule_test:
      - alertname: HookscopePluginTimingOut
        eval_time: 31m
        exp_alerts:
          - exp_labels: { severity: warning, job: hookscope, plugin: link & preview, hook: message_sending }
            exp_annotations:
              summary: Plugin link & preview timed out in message_sending.
              description: "Timeouts in the last 15m: 1. Its result was not used."
              dashboard_url: http://localhost:3000/d/hookscope-plugins?from=now-1h&to=now&var-job=hookscope&var-plugin=link+%26+preview&var-hook=message_sending
              runbook_url: docs/runbooks.md#hookscopeplugintimingout

  - name: a first drop fires, though Prometheus met the sidecar only minutes ago
    interval: 1m
    input_series:
      - *up
      - *present
      - *old
      - series: 'hookscope_dropped_total{job="hookscope", instance="a", kind="span", reason="export_failed"}'
        values: _x3 1x40
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - labels: '{alertname="HookscopeTelemetryDropped", severity="warning", job="hookscope", instance="a", kind="span", reason="export_failed"}'
            value: 1
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - labels: '{alertname="HookscopeTelemetryDropped", severity="warning", job="hookscope", instance="a", kind="span", reason="export_failed"}'
            value: 1
      - { expr: *firing, eval_time: 19m, exp_samples: [] }

  - name: a drop before a new sidecar's first scrape fires
    interval: 1m
    input_series:
      - series: 'up{job="hookscope", instance="a"}'
        values: _x20 1x39
      - series: 'hookscope_in_flight{job="hookscope", instance="a", work="dispatch"}'
        values: _x20 0x39
      - series: 'process_start_time_seconds{job="hookscope", instance="a"}'
        values: _x20 1170x39
      - series: 'hookscope_dropped_total{job="hookscope", instance="a", kind="span", reason="export_failed"}'
        values: _x20 1x39
    promql_expr_test:
      - expr: *firing
        eval_time: 22m
        exp_samples:
          - labels: '{alertname="HookscopeTelemetryDropped", severity="warning", job="hookscope", instance="a", kind="span", reason="export_failed"}'
            value: 1
      - expr: *firing
        eval_time: 34m
        exp_samples:
          - labels: '{alertname="HookscopeTelemetryDropped", severity="warning", job="hookscope", instance="a", kind="span", reason="export_failed"}'
            value: 1
      - { expr: *firing, eval_time: 37m, exp_samples: [] }

  - name: a drop after a restart fires, though the count is lower than before
    interval: 1m
    input_series:
      - series: 'up{job="hookscope", instance="a"}'
        values: 1x59
      - series: 'hookscope_in_flight{job="hookscope", instance="a", work="dispatch"}'
        values: 0x59
      - series: 'process_start_time_seconds{job="hookscope", instance="a"}'
        values: -86400x29 1790x29
      - series: 'hookscope_dropped_total{job="hookscope", instance="a", kind="span", reason="export_failed"}'
        values: 900x29 stale _x2 1x26
    promql_expr_test:
      - { expr: *firing, eval_time: 32m, exp_samples: [] }
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - labels: '{alertname="HookscopeTelemetryDropped", severity="warning", job="hookscope", instance="a", kind="span", reason="export_failed"}'
            value: 1

  - name: a series that was removed while idle is no event, but its return is
    interval: 1m
    input_series:
      - *up
      - *present
      - *old
      - series: 'hookscope_handler_duration_seconds_count{job="hookscope", instance="a", plugin="memory", hook="before_prompt_build", outcome="timeout"}'
        values: 1x19 stale _x19 1x19
      - series: 'hookscope_handler_duration_seconds_bucket{job="hookscope", instance="a", plugin="memory", hook="before_prompt_build", outcome="timeout", le="1"}'
        values: 1x19 stale _x19 1x19
    promql_expr_test:
      - { expr: *firing, eval_time: 25m, exp_samples: [] }
      - { expr: *firing, eval_time: 39m, exp_samples: [] }
      - expr: *firing
        eval_time: 42m
        exp_samples:
          - labels: '{alertname="HookscopePluginTimingOut", severity="warning", job="hookscope", plugin="memory", hook="before_prompt_build"}'
            value: 1

  - name: rejected event lines are lost telemetry
    interval: 1m
    input_series:
      - *up
      - *present
      - *old
      - series: 'hookscope_event_lines_total{job="hookscope", instance="a", result="rejected"}'
        values: 0x19 4x39
    promql_expr_test:
      - expr: *firing
        eval_time: 22m
        exp_samples:
          - labels: '{alertname="HookscopeTelemetryDropped", severity="warning", job="hookscope", instance="a", kind="event", reason="rejected"}'
            value: 1

  - name: a gate's first failure fires once, with its plugin if that is known
    interval: 1m
    input_series:
      - *up
      - *present
      - *old
      - series: 'hookscope_handler_duration_seconds_count{job="hookscope", instance="a", plugin="guard", hook="before_tool_call", outcome="timeout"}'
        values: _x30 1x29
      - series: 'hookscope_handler_duration_seconds_bucket{job="hookscope", instance="a", plugin="guard", hook="before_tool_call", outcome="timeout", le="1"}'
        values: _x30 0x29
      - series: 'hookscope_dispatches_total{job="hookscope", instance="a", hook="before_tool_call", outcome="timeout"}'
        values: _x30 1x29
      - series: 'hookscope_dispatches_total{job="hookscope", instance="a", hook="before_agent_run", outcome="error"}'
        values: _x30 1x29
    promql_expr_test:
      - expr: *firing
        eval_time: 31m
        exp_samples:
          - labels: '{alertname="HookscopeGateFailingClosed", severity="critical", job="hookscope", hook="before_tool_call", plugin="guard"}'
            value: 1
          - labels: '{alertname="HookscopeGateFailingClosed", severity="critical", job="hookscope", hook="before_agent_run"}'
            value: 1
      - { expr: *firing, eval_time: 47m, exp_samples: [] }

  - name: slow and crashing plugins are named, whether Prometheus stores the bound as 1 or as 1.0
    interval: 1m
    input_series:
      - *up
      - *present
      - *old
      - series: 'hookscope_handler_duration_seconds_count{job="hookscope", instance="a", plugin="memory", hook="before_prompt_build", outcome="ok"}'
        values: 0+10x59
      - series: 'hookscope_handler_duration_seconds_bucket{job="hookscope", instance="a", plugin="memory", hook="before_prompt_build", outcome="ok", le="1"}'
        values: 0+8x59
      - series: 'hookscope_handler_duration_seconds_count{job="hookscope", instance="a", plugin="search", hook="before_prompt_build", outcome="ok"}'
        values: 0+10x59
      - series: 'hookscope_handler_duration_seconds_bucket{job="hookscope", instance="a", plugin="search", hook="before_prompt_build", outcome="ok", le="1.0"}'
        values: 0+8x59
      - series: 'hookscope_handler_duration_seconds_count{job="hookscope", instance="a", plugin="audit", hook="agent_end", outcome="ok"}'
        values: 0+8x59
      - series: 'hookscope_handler_duration_seconds_bucket{job="hookscope", instance="a", plugin="audit", hook="agent_end", outcome="ok", le="1"}'
        values: 0+8x59
      - series: 'hookscope_handler_duration_seconds_count{job="hookscope", instance="a", plugin="audit", hook="agent_end", outcome="error"}'
        values: 0+2x59
      - series: 'hookscope_handler_duration_seconds_bucket{job="hookscope", instance="a", plugin="audit", hook="agent_end", outcome="error", le="1"}'
        values: 0+2x59
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - labels: '{alertname="HookscopePluginSlow", severity="warning", job="hookscope", plugin="memory", hook="before_prompt_build"}'
            value: 1
          - labels: '{alertname="HookscopePluginSlow", severity="warning", job="hookscope", plugin="search", hook="before_prompt_build"}'
            value: 1
          - labels: '{alertname="HookscopePluginFailing", severity="warning", job="hookscope", plugin="audit", hook="agent_end"}'
            value: 1

  - name: on a quiet gateway, one slow call, one full context and one failed run wake nobody
    interval: 1m
    input_series:
      - *up
      - *present
      - *old
      - series: 'hookscope_handler_duration_seconds_count{job="hookscope", instance="a", plugin="memory", hook="before_prompt_build", outcome="ok"}'
        values: _x20 1x39
      - series: 'hookscope_handler_duration_seconds_bucket{job="hookscope", instance="a", plugin="memory", hook="before_prompt_build", outcome="ok", le="1"}'
        values: _x20 0x39
      - series: 'hookscope_model_context_used_ratio_count{job="hookscope", instance="a", gen_ai_provider_name="p", gen_ai_request_model="m"}'
        values: _x20 1x39
      - series: 'hookscope_model_context_used_ratio_bucket{job="hookscope", instance="a", gen_ai_provider_name="p", gen_ai_request_model="m", le="0.9"}'
        values: _x20 0x39
      - series: 'hookscope_runs_total{job="hookscope", instance="a", outcome="error"}'
        values: _x20 1x39
      - series: 'hookscope_model_calls_total{job="hookscope", instance="a", gen_ai_provider_name="p", gen_ai_request_model="m", outcome="error"}'
        values: _x20 1x39
      - series: 'hookscope_model_calls_total{job="hookscope", instance="a", gen_ai_provider_name="p", gen_ai_request_model="m", outcome="completed"}'
        values: _x20 0x39
    promql_expr_test:
      - { expr: *firing, eval_time: 23m, exp_samples: [] }
      - { expr: *firing, eval_time: 30m, exp_samples: [] }
      - { expr: *firing, eval_time: 45m, exp_samples: [] }

  - name: an outage pages for runs and for the model that is down, and the page ends soon after it
    interval: 1m
    input_series:
      - *up
      - *present
      - *old
      - series: 'hookscope_runs_total{job="hookscope", instance="a", outcome="completed"}'
        values: 0+10x60 600x19 610+10x60
      - series: 'hookscope_runs_total{job="hookscope", instance="a", outcome="error"}'
        values: _x61 10+10x19 200x60
      - series: 'hookscope_model_calls_total{job="hookscope", instance="a", gen_ai_provider_name="p", gen_ai_request_model="down", outcome="completed"}'
        values: 0+10x60 600x19 610+10x60
      - series: 'hookscope_model_calls_total{job="hookscope", instance="a", gen_ai_provider_name="p", gen_ai_request_model="down", outcome="error"}'
        values: 0x60 10+10x19 200x60
      - series: 'hookscope_model_calls_total{job="hookscope", instance="a", gen_ai_provider_name="p", gen_ai_request_model="fine", outcome="completed"}'
        values: 0+500x140
      - series: 'hookscope_model_calls_total{job="hookscope", instance="a", gen_ai_provider_name="p", gen_ai_request_model="fine", outcome="error"}'
        values: 0x140
    promql_expr_test:
      - { expr: *firing, eval_time: 62m, exp_samples: [] }
      - expr: *firing
        eval_time: 74m
        exp_samples:
          - labels: '{alertname="HookscopeRunErrorBudgetBurn", severity="critical", job="hookscope"}'
            value: 1
          - labels: '{alertname="HookscopeModelErrorBudgetBurn", severity="critical", job="hookscope", gen_ai_provider_name="p", gen_ai_request_model="down"}'
            value: 1
      - expr: *firing
        eval_time: 90m
        exp_samples:
          - labels: '{alertname="HookscopeRunErrorBudgetBurn", severity="warning", job="hookscope"}'
            value: 1
          - labels: '{alertname="HookscopeModelErrorBudgetBurn", severity="warning", job="hookscope", gen_ai_provider_name="p", gen_ai_request_model="down"}'
            value: 1
      - { expr: *firing, eval_time: 2h, exp_samples: [] }

  - name: a quiet gateway whose every run fails gets a warning
    interval: 1m
    input_series:
      - *up
      - *present
      - *old
      - series: 'hookscope_runs_total{job="hookscope", instance="a", outcome="error"}'
        values: _x10 1x9 2x9 3x9 4x9 5x9
    promql_expr_test:
      - { expr: *firing, eval_time: 25m, exp_samples: [] }
      - expr: *firing
        eval_time: 50m
        exp_samples:
          - labels: '{alertname="HookscopeRunErrorBudgetBurn", severity="warning", job="hookscope"}'
            value: 1

  - name: a model that keeps filling its context is named
    interval: 1m
    input_series:
      - *up
      - *present
      - *old
      - series: 'hookscope_model_context_used_ratio_count{job="hookscope", instance="a", gen_ai_provider_name="p", gen_ai_request_model="small"}'
        values: 0+10x59
      - series: 'hookscope_model_context_used_ratio_bucket{job="hookscope", instance="a", gen_ai_provider_name="p", gen_ai_request_model="small", le="0.9"}'
        values: 0+7x59
      - series: 'hookscope_model_context_used_ratio_count{job="hookscope", instance="a", gen_ai_provider_name="p", gen_ai_request_model="large"}'
        values: 0+10x59
      - series: 'hookscope_model_context_used_ratio_bucket{job="hookscope", instance="a", gen_ai_provider_name="p", gen_ai_request_model="large", le="0.9"}'
        values: 0+10x59
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - labels: '{alertname="HookscopeContextNearlyFull", severity="warning", job="hookscope", gen_ai_provider_name="p", gen_ai_request_model="small"}'
            value: 1

  - name: on its first day, a job's cost is held against a fixed sum
    interval: 1m
    input_series:
      - *up
      - *present
      - *old
      - series: 'hookscope_model_cost_usd_total{job="hookscope", instance="a", gen_ai_provider_name="p", gen_ai_request_model="large"}'
        values: 0+2x59
      - series: 'hookscope_model_cost_usd_total{job="hookscope", instance="a", gen_ai_provider_name="p", gen_ai_request_model="small"}'
        values: 0+0.1x59
    promql_expr_test:
      - { expr: *firing, eval_time: 20m, exp_samples: [] }
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - labels: '{alertname="HookscopeCostSpike", severity="warning", job="hookscope"}'
            value: 1
    alert_rule_test:
      - alertname: HookscopeCostSpike
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: warning, job: hookscope }
            exp_annotations:
              summary: Model calls in hookscope cost far more than usual.
              description: The last hour cost 84.00 USD, led by large with 80.00.
              dashboard_url: http://localhost:3000/d/hookscope-models?from=now-6h&to=now&var-job=hookscope
              runbook_url: docs/runbooks.md#hookscopecostspike

  - name: a working morning after an idle night is no cost spike, but three times its cost is
    interval: 5m
    input_series:
      - series: 'up{job="hookscope", instance="a"}'
        values: 1x360
      - series: 'hookscope_in_flight{job="hookscope", instance="a", work="dispatch"}'
        values: 0x360
      - series: 'process_start_time_seconds{job="hookscope", instance="a"}'
        values: -86400x360
      - series: 'hookscope_model_cost_usd_total{job="hookscope", instance="a", gen_ai_provider_name="p", gen_ai_request_model="large"}'
        values: 0+1x72 72x215 73+1x35 111+3x35
    promql_expr_test:
      - { expr: *firing, eval_time: 26h30m, exp_samples: [] }
      - expr: *firing
        eval_time: 28h15m
        exp_samples:
          - labels: '{alertname="HookscopeCostSpike", severity="warning", job="hookscope"}'
            value: 1

  - name: a gateway that stops its heartbeat fires, until it is back
    interval: 1m
    input_series:
      - *up
      - *present
      - *old
      - series: 'hookscope_source_last_contact_timestamp_seconds{job="hookscope", instance="a", source="openclaw"}'
        values: 0+60x10 600x19 1860+60x28
    promql_expr_test:
      - { expr: *firing, eval_time: 12m, exp_samples: [] }
      - expr: *firing
        eval_time: 17m
        exp_samples:
          - labels: '{alertname="HookscopeGatewaySilent", severity="critical", job="hookscope", instance="a"}'
            value: 1
      - { expr: *firing, eval_time: 32m, exp_samples: [] }

  - name: a silent gateway still fires after its sidecar has restarted and forgotten it
    interval: 1m
    input_series:
      - series: 'up{job="hookscope", instance="a"}'
        values: 1x59
      - series: 'hookscope_in_flight{job="hookscope", instance="a", work="dispatch"}'
        values: 0x59
      - series: 'process_start_time_seconds{job="hookscope", instance="a"}'
        values: -86400x19 1190x39
      - series: 'hookscope_source_last_contact_timestamp_seconds{job="hookscope", instance="a", source="openclaw"}'
        values: 0+60x10 600x8 stale
    promql_expr_test:
      - expr: *firing
        eval_time: 17m
        exp_samples:
          - labels: '{alertname="HookscopeGatewaySilent", severity="critical", job="hookscope", instance="a"}'
            value: 1
      - expr: *firing
        eval_time: 50m
        exp_samples:
          - labels: '{alertname="HookscopeGatewaySilent", severity="critical", job="hookscope", instance="a"}'
            value: 1

  - name: a pod that is gone is not missed, but a successor that never hears its gateway fires
    interval: 1m
    input_series:
      - series: 'up{job="hookscope", instance="a"}'
        values: 1x9 stale
      - series: 'hookscope_in_flight{job="hookscope", instance="a", work="dispatch"}'
        values: 0x9 stale
      - series: 'process_start_time_seconds{job="hookscope", instance="a"}'
        values: -86400x9 stale
      - series: 'hookscope_source_last_contact_timestamp_seconds{job="hookscope", instance="a", source="openclaw"}'
        values: 0+60x9 stale
      - series: 'up{job="hookscope", instance="b"}'
        values: _x10 1x49
      - series: 'hookscope_in_flight{job="hookscope", instance="b", work="dispatch"}'
        values: _x10 0x49
      - series: 'process_start_time_seconds{job="hookscope", instance="b"}'
        values: _x10 590x49
      - series: 'up{job="hookscope", instance="c"}'
        values: _x10 1x49
      - series: 'hookscope_in_flight{job="hookscope", instance="c", work="dispatch"}'
        values: _x10 0x49
      - series: 'process_start_time_seconds{job="hookscope", instance="c"}'
        values: _x10 590x49
      - series: 'hookscope_source_last_contact_timestamp_seconds{job="hookscope", instance="c", source="openclaw"}'
        values: _x11 660+60x48
    promql_expr_test:
      - { expr: *firing, eval_time: 12m, exp_samples: [] }
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - labels: '{alertname="HookscopeGatewaySilent", severity="critical", job="hookscope", instance="b"}'
            value: 1

  - name: a gateway that hides its handlers is pointed out
    interval: 1m
    input_series:
      - *up
      - *present
      - *old
      - series: 'hookscope_source_handlers_visible{job="hookscope", instance="a", source="openclaw"}'
        values: 0x59
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - labels: '{alertname="HookscopeHandlersInvisible", severity="info", job="hookscope", instance="a"}'
            value: 1

  - name: a sidecar that never answered is down, and so is an embedding gateway, but no other program
    interval: 1m
    input_series:
      - series: 'up{job="hookscope", instance="a"}'
        values: 0x59
      - series: 'up{job="gateway", instance="e"}'
        values: 1x9 0x49
      - series: 'hookscope_in_flight{job="gateway", instance="e", work="dispatch"}'
        values: 0x9 stale
      - series: 'up{job="database", instance="d"}'
        values: 0x59
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - labels: '{alertname="HookscopeDown", severity="critical", job="hookscope", instance="a"}'
            value: 1
          - labels: '{alertname="HookscopeDown", severity="critical", job="gateway", instance="e"}'
            value: 1

  - name: rules with no Hookscope to watch say so
    interval: 1m
    input_series:
      - series: 'up{job="database", instance="d"}'
        values: 1x59
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - labels: '{alertname="HookscopeDown", severity="critical"}'
            value: 1
