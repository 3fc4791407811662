"""Tells people of incidents: through a webhook, Alertmanager or Apprise."""
