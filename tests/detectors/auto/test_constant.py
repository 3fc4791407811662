"""A stream that has never moved."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import monitor
from tests.engine.engines import Engine, nanoseconds

SECONDS = 60 * np.arange(600)
TIMES = nanoseconds(SECONDS).view("M8[ns]")
VALUES = np.where(np.arange(600) < 400, 7.0, np.random.default_rng(0).normal(9, 1, 600))
VALUES[[0, 150]] = np.nan


@pytest.mark.parametrize("chunk", [1, 70])
def test_it_takes_a_few_numbers_until_it_moves_and_scores_as_if_it_had_all(chunk, tmp_path):
    detector, scores = monitor.detector().fit(VALUES[:100], TIMES[:100]), []
    for start in range(100, 600, chunk):
        assert (detector.state.nbytes < 100) == (start <= 400)
        if start == 310:
            monitor.save(detector, tmp_path / "constant.npz")
            detector = monitor.load(tmp_path / "constant.npz")
        some = slice(start, start + chunk) if chunk > 1 else start
        scores.append(detector.update(VALUES[some], TIMES[some]))
    assert_array_equal(np.hstack(scores), monitor.score(VALUES, 100, timestamps=TIMES).score[100:])
    assert np.hstack(scores)[300] >= 1


def test_the_service_gives_it_the_librarys_scores_and_bands():
    engine, result = Engine(detector="auto", train=100), monitor.score(VALUES, 100, timestamps=TIMES)
    for some in np.split(np.arange(600), range(70, 600, 70)):
        engine.send(SECONDS[-1], SECONDS[some], VALUES[some], names="aba")
        engine.tick(SECONDS[-1])
        assert (engine.catalog.state_bytes < 200) == (some[-1] < 400)
    assert_array_equal(engine.logged("b").scores, result.score)
    assert_array_equal(engine.logged("b").bands, result.bands)
