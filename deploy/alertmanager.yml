route:
  # Alerts below `critical` stay visible in Alertmanager and notify no one.
  receiver: nobody
  # One notification for all that is wrong with one source.
  group_by: [source_instance]
  # Short, since the service has already waited to see that a fault holds.
  group_wait: 5s
  group_interval: 30s
  repeat_interval: 12h
  routes:
    - matchers: [severity="critical"]
      receiver: pager
      routes:
        # Trouble with the service itself has no source.
        - matchers: [alertname=~"Sigmawatch.*"]
          group_by: [instance]

receivers:
  - name: nobody
  - name: pager
    webhook_configs:
      - url: http://127.0.0.1:5001/ # put your pager here
        max_alerts: 100
