# Only `severity: critical` pages: see alertmanager.yml.
groups:
  - name: sigmawatch-streams
    rules:
      # By the time of the alert's newest sample: an alert that came and went between two scrapes still
      # fires, and one found in posted history does not. An open alert goes on firing between samples that are
      # up to two hours apart. `severity`, `kind`, `incident` and the stream's own labels come with the metric.
      - alert: StreamAnomaly
        expr: |
          monitor_alert_last_timestamp_seconds > time() - 300
          or (
            topk by (instance, stream) (1, monitor_alert_last_timestamp_seconds) > time() - 7200
            and on (instance, stream) monitor_alert_active == 1
            unless on (instance, stream) monitor_stream_silent
          )
        annotations:
          summary: "{{ $labels.stream }}: {{ $labels.kind }}"
          # The same for all of an incident's alerts, so they are the notification's common annotations.
          description: &description >-
            {{ with printf "monitor_incident_info{incident=%q}" $labels.incident | query }}
            {{- . | first | label "summary" }}{{ end }}
          link: &link >-
            {{ or $labels.dashboard (print "http://" $labels.instance) }}/?
            {{- with $labels.incident }}incident={{ . }}{{ else }}stream={{ urlquery $labels.stream }}&at=
            {{- query "time()" | first | value | printf "%.0f" }}{{ end }}

      # Critical where the whole source is silent, and a warning for some series of a live one.
      - alert: StreamSilent
        expr: monitor_stream_silent
        annotations:
          summary: "{{ $labels.stream }}: silent"
          description: *description
          link: *link

  - name: sigmawatch-service
    rules:
      - alert: SigmawatchDown
        expr: up{job="sigmawatch"} == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped, so its alerts reach no one"

      - alert: SigmawatchUnavailable
        expr: avg_over_time(monitor_ready[5m]) < 0.5
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} is turning samples away; its /readyz says why"

      - alert: SigmawatchBacklog
        expr: monitor_backlog_values / monitor_backlog_limit_values > 0.5
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The backlog of {{ $labels.instance }} is at {{ humanizePercentage $value }} of its limit"

      - alert: SigmawatchRefusingStreams
        expr: increase(monitor_samples_skipped_total{reason="limit"}[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} refuses new streams: raise max_streams or max_memory, or ignore some"

      - alert: SigmawatchRefusingSamples
        expr: increase(monitor_samples_skipped_total{reason=~"invalid|future|width|untimed"}[10m]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} keeps refusing samples ({{ $labels.reason }}); the sender's log says which"

      # A failed fit is tried again, so one that soon succeeds raises nothing.
      - alert: SigmawatchStreamsFailed
        expr: monitor_streams{state="failed"} > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Streams of {{ $labels.instance }} whose detector has failed: {{ $value }}. The dashboard says why"

      - alert: SigmawatchLogDamaged
        expr: monitor_log_files_damaged > 0
        labels:
          severity: warning
        annotations:
          summary: "Damaged files in the score log of {{ $labels.instance }}: {{ $value }}. Its log names them"

      # Not `increase`, which misses what a service finds before its first scrape.
      - alert: SigmawatchSnapshotsDamaged
        expr: monitor_snapshots_damaged_total > 0 unless monitor_snapshots_damaged_total == monitor_snapshots_damaged_total offset 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} found damaged snapshots and rebuilt them: check its disk"

      - alert: SigmawatchDiskFilling
        expr: predict_linear(monitor_disk_free_bytes[1h], 86400) < monitor_disk_reserve_bytes
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "The disk of {{ $labels.instance }} will be full within a day: set `retention`, or add space"

      - alert: SigmawatchDiskFull
        expr: monitor_disk_free_bytes < 2 * monitor_disk_reserve_bytes
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} has {{ humanize1024 $value }}B of disk left, and stops taking samples at its reserve"

      - alert: SigmawatchQueryFailing
        expr: monitor_query_failing == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The query {{ $labels.query }} of {{ $labels.instance }} fails; its log says why"

      - alert: SigmawatchConfigRefused
        expr: monitor_config_reload_successful == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} refused its new configuration and keeps the old; its log says why"
