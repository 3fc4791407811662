"""Which streams belong together. A scope is those that share one label, such as a host's or a service's."""

from typing import NamedTuple

import numpy as np

from monitor.engine.names import labels_of
from monitor.jit.arrays import Flags, Ints

# Labels that nest, widest first. The service "db" of one namespace is not that of another.
NESTED = (
    *("env", "environment", "region", "cluster", "tenant", "site", "plant"),
    *("team", "namespace", "system", "app", "application", "area", "line"),
)
# Labels that say where a series comes from. Beside an `instance`, others mostly tell a metric's series apart.
PLACES = {
    *NESTED,
    "service",
    "service_name",
    "instance",
    "host",
    "node",
    "pod",
    "container",
    "asset",
    "machine",
}
IGNORED = {"__name__", "le", "quantile"}
WIDE = 2  # the first level at which two groups of alerts may be a coincidence


def scopes_of(name: str) -> bytes:
    """A stream's scopes, each a hash that is odd if the label is a weak tie."""
    labels = labels_of(name)
    within: dict[str, int] = {}
    outer = 0
    for key in filter(labels.__contains__, NESTED):
        outer = within[key] = hash((outer, key, labels[key]))
    is_scraped = "instance" in labels
    hashes = [
        (within.get(key) or hash((key != "job" and outer, key, value))) & ~1
        | (is_scraped and key not in PLACES)
        for key, value in labels.items()
        if key not in IGNORED
    ]
    return np.array(hashes, np.int64).tobytes()


class Scopes(NamedTuple):
    """Each pair of a stream and a scope that it shares with another stream."""

    streams: Ints  # ascending
    scopes: Ints
    sizes: Ints  # by scope: how many streams it has,
    levels: Ints  # and how many narrower scopes they have within it


def _narrower(streams: Ints, sizes: Ints, counted: Flags) -> Ints:
    """For each pair: how many smaller sizes its stream has among the `counted`."""
    keys = streams << 32 | sizes
    distinct = np.unique(keys[counted])
    return distinct.searchsorted(keys) - distinct.searchsorted(streams << 32)


def index(packed: list[bytes]) -> Scopes:
    """From each stream's `scopes_of`."""
    streams = np.repeat(np.arange(len(packed)), np.fromiter(map(len, packed), int, len(packed)) // 8)
    hashes, scopes, sizes = np.unique(
        np.frombuffer(b"".join(packed), np.int64), return_inverse=True, return_counts=True
    )
    streams, scopes = streams[shared := sizes[scopes] > 1], scopes[shared]
    weak = hashes[scopes] & 1 == 1
    own = _narrower(streams, sizes[scopes], ~weak)
    levels = np.full(len(hashes), len(streams))
    np.minimum.at(levels, scopes, own + WIDE * weak)
    return Scopes(streams, scopes, sizes, levels)
