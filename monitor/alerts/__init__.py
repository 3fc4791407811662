"""From scores to alerts: the policy and severity. No I/O and no clock."""
