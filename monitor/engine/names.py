"""Stream names. Any text is one; a name spelled like a Prometheus series carries its labels."""

import re
from collections.abc import Iterable

MAX_NAME = 1024  # characters

_PAIR = r'([^=,{}"]+)="((?:[^"\\]|\\.)*)"'
_PAIRS, _ESCAPE = re.compile(_PAIR, re.DOTALL), re.compile(r'\\(["\\])')
_SERIES = re.compile(rf"([^{{]*)\{{((?:{_PAIR},?)*)\}}", re.DOTALL)


def name_problem(name: str) -> str | None:
    if not 0 < len(name) <= MAX_NAME:
        return f"a stream's name has 1 to {MAX_NAME:,} characters, not {len(name):,}"
    if name in (".", ".."):
        return f"{name!r} cannot be a stream's name, since URLs drop it from their path"
    return None


def series_name(metric: str, labels: Iterable[tuple[str, str]]) -> str:
    """The name of a labelled series, whatever the order of its labels.

    >>> print(series_name("up", [("job", "node"), ("instance", "a")]))
    up{instance="a",job="node"}
    """
    quoted = ((key, value.replace("\\", "\\\\").replace('"', '\\"')) for key, value in sorted(labels))
    pairs = ",".join(f'{key}="{value}"' for key, value in quoted)
    return f"{metric}{{{pairs}}}" if pairs else metric


def labels_of(name: str) -> dict[str, str]:
    """The labels in a name, with the metric as `__name__`.

    >>> labels_of('up{job="node"}')
    {'__name__': 'up', 'job': 'node'}
    """
    series = _SERIES.fullmatch(name)
    if series is None:
        return {"__name__": name}
    pairs = _PAIRS.findall(series[2])
    if "\\" in name:
        pairs = [(key, _ESCAPE.sub(r"\1", value)) for key, value in pairs]
    return {"__name__": series[1]} | dict(pairs)
