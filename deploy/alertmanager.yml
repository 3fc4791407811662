route:
  # Alerts below `critical` stay visible in Alertmanager and notify no one.
  receiver: nobody
  # One notification for an incident. Its streams turn critical within a scrape or two of each other.
  group_by: [incident]
  group_wait: 20s
  # How often a notification is updated. A new incident does not wait for this.
  group_interval: 5m
  repeat_interval: 12h
  routes:
    - matchers: [severity="critical"]
      receiver: pager
      routes:
        # Trouble with the service itself is of no incident.
        - matchers: [alertname=~"Sigmawatch.*"]
          group_by: [instance]

receivers:
  - name: nobody
  - name: pager
    webhook_configs:
      - url: http://127.0.0.1:5001/ # put your pager here
        max_alerts: 100
