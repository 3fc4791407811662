"""Lists of streams and alerts, joined from several shards or nodes."""

from contextlib import suppress
from typing import Any

import msgspec

from monitor.alerts.episode import SEVERITIES
from monitor.detectors.times import SECOND
from monitor.engine.records import UnknownStreamError
from monitor.service.listing import AlertsQuery, StreamsQuery
from monitor.shard.shard import Shard
from monitor.storage.alerts import AlertFilter

Query = StreamsQuery | AlertsQuery
Page = dict[str, Any]  # as the API gives it


def key_of(query: Query) -> str:
    return "streams" if isinstance(query, StreamsQuery) else "alerts"


def from_start(query: Query) -> Query:
    """What to ask of each part, since any of its list up to there may be on the wanted page."""
    return msgspec.structs.replace(query, start=0, limit=query.start + query.limit)


def joined(pages: list[Page], query: Query) -> Page:
    """The wanted page, from the parts' answers to `from_start`."""
    key = key_of(query)
    items = [item for each in pages for item in each[key]]
    items.sort(
        key=lambda item: (-item.get("rank", 0), item["id"]) if key == "streams" else -item["fired_time"]
    )
    return {
        key: items[query.start : query.start + query.limit],
        "total": sum(each["total"] for each in pages),
    }


def _filter(query: AlertsQuery) -> AlertFilter:
    since, until = (None if each is None else round(each * SECOND) for each in (query.since, query.until))
    severities = [SEVERITIES.index(query.severity)] if query.severity else []
    return AlertFilter(severities, since, until, query.search.split(), query.active)


def page(shards: list[Shard], query: Query) -> Page:
    """A page of these shards' streams or alerts. For the alerts of one stream, `shards` is its shard."""
    if len(shards) != 1:
        return joined([page([shard], from_start(query)) for shard in shards], query)
    view = shards[0].view
    if isinstance(query, AlertsQuery):
        alerts, total = view.alerts(query.stream, _filter(query), query.start, query.limit)
        return {"alerts": alerts, "total": total}
    words, worst_first = query.search.casefold().split(), query.order == "worst"
    ranks = view.ranks() if worst_first else dict.fromkeys(view.names(), 0.0)
    found = sorted((-ranks[name], name) for name in ranks if all(map(name.casefold().__contains__, words)))
    archived, total = view.archived(words, query.start + query.limit)
    total += len(found)
    found = sorted(found + [(10.0 * worst_first, name) for name in archived if name not in ranks])
    streams = []
    for rank, name in found[query.start : query.start + query.limit]:
        with suppress(UnknownStreamError):  # deleted meanwhile
            streams.append(view.describe(name) | ({"rank": -rank} if worst_first else {}))
    return {"streams": streams, "total": total}
