"""A catalog and a scorer without threads or storage."""

import numpy as np

from monitor.detectors.times import SECOND
from monitor.engine.batch import Batch, Run
from monitor.engine.catalog import Catalog
from monitor.engine.chores import due_chores
from monitor.engine.commands import apply
from monitor.engine.definition import Definition
from monitor.engine.orders import Fitted
from monitor.engine.records import Tick
from monitor.engine.rows import Rows
from monitor.engine.scorer import Scorer
from monitor.engine.settings import Overrides, Rules

NOW = 1_800_000_000  # seconds; the tests count from here


def nanoseconds(seconds):
    return NOW * SECOND + np.rint(np.multiply(seconds, SECOND)).astype(np.int64)


class Engine:
    def __init__(self, rules=(), limits=None, **defaults):
        self.stored, self.rows, self.episodes = {}, [], {}
        self.catalog = catalog = Catalog(self)
        self.scorer = Scorer(room=lambda: catalog.rules.max_memory - catalog.overhead)
        self.apply(Rules(Overrides(**{"detector": "spc", "train": 10} | defaults), rules, **limits or {}))

    def find(self, name):
        return next((s for s in self.stored.values() if s.name == name and s.archived), None)

    def definition(self, number):
        return self.stored[number]

    def apply(self, record):
        outcome, events = apply(self.catalog, record), self.catalog.events
        self.stored |= {event.number: event for event in events if isinstance(event, Definition)}
        self.scorer.take(events)
        events.clear()
        while fits := self._collect():
            self.scorer.install([Fitted(fit.stream.number, self._state(fit)) for fit in fits])
        return outcome

    def _collect(self):
        output = self.scorer.collect()
        for rows in output.rows:
            self.rows.append(rows)
            self.scorer.logged(rows)
        for streams, episodes, _ in output.alerts:
            for number, episode in zip(streams.tolist(), episodes, strict=True):
                self.episodes[self.stored[number].name, episode["fired"], episode["kind"]] = episode
        return output.fits

    def _state(self, fit):
        stream = fit.stream
        rows = self.logged(stream.name).pick(slice(stream.generation_start, fit.position))
        warm, times = fit.warm - stream.generation_start, rows.times.view("M8[ns]")
        detector = stream.settings.new_detector().fit(
            rows.values[:warm], times[:warm] if stream.timed else None
        )
        detector.update(rows.values[warm:], times[warm:])
        return detector.state

    def send(self, at, times=None, values=None, names=("a",), flags=0, timed=True):
        """At the second `at`, samples that are by default of that second."""
        times = np.atleast_1d(at if times is None else times)
        values = np.sin(times) if values is None else np.array(values, float)
        stamps = nanoseconds(times) if timed else None
        batch = Batch.of(int(nanoseconds(at)), [Run(name, values.reshape(-1, 1), stamps) for name in names])
        batch.flags |= flags
        return self.apply(batch)

    def tick(self, at, since=0):
        for _ in range(2):  # the first may only tell the catalog which streams are past their warm-up
            for chore in due_chores(self.catalog, self.scorer, Tick(*nanoseconds([at, since]).tolist())):
                self.apply(chore)

    def logged(self, name="a"):
        rows = Rows.join(self.rows)
        return rows.pick(np.isin(rows.streams, [n for n, s in self.stored.items() if s.name == name]))

    def alerts(self, name="a"):
        return [episode for (stream, *_), episode in self.episodes.items() if stream == name]
