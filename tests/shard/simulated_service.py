"""The shard as the simulation drives it."""

import asyncio

import numpy as np

import monitor
from monitor.engine.batch import Run
from monitor.engine.records import Delete, End, Relearn
from monitor.engine.settings import Overrides, Rules
from monitor.shard.clock import Clock
from tests.serving import wait_until
from tests.shard.bench import Bench


class SimulatedService:
    def __init__(self, folder, simulation, train):
        self._runner, self._retention, self._train = asyncio.Runner(), simulation.retention, train
        clock = Clock(simulation.wall, lambda: simulation.now)
        self._bench = Bench(folder, self._runner, Rules(Overrides(detector="spc", train=train)), clock)
        self.describe = self._bench.describe

    def send(self, parts):
        """For each stream and its samples, how many were stored, and their indices."""
        runs = [
            Run(
                stream.name,
                np.array([each.value for each in samples]),
                np.array([each.time for each in samples]),
            )
            for stream, samples in parts
        ]
        return [
            (
                outcome.receipts["accepted"][k],
                outcome.indices[outcome.bounds[k] : outcome.bounds[k + 1]].tolist(),
            )
            for outcome, k in self._bench.submit_together(*runs)
        ]

    def end(self, name):
        self._bench.submit(End(name, self._bench.clock.now()))

    def delete(self, name):
        self._bench.submit(Delete(name))

    def relearn(self, name):
        self._bench.submit(Relearn(name))

    def restart(self, crash, meanwhile=lambda folder: None):
        self._bench.shard.close(patience=0 if crash else 60, save=not crash)
        meanwhile(self._bench.folder)
        self._bench.start()

    def settle(self):
        bench = self._bench
        bench.shard.retention = self._retention
        bench.shard.drain(60)
        wait_until(lambda: not bench.view.totals().states["fitting"])
        bench.maintain()
        bench.wait_for_chores()

    def in_memory(self, name):
        return name in self._bench.view.names()

    def rows(self, name):
        """Each logged row's index, time, values and score."""
        table = self._bench.view.folder.between(name)
        columns = table["index"], table["timestamp"].cast("int64"), table["value"], table["score"]
        return list(zip(*(column.to_pylist() for column in columns), strict=True))

    def expected(self, samples):
        values, times = [each.value for each in samples], np.array([each.time for each in samples], "M8[ns]")
        return monitor.score(values, timestamps=times, train=self._train, detector="spc").score

    def close(self):
        self._bench.shard.close()
        self._runner.close()
