"""The alert sink of a partition: an alert is announced as it opens, grows more severe, and closes."""

from collections.abc import Callable

import msgspec

from monitor.alerts.notes import SILENT
from monitor.engine.definition import Definition
from monitor.engine.events import Alerts
from monitor.storage.folder import describe_alerts


class Announcer:
    """`send` takes a message's key and value."""

    def __init__(self, send: Callable[[bytes, bytes], None]) -> None:
        self._send = send
        self._open: dict[tuple[int, int, bool], int] = {}  # the severity that each was announced with

    def __call__(self, alerts: Alerts, definition_of: Callable[[int], Definition]) -> None:
        for alert in describe_alerts(self.news_among(alerts), definition_of):
            del alert["start_time"]  # it would take a read of the score log
            self._send(alert["stream"].encode(), msgspec.json.encode(alert))

    def news_among(self, alerts: Alerts) -> Alerts:
        """An open alert changes with nearly every sample, so most are not worth describing."""
        streams, episodes, _ = alerts
        silent, levels = episodes["kind"] == SILENT, episodes["severity"].tolist()
        ids = zip(streams.tolist(), episodes["fired"].tolist(), silent.tolist(), strict=True)
        news = []
        for row, (id_, level, is_open) in enumerate(zip(ids, levels, episodes["open"].tolist(), strict=True)):
            if self._open.pop(id_, None) != level or not is_open:
                news.append(row)
            if is_open:
                self._open[id_] = level
        return Alerts(streams[news], episodes[news])
