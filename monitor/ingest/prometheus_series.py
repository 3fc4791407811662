"""Which stream a Prometheus series is, and whether it is a counter."""

import re
from collections.abc import Mapping
from enum import IntEnum

from monitor.engine.admission_state import COUNTER, GAUGE, SUFFIX
from monitor.engine.names import MAX_NAME, series_name

MAX_FAMILIES = 100_000  # names that metadata is remembered for

_COUNTER = re.compile(
    r".*_(total|count|sum|bucket)"
    # The node exporter passes on these counters of the kernel with neither suffix nor type.
    r"|node_vmstat_(?!nr_).*|node_netstat_(?!.*_(CurrEstab|Forwarding|DefaultTTL|MaxConn|Rto.*)$).*"
)


class Type(IntEnum):
    """The type of a family of metrics, numbered as in both versions of remote write."""

    UNKNOWN, COUNTER, GAUGE, HISTOGRAM, GAUGEHISTOGRAM, SUMMARY, INFO, STATESET = range(8)

    @classmethod
    def named(cls, word: str) -> "Type":
        return cls.__members__.get(word.upper(), cls.UNKNOWN)


# For each type, what its series add to the family's name, and their flag. A sum falls where observations are
# negative. A counter family's own name is the counter in the text format, but may be a gauge in OpenMetrics.
MEMBERS: dict[int, dict[str, int]] = {
    Type.COUNTER: {"_total": COUNTER, "_created": GAUGE, "": SUFFIX},
    Type.GAUGE: {"": GAUGE},
    Type.HISTOGRAM: {"_bucket": COUNTER, "_count": COUNTER, "_sum": SUFFIX, "_created": GAUGE},
    Type.GAUGEHISTOGRAM: dict.fromkeys(("_bucket", "_count", "_sum", "_gcount", "_gsum"), GAUGE),
    Type.SUMMARY: {"_count": COUNTER, "_sum": SUFFIX, "_created": GAUGE, "": GAUGE},
    Type.INFO: {"_info": GAUGE, "": GAUGE},
    Type.STATESET: {"": GAUGE},
}


def stream_name(labels: Mapping[str, str]) -> str:
    """To Prometheus, a label without a value is no label.

    >>> stream_name({"__name__": "up", "job": "node", "zone": ""})
    'up{job="node"}'
    """
    metric = labels.get("__name__", "")
    name = series_name(metric, (label for label in labels.items() if label[1] and label[0] != "__name__"))
    if not metric:
        raise ValueError(f"the series {name[:100]!r} has no `__name__`")
    return name


def _guess(metric: str) -> int:
    return SUFFIX if _COUNTER.fullmatch(metric) else 0


class Types:
    """What metadata has declared, and so which of COUNTER, GAUGE and SUFFIX a metric's runs get.

    >>> types = Types()
    >>> types.declare("sessions_count", Type.GAUGE)
    >>> types.flag("sessions_count") == GAUGE, types.flag("requests_count") == SUFFIX
    (True, True)
    """

    def __init__(self) -> None:
        self._declared: dict[str, int] = {}  # by metric, the flags of all families that it may belong to
        self._totals: set[str] = set()  # metrics that were seen with `_total` added
        self.revision = 0  # rises when an answer of `flag` may no longer hold

    def declare(self, family: str, kind: int) -> None:
        if len(family) > MAX_NAME or len(self._declared) >= MAX_FAMILIES:
            return
        whole = kind == Type.COUNTER and family.endswith("_total")
        for suffix, flag in ({"": COUNTER} if whole else MEMBERS.get(kind, {})).items():
            if not (flags := self._declared.get(family + suffix, 0)) & flag:
                self._declared[family + suffix] = flags | flag
                self.revision += 1

    def flag(self, metric: str, kind: int = Type.UNKNOWN) -> int:
        """`kind` is the type that came with the series itself, if one did."""
        for suffix, flag in ({"": COUNTER} if kind == Type.COUNTER else MEMBERS.get(kind, {})).items():
            if metric.endswith(suffix):
                return flag
        base = metric.removesuffix("_total")
        if base != metric and base not in self._totals and len(self._totals) < MAX_FAMILIES:
            self._totals.add(base[:MAX_NAME])
            self.revision += self._declared.get(base) == SUFFIX
        flags = self._declared.get(metric, 0)
        if flags & SUFFIX and (metric in self._totals or (flags & GAUGE and not _guess(metric))):
            return GAUGE  # it only shares the name of a family of counters
        return flags if flags.bit_count() == 1 else _guess(metric)  # exporters may disagree
