"""What a request may ask of the lists of streams, alerts and incidents."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Index = Annotated[int, Meta(ge=0, le=1 << 62)]
Seconds = Annotated[float, Meta(ge=-9e9, le=9e9)]  # Unix seconds that int64 nanoseconds can hold


class Page(Struct, forbid_unknown_fields=True):
    start: Index = 0
    limit: Annotated[int, Meta(ge=0, le=100_000)] = 1000
    search: str = ""  # words that a stream's name must all hold, in any letter case


class StreamsQuery(Page):
    order: Literal["name", "worst"] = "name"


class IncidentsQuery(Page):
    """`since` and `until` select those that were open at some time between them."""

    active: bool = False
    severity: Literal["info", "warning", "critical"] | None = None
    since: Seconds | None = None
    until: Seconds | None = None


class AlertsQuery(IncidentsQuery):
    stream: str | None = None
