"""The labels of a stream's metrics, as text."""

import re

from monitor.engine.definition import Definition
from monitor.engine.names import labels_of

# What the scrape, our metrics and rules, or Prometheus itself give a meaning. A stream's own get a prefix.
TAKEN = frozenset(
    [
        "job",
        "instance",
        "stream",
        "channel",
        "kind",
        "severity",
        "incident",
        "dashboard",
        "alertname",
        "le",
        "quantile",
    ]
)


def written(labels: dict[str, str | None]) -> str:
    """Those that have a value, each with a comma after it."""
    return "".join([f'{key}="{_escaped(value)}",' for key, value in labels.items() if value])


def _escaped(value: str) -> str:
    return value.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")


def of_stream(name: str) -> str:
    """Its name and its own labels, so that routes and silences can match them.

    >>> print(of_stream('up{a-b="1",job="db"}').partition(",stream=")[0])
    source_job="db",a_b="1"
    """
    own = labels_of(name)
    labels = {
        "source_instance": own.pop("instance", None) or own.get("host"),
        "source_job": own.pop("job", None),
    }
    del own["__name__"]
    for key, value in own.items():
        key = re.sub(r"[^A-Za-z0-9_]", "_", key)
        while key in TAKEN or key in labels or not re.match(r"_?[A-Za-z]", key):
            key = f"source_{key}"
        labels[key] = value
    return written(labels | {"stream": name})[:-1]


def of_channels(stream: Definition) -> list[str]:
    """A single channel has no label."""
    names = stream.channel_names or range(stream.channels)
    return [written({"channel": str(name)}) for name in names] if stream.channels > 1 else [""]
