import asyncio
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from monitor.detectors import DETECTORS
from monitor.detectors.times import SECOND
from monitor.engine.batch import Run
from tests.serving import wait_until
from tests.shard.bench import expected, noise

START = 1_700_000_000
SECONDS = START + 10 * np.arange(300)


def told(receipt):
    return int(receipt["accepted"]), int(receipt["late"])


def late_values(bench, name="pump"):
    bench.shard.drain(60)
    return sorted(value for (value,) in bench.view.folder.between(name, late_only=True)["value"].to_pylist())


@pytest.mark.parametrize("between", ["nothing", "checkpoint", "restart", "crash"])
def test_late_samples_are_kept_once_and_told_from_repeats(bench, between):
    pause = {"nothing": int, "crash": lambda: bench.restart(crash=True)}.get(between) or getattr(
        bench, between
    )
    values = noise(300)
    bench.send("pump", values[:200], SECONDS[:200])
    pause()
    mixed = [values[5], 1, 2, 2, values[200]], [SECONDS[5], SECONDS[5], START + 1, START + 1, SECONDS[200]]
    assert told(bench.send("pump", *mixed)) == (3, 2)
    totals = bench.view.totals()
    assert (totals.late, totals.skipped["repeat"]) == (2, 2)
    pause()
    assert told(bench.send("pump", *mixed)) == (0, 0)
    bench.send("pump", values[201:], SECONDS[201:])
    assert late_values(bench) == [1, 2]
    assert_array_equal(bench.scores("pump"), expected(values, timestamps=SECONDS))


def test_a_repeat_of_a_sample_that_still_waits_for_its_fit_is_not_stored(bench, monkeypatch):
    release, learn = threading.Event(), DETECTORS["spc"]._learn
    monkeypatch.setattr(DETECTORS["spc"], "_learn", lambda *arguments: release.wait(60) and learn(*arguments))
    bench.send("pump", noise(300), SECONDS)
    bench.reaches("pump", state="fitting")
    assert told(bench.send("pump", noise(300), SECONDS)) == (0, 0)
    release.set()


@pytest.mark.parametrize("checked_before_the_crash", [False, True])
def test_a_slow_look_for_repeats_holds_up_no_other_stream_or_checkpoint_and_loses_nothing(
    bench, monkeypatch, checked_before_the_crash
):
    store, release = bench.view.folder.store, threading.Event()
    new_among = store.new_among
    monkeypatch.setattr(store, "new_among", lambda *arguments: new_among(*arguments[: 2 * release.wait(60)]))
    bench.send("pump", noise(300), SECONDS)

    async def send():
        late = bench.shard.submit(Run("pump", np.ones((1, 1)), np.array([(START + 1) * SECOND])))
        await bench.shard.submit(Run("other", noise(300, 1)))
        await asyncio.sleep(0)
        return late

    late = bench.run(send())
    bench.reaches("other", scored=300)
    bench.shard.checkpoint()
    bench.wait_for_chores()
    assert not late.done()
    if not checked_before_the_crash:
        monkeypatch.setattr(bench.shard._late, "_keep", lambda *_: None)
    release.set()
    wait_until(lambda: bench.shard.unscored == 0)
    bench.restart(crash=True)
    assert late_values(bench) == [1]


def test_a_buffer_that_follows_its_live_point_counts_as_late_though_it_is_scored(bench):
    bench.send("pump", [1], SECONDS[-1:])
    assert told(bench.send("pump", noise(299), SECONDS[:-1])) == (299, 299)
    assert bench.view.totals().late == 299
