"""Incidents as the API gives them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from monitor.alerts.episode import AT_PEAK, SEVERITIES
from monitor.alerts.notes import KINDS, SILENT
from monitor.alerts.summary import Subject, summary
from monitor.detectors.times import SECOND
from monitor.engine.names import labels_of, series_name
from monitor.incidents.cause import likelihood
from monitor.incidents.changes import ALERT, Source, ends
from monitor.jit.arrays import Flags, Ints, Records

_OPEN = np.iinfo(np.int64).max  # as an end
_MIX = np.uint64(0x9E3779B97F4A7C15)  # odd, so different times give different ids


class Streams(NamedTuple):
    sources: list[Source]
    hashes: NDArray[np.uint64]  # of their names


class IncidentFilter(NamedTuple):
    """Conditions that an incident must all meet."""

    severities: Sequence[int] = ()  # one of these, if any are given
    since: int | None = None  # Unix nanoseconds: it was open at some moment from `since` to `until`
    until: int | None = None
    search: str = ""  # words that the name of one of its streams holds, in any letter case
    active: bool | None = None  # if true, it is open


def alert_id(name: str, episode: np.void) -> str:
    return f"{name}#{episode['fired']}{'-silent' * bool(episode['kind'] == SILENT)}"


def _shared_labels(names: list[str]) -> dict[str, str]:
    def in_all(key: str, value: str) -> bool:
        pair = series_name("", [(key, value)])[1:-1]
        first, later = f"{{{pair}", f",{pair}"
        return all(later in name or first in name for name in names)

    return {
        key: value for key, value in labels_of(names[0]).items() if key != "__name__" and in_all(key, value)
    }


class Incidents:
    """All incidents at one moment: open ones by severity, then the newest first."""

    def __init__(self, streams: Streams, alerts: Records, groups: Ints, muted: Flags) -> None:
        """Each alert's `stream` is a position in `streams`. Alerts of one group are an incident."""
        self._sources = streams.sources
        order = np.lexsort((alerts["fired_at"], groups))
        self._alerts = alerts = alerts.take(order)
        self._muted, begins = muted[order], np.diff(groups[order], prepend=-1) != 0
        self._groups, firsts = np.cumsum(begins) - 1, np.flatnonzero(begins)
        self._bounds = np.append(firsts, len(alerts))
        self._likelihood = likelihood(alerts, self._groups)
        self._ids = streams.hashes[alerts["stream"]] + _MIX * alerts["fired_at"].astype(np.uint64)
        self._starts, self._lasts = alerts["fired_at"][firsts], alerts["fired_at"][self._bounds[1:] - 1]
        self._ends = np.maximum.reduceat(ends(alerts, _OPEN), firsts)
        self._severities = np.maximum.reduceat(alerts["severity"], firsts)
        self._unmuted = np.maximum.reduceat(np.where(self._muted, -1, alerts["severity"]), firsts)
        urgency = (self._ends == _OPEN) * (1 + self._severities)
        self._order = np.lexsort((self._ids[firsts], -self._starts, -urgency))

    @classmethod
    def none(cls) -> Self:
        nothing = np.empty(0, np.int64)
        return cls(Streams([], nothing.view(np.uint64)), np.empty(0, ALERT), nothing, nothing > 0)

    def __repr__(self) -> str:
        return f"Incidents({len(self._order)} of {len(self._alerts)} alerts)"

    @cached_property
    def _folded(self) -> list[str]:
        return [source.name.casefold() for source in self._sources]

    def _meeting(self, wanted: IncidentFilter) -> Ints:
        met = self._ends == _OPEN if wanted.active else np.ones(len(self._order), np.bool_)
        if wanted.severities:
            met &= np.isin(self._severities, wanted.severities)
        if wanted.since is not None:
            met &= self._ends >= wanted.since
        if wanted.until is not None:
            met &= self._starts <= wanted.until
        if words := wanted.search.casefold().split():
            named = np.all([[word in name for name in self._folded] for word in words], axis=0)
            met &= np.logical_or.reduceat(named[self._alerts["stream"]], self._bounds[:-1])
        return self._order[met[self._order]]

    def page(
        self, wanted: IncidentFilter, start: int = 0, limit: int = 1000
    ) -> tuple[list[dict[str, Any]], int]:
        """Some of the incidents that meet the conditions, and how many do."""
        found = self._meeting(wanted)
        return list(map(self._describe, found[start : start + limit].tolist())), len(found)

    def changed_since(self, since: int) -> list[dict[str, Any]]:
        """Those that are open, or ended at that Unix nanosecond or later."""
        return self.page(IncidentFilter(since=since), 0, len(self._order))[0]

    def find(self, id_: str) -> dict[str, Any] | None:
        """The incident that has this id or took over from one that had, with each stream's chief alert."""
        try:
            incident = int(self._groups[np.flatnonzero(self._ids == np.uint64(int(id_, 16)))[0]])
        except (ValueError, OverflowError, IndexError):
            return None
        return self._describe(incident) | {"alerts": list(map(self._describe_alert, self._ranked(incident)))}

    def totals(self) -> dict[str, int]:
        """How many are open, by severity."""
        counts = np.bincount(self._severities[self._ends == _OPEN], minlength=len(SEVERITIES))
        return dict(zip(SEVERITIES, counts.tolist(), strict=True))

    def timeline(self, since: int, until: int, bins: int) -> dict[str, list[int]]:
        """By severity, how many began in each of so many equal stretches of time."""
        return {
            name: np.histogram(self._starts[self._severities == level], bins, (since, until))[0].tolist()
            for level, name in enumerate(SEVERITIES)
        }

    def _ranked(self, incident: int) -> Ints:
        """For each of its streams, the alert that is likeliest to show the cause; the likeliest first."""
        first, stop = self._bounds[incident : incident + 2]
        order = first + (-self._likelihood[first:stop]).argsort(kind="stable")
        return order[np.sort(np.unique(self._alerts["stream"][order], return_index=True)[1])]

    def _sentence(self, position: int) -> str:
        alert = self._alerts[position]
        return summary(alert, Subject(*self._sources[alert["stream"]]))

    def _describe(self, incident: int) -> dict[str, Any]:
        ranked, end, unmuted = self._ranked(incident), int(self._ends[incident]), self._unmuted[incident]
        names = [self._sources[stream].name for stream in self._alerts["stream"][ranked].tolist()]
        others = f"; {len(names) - 1:,} more stream{'s' * (len(names) > 2)} affected" * (len(names) > 1)
        return {
            "id": f"{self._ids[self._bounds[incident]]:016x}",
            "severity": SEVERITIES[self._severities[incident]],
            "start_time": int(self._starts[incident]) / SECOND,
            "last_time": int(self._lasts[incident]) / SECOND,
            "end_time": None if end == _OPEN else end / SECOND,
            "summary": f"{names[0]}: {self._sentence(ranked[0])}{others}",
            "streams": names,
            "labels": _shared_labels(names),
            "muted": bool(unmuted < 0),
            "notify_severity": None if unmuted < 0 else SEVERITIES[unmuted],
        }

    def _describe_alert(self, position: int) -> dict[str, Any]:
        alert = self._alerts[position]
        name, is_open = self._sources[alert["stream"]].name, alert["open"]
        return {
            "id": alert_id(name, alert),
            "stream": name,
            "kind": KINDS[alert["kind"]],
            "severity": SEVERITIES[alert["severity"]],
            "start": int(alert["start"]),
            "fired": int(alert["fired"]),
            "end": None if is_open else int(alert["end"]),
            "away": bool(alert["away"]),
            "fired_time": int(alert["fired_at"]) / SECOND,
            "end_time": None if is_open else int(alert["end_at"]) / SECOND,
            **{key: float(alert[key]) if np.isfinite(alert[key]) else None for key in AT_PEAK},
            "summary": self._sentence(position),
            "muted": bool(self._muted[position]),
        }
