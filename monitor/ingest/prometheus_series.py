"""Which stream a Prometheus series is, and whether it is a counter."""

import re
from collections.abc import Container, Mapping

from monitor.engine.admission_state import COUNTER, TIMED
from monitor.engine.names import series_name
from monitor.ingest.series import OWN

# Watching what comes of the service's own output would make new series for each new stream, without end.
_OWN = re.compile(r"monitor_.*|ALERTS|ALERTS_FOR_STATE")

_COUNTER = re.compile(
    r".*_(total|count|sum|bucket)"
    # The node exporter passes on these counters of the kernel with neither suffix nor type.
    r"|node_vmstat_(?!nr_).*|node_netstat_(?!.*_(CurrEstab|Forwarding|DefaultTTL|MaxConn|Rto.*)$).*"
)


def is_counter(metric: str) -> bool:
    """Whether the name alone tells that a metric is a counter."""
    return _COUNTER.fullmatch(metric) is not None


def describe(labels: Mapping[str, str], counters: Container[str] = ()) -> tuple[str, int]:
    """The name and flags of a series. To Prometheus, a label without a value is no label.

    >>> describe({"__name__": "up", "job": "node", "zone": ""}) == ('up{job="node"}', TIMED)
    True
    """
    metric = labels.get("__name__", "")
    name = series_name(metric, (label for label in labels.items() if label[1] and label[0] != "__name__"))
    if not metric:
        raise ValueError(f"the series {name[:100]!r} has no `__name__`")
    if _OWN.fullmatch(metric):
        return metric, OWN
    return name, TIMED | COUNTER * (metric in counters or is_counter(metric))
