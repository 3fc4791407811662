"""What a receiver is told, and what it has yet to be told. No I/O."""

import math
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from monitor.alerts.episode import SEVERITIES
from monitor.incidents import IncidentFilter, Incidents

Event = Literal["opened", "escalated", "closed"]

# How long a change must hold before it is told. That gathers a fault's streams into one notification, and
# outlasts what a replay of the journal passes through.
SETTLE = 5.0  # seconds
SETTLE_GONE = 60.0  # for an incident that has lost alerts: deleted, or not yet replayed
MOST_STREAMS = 100  # names in a notification
MOST_INCIDENTS = 10_000  # open at a time


class Notification(Struct, frozen=True):
    """A webhook's body. `id` stays what it was at the opening, even if the incident has joined another."""

    event: Event
    id: str
    severity: str
    summary: str
    start_time: float
    last_time: float  # when its newest alert fired
    end_time: float | None
    streams: list[str]
    stream_count: int
    labels: dict[str, str]  # those that its streams shared at the opening
    url: str
    time: float  # when this was made


class Change(NamedTuple):
    event: Event
    id: str
    incident: dict[str, Any] | None
    settle: float  # seconds


def _level(severity: str | None) -> int:
    return SEVERITIES.index(severity) if severity else -1


def changes(told: list[Notification], incidents: Incidents, severity: str) -> Iterator[Change]:
    """How the incidents of that severity and above differ from the last notification of each.

    After a restart they may be behind for a moment, so nothing counts that was already so at that time.
    """
    covered: dict[str, int] = {}  # by today's id, the severity that has been told
    for last in sorted(told, key=lambda each: -_level(each.severity)):
        incident = incidents.find(last.id)
        behind = incident is None or incident["last_time"] < last.last_time
        if last.event == "closed":
            if incident and incident["last_time"] <= last.last_time:
                covered[incident["id"]] = len(SEVERITIES)
            continue
        if incident is None or incident["end_time"] is not None:
            yield Change("closed", last.id, incident, SETTLE_GONE if behind else SETTLE)
        elif incident["id"] not in covered and _level(incident["notify_severity"]) > _level(last.severity):
            yield Change("escalated", last.id, incident, SETTLE)
        if incident:
            covered[incident["id"]] = _level(last.severity)
    wanted = IncidentFilter(range(_level(severity), len(SEVERITIES)), active=True)
    for incident in incidents.page(wanted, 0, MOST_INCIDENTS)[0]:
        if incident["id"] not in covered and _level(incident["notify_severity"]) >= _level(severity):
            yield Change("opened", incident["id"], incident, SETTLE)


def notification(change: Change, last: Notification | None, dashboard: str, now: float) -> Notification:
    """Given the last one of the same id, unless it opens."""
    fields = asdict(last) if last else {}
    if incident := change.incident:
        fields |= {key: incident[key] for key in ("summary", "start_time", "end_time")}
        fields |= {"streams": incident["streams"][:MOST_STREAMS], "stream_count": len(incident["streams"])}
        fields["last_time"] = max(incident["last_time"], fields.get("last_time", -math.inf))
        if change.event != "closed":
            fields["severity"] = incident["notify_severity"]
        if change.event == "opened":
            fields["labels"] = incident["labels"]
    else:
        fields["end_time"] = now
    url = f"{dashboard.rstrip('/')}/?incident={change.id}"
    fields |= {"event": change.event, "id": change.id, "url": url, "time": now}
    return Notification(**fields)
