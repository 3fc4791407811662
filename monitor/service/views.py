"""Lists of streams and alerts, joined from several shards."""

from contextlib import suppress
from typing import Any

from monitor.engine.definition import Definition
from monitor.engine.records import UnknownStreamError
from monitor.shard.shard import Shard


def describe(shard: Shard, stream: Definition) -> dict[str, Any]:
    return shard.view.describe(stream.name)


def list_streams(
    shards: list[Shard], search: str, worst_first: bool, start: int, limit: int
) -> dict[str, Any]:
    """A page of the streams whose names hold every word of `search`, in any letter case."""
    words, views = search.casefold().split(), [shard.view for shard in shards]
    found = []
    for position, view in enumerate(views):
        ranks = view.ranks() if worst_first else dict.fromkeys(view.names(), 0.0)
        names = ranks if not words else [n for n in ranks if all(map(n.casefold().__contains__, words))]
        found += [(-ranks[name], name, position) for name in names]
    streams = []
    for rank, name, position in sorted(found)[start : start + limit]:
        with suppress(UnknownStreamError):  # deleted meanwhile
            streams.append(views[position].describe(name) | ({"rank": -rank} if worst_first else {}))
    return {"streams": streams, "total": len(found)}


def list_alerts(
    shards: list[Shard], stream: str | None, active: bool, start: int, limit: int
) -> dict[str, Any]:
    """A page of alerts, newest first. With a `stream`, `shards` is its shard."""
    skip = start if len(shards) == 1 else 0
    pages = [shard.view.alerts(stream, active, skip, start + limit - skip) for shard in shards]
    alerts = [alert for page, _ in pages for alert in page]
    if len(shards) > 1:
        alerts = sorted(alerts, key=lambda alert: -alert["fired_time"])[start : start + limit]
    return {"alerts": alerts, "total": sum(total for _, total in pages)}
