"""A store that a test writes to directly, on a clock that the test moves."""

import numpy as np

from monitor.engine.catalog import Catalog
from monitor.engine.definition import Definition
from monitor.engine.rows import Rows
from monitor.engine.scorer import Scorer
from monitor.engine.settings import Settings
from monitor.storage.extents import Ranges
from monitor.storage.folder import Folder
from monitor.storage.store import Checkpoint, Store


def samples(streams, start, stop, channels=1):
    """Scrape by scrape. Index `i` has the time `10 i`, and its value tells whose it is."""
    numbers = np.tile(np.array(streams, np.int32), stop - start)
    indices = np.repeat(np.arange(start, stop), len(streams))
    values = np.repeat(1e6 * numbers + indices, channels).reshape(-1, channels)
    return Rows(numbers, np.zeros_like(numbers), indices, 10 * indices, values, indices / 2)


def late(*rows):
    """Each row is a stream, a time and values."""
    streams, times = np.array([row[:2] for row in rows], np.int64).T
    return Rows.late(streams.astype(np.int32), times.copy(), np.array([row[2:] for row in rows], float))


class Logged:
    def __init__(self, path):
        self.path, self.time = path, 0.0
        self._open()

    def _open(self):
        self.store = Store(self.path, clock=lambda: self.time)
        self.log, self.folder = self.store.log, Folder(self.store)
        checkpoint, self.recovered = self.store.recover()
        self.step = checkpoint.step if checkpoint else 0

    def restart(self):
        self.store.close()
        self._open()

    def commit(self, *rows, alerts=(), definitions=()):
        self.step += 1
        self.store.commit(self.step, Rows.join_by_width(rows), list(alerts), list(definitions))

    def define(self, numbers, channels=1, **fields):
        fields = {"channels": channels} | fields
        self.commit(definitions=[Definition(n, f"s{n}", Settings("spc"), **fields) for n in numbers])

    def checkpoint(self, *rows, **catalog):
        self.commit(*rows)
        self.log.recent.cut()
        checkpoint = Checkpoint(self.step, self.step, Catalog().image()._replace(**catalog), Scorer().image())
        self.store.checkpoint(self.step, checkpoint.packed())

    def files(self):
        return [self.path / "scores" / segment.name for segment in self.log.segments()]

    def indices(self, stream):
        """Of a stream's rows, late ones included. Each other row must have its own value."""
        rows = self.log.read(1, Ranges.of([stream]))
        placed = rows.pick(rows.indices >= 0)
        np.testing.assert_array_equal(placed.values[:, 0], 1e6 * stream + placed.indices)
        return rows.indices.tolist()
