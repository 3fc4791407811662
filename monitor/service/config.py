"""The service's configuration: a TOML file, with flags and environment variables over it."""

import re
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from monitor.detectors.times import SECONDS
from monitor.engine.settings import Machine, Overrides, Rule, Rules
from monitor.notify.receivers import Notify
from monitor.service.wording import plain

BYTES = {"b": 1} | {
    f"{p}{i}b": base**n for n, p in enumerate("kmgt", 1) for i, base in (("", 1000), ("i", 1024))
}

Count = Annotated[int, Meta(ge=0)]


class Duration(float):
    """Seconds, written like "90s", "12h" or "30d"."""


class Size(int):
    """Bytes, written like "500MB" or "5GiB"."""


def _quantity(kind: type, written: object) -> Any:
    units, example = (SECONDS, "30d") if kind is Duration else (BYTES, "5GiB")
    parts = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]*)", str(written).lower())
    if parts is None or not (parts[2] in units or parts[0] == "0"):
        raise ValueError(f'expected a number and a unit, like "{example}", not {written!r}')
    return kind(float(parts[1]) * units.get(parts[2], 1))


class Query(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A PromQL expression whose series are watched. `url` and `headers` may hold secrets."""

    name: Annotated[str, Meta(pattern=r"^[A-Za-z_:][\w:]{0,199}\Z")]
    url: Annotated[str, Meta(pattern=r"^https?://[^/\s]+\S*\Z")]
    expr: str
    interval: Duration = Duration(60)
    history: Duration = Duration(15 * SECONDS["d"])
    headers: dict[str, str] = {}

    def __post_init__(self) -> None:
        if self.interval < 1:
            raise ValueError(f"the interval of the query {self.name!r} is under a second")


class Config(Overrides, frozen=True):
    """Every key of the file. Those of `Overrides` are the streams' defaults."""

    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8750
    data_dir: str = "monitor-data"
    token: str | None = None
    allowed_hosts: tuple[str, ...] = ()  # names that a proxy may send as Host, where there is no token
    external_url: Annotated[str, Meta(pattern=r"^https?://[^/\s]+\S*\Z")] | None = None  # for links
    retention: Duration | None = None
    expire_after: Duration = Duration(Rules().expire_after)
    max_streams: Count = Rules().max_streams
    max_memory: Size = Size(Rules().max_memory)
    max_body: Size = Size(16 << 20)  # after decompression
    max_backlog: Annotated[int, Meta(ge=1)] = 4_000_000  # values taken in but not yet scored
    disk_reserve: Size = Size(256 << 20)
    metrics_streams: Count = 1000  # quiet streams on /metrics
    rules: tuple[Rule, ...] = ()
    machines: tuple[Machine, ...] = ()
    notify: tuple[Notify, ...] = ()
    queries: tuple[Query, ...] = ()
    replica_labels: tuple[str, ...] = ("__replica__", "prometheus_replica")
    quality_key: str = "quality"  # line protocol's field or tag that says whether a line's values are good
    kafka: str | None = None  # brokers; with them, this process is a node of a cluster
    cluster: Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,199}\Z")] | None = None
    store: str | None = None
    advertise: Annotated[str, Meta(pattern=r"^https?://[^/\s]+/?\Z")] | None = None
    partitions: Annotated[int, Meta(ge=1, le=1024)] | None = None
    kafka_config: str | None = None  # a file of librdkafka's properties

    def engine_rules(self) -> Rules:
        defaults = Overrides(**self.given())
        return Rules(
            defaults,
            self.rules,
            self.max_streams,
            int(self.max_memory),
            float(self.expire_after),
            self.machines,
        )


# Changing these takes a restart.
CLUSTER = ("kafka", "cluster", "store", "advertise", "partitions", "kafka_config")
FIXED = ("host", "port", "data_dir", "max_body", *CLUSTER)


def load(path: Path | None, flags: dict[str, Any]) -> Config:
    """The file's configuration under the flags that are not None."""
    try:
        written = {} if path is None else msgspec.toml.decode(path.read_text("utf-8-sig"))
        given = {key: value for key, value in flags.items() if value is not None}
        config = msgspec.convert(written | given, Config, dec_hook=_quantity)
        config.engine_rules().check()
        if config.retention is not None and config.retention < SECONDS["h"]:
            raise ValueError(
                f"a retention of {config.retention:g} seconds would keep nothing for long: the least is 1h"
                " (`m` is minutes; for months write 180d), or leave it out to keep everything"
            )
        if len({query.name for query in config.queries}) < len(config.queries):
            raise ValueError("two of the `queries` have the same name")
        named = [key for key in CLUSTER if getattr(config, key)]
        if named and (lacking := [key for key in ("kafka", "cluster", "store") if key not in named]):
            raise ValueError(f"`{named[0]}` is for a cluster, which also needs --{' and --'.join(lacking)}")
    except (msgspec.MsgspecError, ValueError) as error:
        raise ValueError(f"{path or 'options'}: {plain(str(error))}") from error
    return config
