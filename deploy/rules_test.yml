# promtool test rules deploy/rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: An alert that closed before it was scraped fires for five minutes, and one in old history never
    interval: 1m
    input_series:
      - series: 'monitor_alert_last_timestamp_seconds{instance="watch:8750", stream="load{host=\"a b\"}", source_instance="a b", severity="critical", kind="level shift", incident="ab12"}'
        values: _x60 3590x10
      - series: 'monitor_incident_info{instance="watch:8750", incident="ab12", summary="load: 9, where 1 to 2 is usual"}'
        values: _x60 1x10
      - series: 'monitor_alert_last_timestamp_seconds{instance="watch:8750", stream="old", severity="critical", kind="spike"}'
        values: _x60 100x10
    alert_rule_test:
      - { alertname: StreamAnomaly, eval_time: 59m }
      - alertname: StreamAnomaly
        eval_time: 60m
        exp_alerts: &shift
          - exp_labels:
              instance: watch:8750
              stream: load{host="a b"}
              source_instance: a b
              severity: critical
              kind: level shift
              incident: ab12
            exp_annotations:
              summary: 'load{host="a b"}: level shift'
              description: "load: 9, where 1 to 2 is usual"
              link: http://watch:8750/?incident=ab12
      - { alertname: StreamAnomaly, eval_time: 64m, exp_alerts: *shift }
      - { alertname: StreamAnomaly, eval_time: 65m }

  - name: An open alert fires between hourly samples, but not for an earlier alert or once the stream is silent
    interval: 1m
    input_series:
      - { series: 'monitor_alert_last_timestamp_seconds{instance="w", stream="a", severity="warning", kind="drift"}', values: 60x130 }
      - { series: 'monitor_alert_last_timestamp_seconds{instance="w", stream="a", severity="critical", kind="stuck"}', values: 1x130 }
      - { series: 'monitor_alert_active{instance="w", stream="a"}', values: 1x130 }
      - { series: 'monitor_alert_last_timestamp_seconds{instance="w", stream="b", severity="critical", kind="drift"}', values: 60x130 }
      - { series: 'monitor_alert_active{instance="w", stream="b"}', values: 1x130 }
      - { series: 'monitor_stream_silent{instance="w", stream="b", severity="warning"}', values: 1x130 }
    alert_rule_test:
      - alertname: StreamAnomaly
        eval_time: 59m
        exp_alerts:
          - exp_labels: { instance: w, stream: a, severity: warning, kind: drift }
            exp_annotations: { summary: "a: drift", description: "", link: "http://w/?stream=a&at=3540" }
      - { alertname: StreamAnomaly, eval_time: 125m }

  - name: A silent stream fires at once, with its alert's severity and its own labels
    interval: 1m
    input_series:
      - series: 'monitor_stream_silent{dashboard="https://w.example", stream="a&", service="db", severity="critical"}'
        values: _ 1x3 stale
      - series: 'monitor_stream_silent{instance="watch:8750", stream="pump", severity="warning", incident="ab12"}'
        values: _ 1x3 stale
    alert_rule_test:
      - { alertname: StreamSilent, eval_time: 0m }
      - alertname: StreamSilent
        eval_time: 1m
        exp_alerts:
          - exp_labels: { dashboard: "https://w.example", stream: a&, service: db, severity: critical }
            exp_annotations: { summary: "a&: silent", description: "", link: "https://w.example/?stream=a%26&at=60" }
          - exp_labels: { instance: "watch:8750", stream: pump, severity: warning, incident: ab12 }
            exp_annotations: { summary: "pump: silent", description: "", link: "http://watch:8750/?incident=ab12" }
      - { alertname: StreamSilent, eval_time: 5m }

  - name: Streams that stay failed warn, and so does damage, even if it was found at the start
    interval: 1m
    input_series:
      - { series: 'monitor_streams{instance="w", state="failed"}', values: 1 1 0 3x70 }
      - { series: 'monitor_streams{instance="w", state="scoring"}', values: 9x70 }
      - { series: 'monitor_log_files_damaged{instance="w"}', values: 0 2x70 }
      - { series: 'monitor_snapshots_damaged_total{instance="w"}', values: 1x70 }
      - { series: 'monitor_snapshots_damaged_total{instance="sound"}', values: 0x70 }
    alert_rule_test:
      - { alertname: SigmawatchStreamsFailed, eval_time: 6m }
      - alertname: SigmawatchStreamsFailed
        eval_time: 8m
        exp_alerts:
          - exp_labels: { instance: w, state: failed, severity: warning }
            exp_annotations: { summary: "Streams of w whose detector has failed: 3. The dashboard says why" }
      - { alertname: SigmawatchLogDamaged, eval_time: 0m }
      - alertname: SigmawatchLogDamaged
        eval_time: 1m
        exp_alerts:
          - exp_labels: { instance: w, severity: warning }
            exp_annotations: { summary: "Damaged files in the score log of w: 2. Its log names them" }
      - alertname: SigmawatchSnapshotsDamaged
        eval_time: 1m
        exp_alerts:
          - exp_labels: { instance: w, severity: warning }
            exp_annotations: { summary: "w found damaged snapshots and rebuilt them: check its disk" }
      - { alertname: SigmawatchSnapshotsDamaged, eval_time: 65m }

  - name: A lasting backlog warns, and a burst does not
    interval: 1m
    input_series:
      - { series: 'monitor_backlog_values{instance="w"}', values: 900x3 0 800x10 }
      - { series: 'monitor_backlog_limit_values{instance="w"}', values: 1000x15 }
    alert_rule_test:
      - { alertname: SigmawatchBacklog, eval_time: 6m }
      - alertname: SigmawatchBacklog
        eval_time: 11m
        exp_alerts:
          - exp_labels: { instance: w, severity: warning }
            exp_annotations: { summary: The backlog of w is at 80% of its limit }

  - name: Refused streams and samples warn, and repeats do not
    interval: 1m
    input_series:
      - { series: 'monitor_samples_skipped_total{instance="w", reason="limit"}', values: 0x4 5x25 }
      - { series: 'monitor_samples_skipped_total{instance="w", reason="future"}', values: 0+1x30 }
      - { series: 'monitor_samples_skipped_total{instance="w", reason="repeat"}', values: 0+9x30 }
    alert_rule_test:
      - { alertname: SigmawatchRefusingStreams, eval_time: 4m }
      - alertname: SigmawatchRefusingStreams
        eval_time: 6m
        exp_alerts:
          - exp_labels: { instance: w, reason: limit, severity: warning }
            exp_annotations:
              summary: "w refuses new streams: raise max_streams or max_memory, or ignore some"
      - { alertname: SigmawatchRefusingStreams, eval_time: 20m }
      - alertname: SigmawatchRefusingSamples
        eval_time: 20m
        exp_alerts:
          - exp_labels: { instance: w, reason: future, severity: warning }
            exp_annotations: { summary: w keeps refusing samples (future); the sender's log says which }

  - name: A filling disk warns, and pages near its reserve
    interval: 1m
    input_series:
      - { series: 'monitor_disk_free_bytes{instance="w"}', values: 102400-1024x99 }
      - { series: 'monitor_disk_reserve_bytes{instance="w"}', values: 4096x99 }
      - { series: 'monitor_disk_free_bytes{instance="roomy"}', values: 102400-1x99 }
      - { series: 'monitor_disk_reserve_bytes{instance="roomy"}', values: 4096x99 }
    alert_rule_test:
      - alertname: SigmawatchDiskFilling
        eval_time: 40m
        exp_alerts:
          - exp_labels: { instance: w, severity: warning }
            exp_annotations:
              summary: "The disk of w will be full within a day: set `retention`, or add space"
      - { alertname: SigmawatchDiskFull, eval_time: 40m }
      - alertname: SigmawatchDiskFull
        eval_time: 95m
        exp_alerts:
          - exp_labels: { instance: w, severity: critical }
            exp_annotations: { summary: "w has 5kiB of disk left, and stops taking samples at its reserve" }

  - name: A service that is down or turns samples away pages, and a refused reload or a failing query warns
    interval: 1m
    input_series:
      - { series: 'up{job="sigmawatch", instance="down"}', values: 0x10 }
      - { series: 'up{job="node", instance="other"}', values: 0x10 }
      - { series: 'monitor_ready{instance="full"}', values: 0x10 }
      - { series: 'monitor_ready{instance="busy"}', values: 1 1 0 1 1 1 0 1 1 1 0 }
      - { series: 'monitor_config_reload_successful{instance="w"}', values: 0x10 }
      - { series: 'monitor_query_failing{instance="w", query="errors"}', values: 1x10 }
    alert_rule_test:
      - alertname: SigmawatchQueryFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: { instance: w, query: errors, severity: warning }
            exp_annotations: { summary: The query errors of w fails; its log says why }
      - alertname: SigmawatchDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: { job: sigmawatch, instance: down, severity: critical }
            exp_annotations: { summary: "down cannot be scraped, so its alerts reach no one" }
      - alertname: SigmawatchUnavailable
        eval_time: 10m
        exp_alerts:
          - exp_labels: { instance: full, severity: critical }
            exp_annotations: { summary: full is turning samples away; its /readyz says why }
      - alertname: SigmawatchConfigRefused
        eval_time: 10m
        exp_alerts:
          - exp_labels: { instance: w, severity: warning }
            exp_annotations: { summary: w refused its new configuration and keeps the old; its log says why }
