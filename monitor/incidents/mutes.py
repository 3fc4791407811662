"""Choosing streams by name or labels, and muting them for a time."""

from msgspec import Struct

from monitor.engine.settings import Rule

MUTES = "mute/"  # the prefix of the memos, in the first partition's catalog, that hold mutes


class Selector(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The streams that meet all of its conditions, as for a rule of the configuration."""

    stream: str | None = None  # a whole name, letter for letter
    match: str | None = None  # a glob
    labels: dict[str, str] = {}  # globs

    def covers(self, name: str) -> bool:
        return Rule(stream=self.stream, match=self.match, labels=self.labels).covers(name)


class Mute(Selector, frozen=True, kw_only=True):
    """Alerts of these streams that fire from `start_time` to `end_time`, in Unix seconds, notify no one."""

    start_time: float
    end_time: float
    comment: str = ""
    id: str = ""
