"""The scorer without threads: fits that finish in any order, and backlogs."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import monitor
from monitor.engine import dispatch, parking, threads
from monitor.engine.admission import admit
from monitor.engine.batch import Batch, Run
from monitor.engine.catalog import Catalog
from monitor.engine.commands import apply
from monitor.engine.orders import Fitted
from monitor.engine.records import Relearn
from monitor.engine.rows import Rows
from monitor.engine.scorer import Scorer
from monitor.engine.settings import Overrides, Rules

STREAMS, TRAIN = 20, 20


class Engine:
    def __init__(self, values):
        self.values, self.fits, self.rows = values, [], []
        self.catalog, self.scorer = Catalog(), Scorer()
        apply(self.catalog, Rules(Overrides(detector="spc", train=TRAIN)))

    def admit(self, start, stop):
        admit(self.catalog, Batch.of(0, [Run(str(k), self.values[start:stop, [k]]) for k in range(STREAMS)]))

    def send(self, start, stop):
        self.admit(start, stop)
        self.scorer.take(self.catalog.events)
        self.catalog.events.clear()
        self.collect()

    def finish(self, position):
        fit = self.fits.pop(position)
        warmup = self.values[fit.stream.generation_start : fit.warm, fit.stream.number]
        self.scorer.install([Fitted(fit.stream.number, fit.stream.settings.new_detector().fit(warmup).state)])
        self.collect()

    def collect(self):
        output = self.scorer.collect()
        self.fits += output.fits
        self.rows += output.rows


@pytest.mark.parametrize("few", [1, 100, parking.FEW])
def test_the_order_of_fits_changes_no_score(monkeypatch, few):
    monkeypatch.setattr(parking, "FEW", few)
    rng = np.random.default_rng(few)
    engine = Engine(values := rng.normal(size=(120, STREAMS)))
    for start in range(0, 120, 3):
        if start == 60:
            for k in range(STREAMS):
                apply(engine.catalog, Relearn(str(k)))
        engine.send(start, start + 3)
        if engine.fits and rng.random() < 0.7:
            engine.finish(rng.integers(len(engine.fits)))
    while engine.fits:
        engine.finish(rng.integers(len(engine.fits)))
    rows = Rows.join(engine.rows)
    for k in range(STREAMS):
        parts = [monitor.score(part, train=TRAIN, detector="spc").score for part in np.split(values[:, k], 2)]
        assert_array_equal(rows.scores[rows.streams == k], np.concatenate(parts))


def test_a_backlog_of_scrapes_visits_each_state_once(monkeypatch):
    engine, jobs = Engine(values := np.random.default_rng(0).normal(size=(TRAIN + 10, STREAMS))), []
    engine.send(0, TRAIN)
    while engine.fits:
        engine.finish(0)
    judge = dispatch.judge
    monkeypatch.setattr(dispatch, "judge", lambda *columns: jobs.append(len(columns[4])) or judge(*columns))
    for start in range(TRAIN, TRAIN + 9):
        engine.admit(start, start + 1)
    engine.send(TRAIN + 9, TRAIN + 10)
    assert jobs == [STREAMS]
    rows = Rows.join(engine.rows)
    for k in range(STREAMS):
        expected = monitor.score(values[:, k], train=TRAIN, detector="spc").score
        assert_array_equal(rows.scores[rows.streams == k], expected)


@pytest.fixture
def waiting(monkeypatch):
    """Each stream has 30 rows parked, but for one that has been fitted."""
    monkeypatch.setattr(parking, "FEW", 100)
    engine = Engine(np.random.default_rng(0).normal(size=(TRAIN + 30, STREAMS)))
    engine.send(0, TRAIN + 30)
    engine.finish(0)
    return engine


def test_a_finished_fit_looks_at_no_other_streams_rows(waiting, monkeypatch):
    seen, plan = [], dispatch.plan
    monkeypatch.setattr(dispatch, "plan", lambda *columns: seen.extend(columns[2]) or plan(*columns))
    waiting.finish(5)
    assert seen == [6] * 30


def test_an_image_holds_just_the_rows_that_still_wait(waiting):
    (rows,) = Scorer(waiting.catalog.definitions.values(), waiting.scorer.image()).image().parked
    assert rows.streams.tolist() == np.repeat(range(1, STREAMS), 30).tolist()


@pytest.mark.parametrize("cores", [2, 7])
def test_more_cores_give_the_same_scores(monkeypatch, cores):
    monkeypatch.setattr(threads, "CORES", cores)
    monkeypatch.setattr(threads, "LEAST_WORK", 1)
    parts, shares = [], threads.shares
    monkeypatch.setattr(threads, "shares", lambda *a: parts.append(len(shares(*a))) or shares(*a))
    engine = Engine(values := np.random.default_rng(0).normal(size=(TRAIN + 200, STREAMS)))
    engine.send(0, TRAIN)
    while engine.fits:
        engine.finish(0)
    engine.admit(TRAIN, TRAIN + 100)
    engine.send(TRAIN + 100, TRAIN + 200)
    rows = Rows.join(engine.rows)
    assert parts == [cores]
    for k in range(STREAMS):
        assert_array_equal(rows.scores[rows.streams == k], monitor.score(values[:, k], TRAIN, "spc").score)
