"""Which changes of an alert are announced: it opens, grows more severe, or closes."""

from monitor.alerts.notes import SILENT
from monitor.alerts.severity import severity
from monitor.engine.events import Alerts


class News:
    def __init__(self) -> None:
        self._open: dict[tuple[int, int, bool], int] = {}  # the severity that each was announced with

    def among(self, alerts: Alerts) -> Alerts:
        """An open alert changes with nearly every sample, so most are not worth describing."""
        streams, episodes = alerts
        silent, levels = episodes["kind"] == SILENT, severity(episodes).tolist()
        ids = zip(streams.tolist(), episodes["fired"].tolist(), silent.tolist(), strict=True)
        news = []
        for row, (id_, level, is_open) in enumerate(zip(ids, levels, episodes["open"].tolist(), strict=True)):
            if self._open.pop(id_, None) != level or not is_open:
                news.append(row)
            if is_open:
                self._open[id_] = level
        return Alerts(streams[news], episodes[news])
