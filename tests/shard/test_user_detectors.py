import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import monitor
from monitor.engine.records import End
from monitor.engine.settings import Overrides, Rule, Rules
from monitor.shard import user_detectors
from monitor.shard.retries import FIRST
from tests.serving import wait_until
from tests.shard.bench import TRAIN, expected, noise

RAISES, HANGS = 1001.0, 1002.0
released = threading.Event()


class Distance:
    """From the mean of all samples so far. It offers no arrays, and certain values upset it."""

    def fit(self, values):
        self.sums = np.array([values.sum(), len(values)])

    def update(self, values):
        if RAISES in values and not released.is_set():
            raise RuntimeError("not that one")
        if HANGS in values:
            released.wait(60)
        scores = []
        for value in values[:, 0]:
            scores.append(abs(value - self.sums[0] / self.sums[1]) / 5)
            self.sums += value, 1
        return scores


class Saving(Distance):
    def get_state(self):
        return {"sums": self.sums}

    def set_state(self, arrays):
        self.sums = arrays["sums"]


@pytest.fixture(autouse=True)
def _rules(bench):
    rules = [
        Rule(match=f"{kind.__name__}*", detector=f"{__name__}:{kind.__name__}") for kind in (Distance, Saving)
    ]
    bench.submit(Rules(Overrides(detector="spc", train=TRAIN), tuple(rules)))
    released.clear()
    yield
    released.set()


@pytest.mark.parametrize("kind", [Distance, Saving])
def test_scores_and_alerts_are_the_librarys_through_restarts_and_crashes(bench, kind):
    values, name = noise(6000), kind.__name__
    values[[500, 5000]] = 50
    pauses = [
        lambda: bench.shard.checkpoint(),
        bench.restart,
        lambda: bench.restart(crash=True),
        bench.checkpoint,
    ] * 2
    for chunk, pause in zip(np.split(values, 8), pauses, strict=True):
        bench.send(name, chunk)
        pause()
    result = monitor.score(values, train=TRAIN, detector=kind)
    assert_array_equal(bench.scores(name), result.score)
    assert [alert["fired"] for alert in bench.view.folder.alerts(name)] == [5000, 500]


def test_a_class_that_offers_arrays_needs_no_log_to_come_back_after_it_has_expired(bench):
    values = noise(600)
    bench.send("Saving", values[:300])
    bench.shard.retention = 3600
    bench.submit(End("Saving", bench.clock.now()))
    bench.pass_time(until=lambda: not bench.view.names() and len(bench.scores("Saving")) == 0)
    bench.send("Saving", values[300:])
    assert_array_equal(bench.scores("Saving"), expected(values, detector=Saving)[300:])


def test_an_error_fails_its_own_stream_alone_and_a_later_attempt_heals_it(bench):
    values = np.r_[noise(200), RAISES, noise(200)]
    bench.send("Distance 1", values[:300])
    bench.send("Distance 2", noise(300))
    assert "not that one" in bench.reaches("Distance 1", state="failed", scored=300)["error"]
    assert_array_equal(bench.scores("Distance 2"), expected(noise(300), detector=Distance))
    released.set()
    for bench.ahead in (0, int(FIRST)):
        bench.maintain()
    bench.reaches("Distance 1", state="scoring")
    bench.send("Distance 1", values[300:])
    assert_array_equal(bench.scores("Distance 1")[300:], expected(values, detector=Distance)[300:])


def hang(bench, name):
    bench.send(name, noise(200))
    bench.reaches(name, scored=200)
    bench.send(name, [HANGS])
    wait_until(lambda: bench.view.find(name).number in bench.shard._worker.user_detectors.busy())


def test_a_hang_holds_up_no_other_stream_nor_a_stop_and_loses_no_sample(bench):
    hang(bench, "Distance 1")
    for name in ("Distance 2", "built-in"):
        bench.send(name, noise(300))
        bench.reaches(name, scored=300)
    assert bench.describe("Distance 1")["state"] == "scoring"
    bench.shard.close()
    released.set()
    bench.start()
    assert_array_equal(bench.scores("Distance 1"), expected(np.r_[noise(200), HANGS], detector=Distance))


def test_a_stream_fails_once_its_detector_has_hung_for_too_long(bench, monkeypatch):
    bench.send("Distance", noise(200))
    bench.reaches("Distance", scored=200)
    monkeypatch.setattr(user_detectors, "UPDATE_SECONDS", 0.05)
    bench.send("Distance", [HANGS, 1])
    assert "did not return" in bench.reaches("Distance", state="failed", scored=202)["error"]


def test_the_streams_furthest_behind_are_given_up_before_they_fill_the_backlog(bench):
    for name, size in (("Distance 1", 1000), ("Distance 2", 10)):
        hang(bench, name)
        bench.send(name, noise(size))
    assert bench.shard.backlog_of("Distance 2") == 1012
    bench.shard.shed(500)
    assert "keep up" in bench.reaches("Distance 1", state="failed", scored=1201)["error"]
    assert (bench.describe("Distance 2")["state"], bench.shard.backlog_of("Distance 2")) == ("scoring", 11)
