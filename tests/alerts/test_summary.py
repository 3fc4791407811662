from zoneinfo import ZoneInfo

import numpy as np
import pytest

from monitor.alerts.episode import blank
from monitor.alerts.notes import LIMIT, SILENT, SPIKE, STUCK
from monitor.alerts.summary import Subject, summary

WEDNESDAY = np.datetime64("2026-07-01T15:00", "ns").astype(np.int64)
DROP = {"observed": 41.02, "lower": 210.3, "upper": 259.6, "peak_at": WEDNESDAY}


@pytest.mark.parametrize(
    ("fields", "subject", "expected"),
    [
        (
            DROP,
            Subject('http_requests_total{job="a_bytes"}', counter=True),
            "41 requests/s, where 210 to 260 is usual on a Wednesday at 15:00 UTC",
        ),
        (
            DROP,
            Subject(zone=ZoneInfo("Europe/Berlin")),
            "41, where 210 to 260 is usual on a Wednesday at 17:00 CEST",
        ),
        (DROP, Subject("free_bytes", calendar=False), "41 bytes, where 210 to 260 is usual"),
        (DROP | {"peak_at": 0}, Subject("errors", counter=True), "41 per second, where 210 to 260 is usual"),
        ({"observed": 0, "lower": 1 - 1e-14, "upper": 1 + 1e-14}, Subject("up"), "0, where 1 is usual"),
        (
            {"observed": 1e9 + 0.5, "lower": 1e9 - 0.1, "upper": 1e9 + 0.1},
            Subject(),
            "1,000,000,000.5, where 999,999,999.9 to 1,000,000,000.1 is usual",
        ),
        (
            {"observed": 5, "lower": 4, "upper": 6, "kind": STUCK, "blame": [2, 1, 0, 0, 0]},
            Subject("pump", channel_names=("flow", "motor_celsius")),
            "motor_celsius: 5 °C and stuck, where 4 to 6 is usual",
        ),
        ({"observed": 7.1004, "upper": 7.1, "kind": LIMIT}, Subject(), "7.1004, above the limit of 7.1"),
        (
            {"observed": 1e300, "peak": 4.2, "threshold": 1, "kind": SPIKE},
            Subject(),
            "Spike at 1e+300, scoring 4.2 against a threshold of 1",
        ),
        ({"peak": 4.2, "threshold": 1}, Subject(), "Anomaly, scoring 4.2 against a threshold of 1"),
        ({"kind": SILENT, "fired_at": WEDNESDAY}, Subject(), "Silent since 2026-07-01 15:00 UTC"),
    ],
)
def test_an_alert_says_what_it_saw_and_what_was_expected(fields, subject, expected):
    [episode] = blank(1)
    for name, value in fields.items():
        episode[name] = value
    assert summary(episode, subject) == expected
