"""`[[machines]]` in the real service."""

import numpy as np
import requests
from numpy.testing import assert_array_equal

from monitor.client.http import Client
from tests.serving import Served, wait_until

START = 1_700_000_040  # a whole minute
PUMP = 'pump{asset="P101"}'
CONFIG = """
detector = "spc"
train = 100

[[machines]]
name = "pump"
match = "pump_*"
by = ["asset"]
interval = "1m"
"""


def write(service, field, minutes, values):
    jitter = np.random.default_rng(len(field)).integers(0, 9, len(minutes))
    times = START + 60 * minutes + jitter
    lines = (f"pump,asset=P101,host=a {field}={value} {at}" for at, value in zip(times, values, strict=True))
    requests.post(f"{service.url}/write?precision=s", "\n".join(lines), timeout=60).raise_for_status()


def scored(client, rows):
    wait_until(lambda: PUMP in client.streams() and client.describe(PUMP)["scored"] >= rows)
    return client.describe(PUMP)


def test_sensors_that_arrive_apart_alert_as_one_machine_across_a_restart(tmp_path):
    minutes, values = np.arange(400), np.random.default_rng(0).normal(50, 1, (400, 2))
    values[300:310, 1] -= 40
    with Served(tmp_path, config=CONFIG) as service, Client(service.url) as client:
        write(service, "speed", minutes[:250], values[:250, 0])
        write(service, "flow", minutes[:200], values[:200, 1])
        assert scored(client, 200)["channel_names"] == ["pump_speed", "pump_flow"]
    with Served(tmp_path, config=CONFIG) as service, Client(service.url) as client:
        write(service, "flow", minutes[200:], values[200:, 1])
        write(service, "speed", minutes[250:], values[250:, 0])
        scored(client, 400)
        assert_array_equal(client.rows(PUMP)["value"].to_pylist(), values)
        alerts = client.alerts()
        assert {alert["stream"] for alert in alerts} == {PUMP}
        assert [alert["blame"][0]["name"] for alert in alerts if alert["fired"] == 300] == ["pump_flow"]

        write(service, "current", minutes[:1], [7])  # too late to become a channel
        assert client.describe('pump_current{asset="P101",host="a"}')["threshold"] == 1
