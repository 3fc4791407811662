import numpy as np
import pytest

from monitor.alerts.episode import CRITICAL, INFO, blank
from monitor.engine.events import Alerts
from monitor.incidents.mutes import MUTES, Mute
from monitor.storage.alerts import AlertFilter
from monitor.storage.codec import encode
from tests.storage.logs import samples


@pytest.fixture
def alerted(logged):
    """Stream `k` has an alert from index `10 k + 2` to `10 k + 8`, which fired halfway. The last is open."""
    episodes, starts = blank(3), 10 * np.arange(3) + 2
    episodes["start"], episodes["fired"], episodes["end"] = starts, starts + 3, starts + 6
    episodes["fired_at"], episodes["end_at"] = 10 * episodes["fired"], 10 * episodes["end"]
    episodes["severity"], episodes["open"] = [CRITICAL, INFO, INFO], [False, False, True]
    logged.commit(alerts=[Alerts(np.arange(3, dtype=np.int32), episodes)])
    for start in (0, 10, 20):
        logged.checkpoint(samples(range(3), start, start + 10))
    return logged


@pytest.mark.parametrize(
    ("conditions", "streams"),
    [
        ({}, [2, 1, 0]),
        ({"severities": [CRITICAL]}, [0]),
        ({"since": 180}, [2, 1]),
        ({"since": 9999}, [2]),
        ({"until": 150, "severities": [INFO]}, [1]),
        ({"words": ["S", "1"]}, [1]),
        ({"words": ["%"]}, []),
        ({"active": True}, [2]),
    ],
)
def test_filters_choose_alerts(alerted, conditions, streams):
    found, total = alerted.store.history(None, 0, 9, AlertFilter(**conditions))
    assert (found.streams.tolist(), total) == (streams, len(streams))


@pytest.mark.parametrize("filed", [False, True])
def test_each_of_a_streams_alerts_has_the_time_of_its_start(logged, filed):
    episodes = blank(3)
    episodes["start"], episodes["fired"] = [2, 11, 25], [5, 11, 29]
    episodes["fired_at"] = 10 * episodes["fired"]
    logged.commit(samples(range(3), 0, 30), alerts=[Alerts(np.ones(3, np.int32), episodes)])
    if filed:
        logged.checkpoint()
    assert [alert["start_time"] for alert in logged.folder.alerts("s1")] == [250e-9, 110e-9, 20e-9]


def test_an_alert_whose_rows_are_lost_lacks_only_the_time_of_its_start(alerted):
    alerted.files()[1].unlink()
    described = [alerted.folder.alerts(f"s{k}")[0] for k in range(3)]
    assert [alert["start_time"] for alert in described] == [20e-9, None, 220e-9]


def test_a_description_has_the_times_at_which_the_stream_is_muted(logged):
    assert logged.folder.describe("s1")["muted"] == []
    logged.checkpoint(memos={MUTES + "a": encode(Mute(match="*1", start_time=5, end_time=9)), "other": b""})
    assert [logged.folder.describe(name)["muted"] for name in ("s0", "s1")] == [[], [[5, 9]]]
