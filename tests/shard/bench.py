"""A shard without HTTP, on a clock that tests can put ahead."""

import asyncio
import time

import numpy as np

import monitor
from monitor.detectors.times import SECOND
from monitor.engine.batch import Run
from monitor.engine.records import Tick
from monitor.engine.settings import Overrides, Rules
from monitor.shard.clock import Clock
from monitor.shard.shard import open_shard
from tests.serving import wait_until

TRAIN = 100
RULES = Rules(Overrides(detector="spc", train=TRAIN))


class Bench:
    """It can be stopped at a checkpoint, or without one as in a crash."""

    def __init__(self, folder, runner, rules=RULES, clock=None):
        self.folder, self.run, self.loop = folder, runner.run, runner.get_loop()
        self.ahead = 0  # seconds
        self.clock = clock or Clock(
            lambda: time.time_ns() + self.ahead * SECOND, lambda: time.monotonic() + self.ahead
        )
        self.start()
        self.submit(rules)

    def start(self):
        self.shard = open_shard(self.folder, self.loop, self.clock)
        self.view = self.shard.view

    def restart(self, crash=False):
        self.shard.close(patience=0 if crash else 60, save=not crash)
        self.start()

    def submit_together(self, *items):
        """In one commit. Returns each one's result or error."""

        async def submit():
            return await asyncio.gather(*map(self.shard.submit, items), return_exceptions=True)

        return self.run(submit())

    def submit(self, item):
        (result,) = self.submit_together(item)
        if isinstance(result, Exception):
            raise result
        return result

    def send(self, name, values, seconds=None):
        """Returns the receipt."""
        times = None if seconds is None else np.array(seconds, np.int64) * SECOND
        outcome, position = self.submit(Run(name, np.array(values, float).reshape(len(values), -1), times))
        return outcome.receipts[position]

    def checkpoint(self):
        self.shard.drain(60)
        self.wait_for_chores()
        self.shard.checkpoint()
        self.wait_for_chores()

    def wait_for_chores(self):
        compactor = self.shard._compactor
        while self.shard._checkpointer.busy or not (compactor._round is None or compactor._round.done()):
            assert not self.shard.crash
            time.sleep(0.001)

    def maintain(self, ticks=True):
        now = self.clock.now()
        self.run(self.shard.maintain(Tick(now, 0 if ticks else now)))

    def pass_time(self, until, ticks=True):
        """An hour at a time, for a day at most. Without `ticks` no stream falls silent."""
        for _ in range(24):
            self.ahead += 3600
            self.maintain(ticks)
            self.shard.drain(60)
            self.wait_for_chores()
            if until():
                return
        raise AssertionError("it did not come about in a day")

    def describe(self, name):
        return self.view.describe(name)

    def reaches(self, name, **wanted):
        """Wait until a stream's description has these items."""
        return wait_until(lambda: wanted.items() <= (found := self.describe(name)).items() and found, 30)

    def scores(self, name):
        self.shard.drain(60)
        return self.view.folder.rows(name)["score"].to_numpy()


def noise(*shape):
    return np.random.default_rng(1).normal(size=shape)


def expected(values, train=TRAIN, detector="spc", **options):
    return monitor.score(values, train=train, detector=detector, **options).score
