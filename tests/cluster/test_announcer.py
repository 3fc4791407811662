import numpy as np

from monitor.alerts.episode import CRITICAL, EPISODE
from monitor.alerts.notes import SILENT
from monitor.cluster.announcer import Announcer
from monitor.engine.events import Alerts


def test_an_alert_is_news_as_it_opens_grows_more_severe_and_closes():
    announcer = Announcer(None)

    def told(stream=0, **fields):
        episodes = np.zeros(1, EPISODE)
        for key, value in ({"fired": 7, "peak": 1, "threshold": 1, "open": True} | fields).items():
            episodes[key] = value
        return announcer.news_among(Alerts(np.array([stream], np.int32), episodes)).streams.tolist() == [
            stream
        ]

    assert told()
    assert not told(above=2)
    assert told(stream=1)
    assert told(kind=SILENT)
    assert not told(above=3)
    assert told(severity=CRITICAL)
    assert not told(severity=CRITICAL, above=4)
    assert told(severity=CRITICAL, above=4, open=False)
