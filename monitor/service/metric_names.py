"""Every metric that the service exposes under `monitor_`, with its help text. A counter ends in `_total`."""

PER_STREAM = {
    "monitor_anomaly_score": "The stream's latest score",
    "monitor_threshold": "The score at which the stream alerts",
    "monitor_value": "The latest scored value of the stream or channel; a counter's is its rate",
    "monitor_expected": "The value that the detector expected",
    "monitor_expected_lower": "The lower edge of the expected band",
    "monitor_expected_upper": "The upper edge of the expected band",
    "monitor_alert_active": "1 while the stream has an open alert",
    "monitor_alerts_total": "Alerts that the stream has fired",
    "monitor_alert_last_timestamp_seconds": "The time of the last sample in the stream's latest alert",
    "monitor_stream_silent": "1 for a stream that has stopped sending",
    "monitor_incident_info": "1 for each critical incident that is open or lately was, with its summary",
}
SERVICE = {
    "monitor_samples_total": "Samples acknowledged, apart from late ones",
    "monitor_samples_scored_total": "Samples processed, warm-up included",
    "monitor_samples_late_total": "Samples that came after newer ones, and are kept without a score",
    "monitor_samples_skipped_total": "Samples that were not stored",
    "monitor_requests_unavailable_total": "Requests answered with 503",
    "monitor_snapshots_damaged_total": "Snapshots found damaged, and rebuilt",
    "monitor_log_files_damaged": "Files of the score log that are missing or cannot be read",
    "monitor_notifications_sent_total": "Notifications that a receiver of [[notify]] has taken",
    "monitor_notifications_failed_total": "Attempts to notify that failed",
    "monitor_ready": "1 while samples are being taken",
    "monitor_backlog_values": "Values taken in but not yet scored",
    "monitor_backlog_limit_values": "The backlog at which requests get 503",
    "monitor_disk_free_bytes": "Free space at the data folder",
    "monitor_disk_reserve_bytes": "The free space at which requests get 503",
    "monitor_memory_reserved_bytes": "Memory that streams take",
    "monitor_memory_limit_bytes": "The most that streams may take",
    "monitor_streams": "Streams by state",
    "monitor_streams_limit": "The most streams, not counting expired ones",
    "monitor_query_failing": "1 while the query fails",
    "monitor_config_reload_successful": "0 if the last reload was refused",
}
CLUSTER = {
    "monitor_partitions": "Partitions that this node serves",
    "monitor_cluster_partitions": "Partitions of the whole cluster",
    "monitor_requests_forwarded_total": "Requests sent on to other nodes",
    "monitor_messages_rejected_total": "Producers' messages that were set aside",
    "monitor_messages_lost_total": "Messages that Kafka dropped before a checkpoint covered them",
    "monitor_consumer_lag": "Messages of the journal that are yet to be read",
}
OWN_METRICS = PER_STREAM | SERVICE | CLUSTER
