import numpy as np
import pytest
from numpy.testing import assert_array_equal

from monitor.engine.admission_state import CLOCKED, COUNTER, GAUGE, SUFFIX, UNTIMED
from tests.engine.engines import Engine

NAN = np.nan


def rates(readings, times=None):
    engine = Engine(counter=True)
    for at, (time, reading) in enumerate(zip(times or range(len(readings)), readings, strict=True)):
        engine.send(at, time, [reading])
    assert_array_equal(engine.logged().readings, readings)
    return engine.logged().values[1:, 0]


@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        pytest.param([4e7, 4e7 + 10, 0, 4e7 + 30, 4e7 + 40], [10, NAN, 10, 10], id="reads 0 once"),
        pytest.param([900, 910, 0, 0, 0, 950, 960], [10, NAN, NAN, NAN, 10, 10], id="reads 0 for a while"),
        pytest.param([900, 910, 895, 930, 940], [10, NAN, 10, 10], id="one stale reading"),
        pytest.param([900, 910, 300, 310, 320], [10, NAN, 10, 10], id="is corrected for good"),
        pytest.param([900, 910, 8, 18, 28], [10, 8, 10, 10], id="restarts"),
        pytest.param([900, 910, 1, 11, 21], [10, NAN, 10, 10], id="restarts late in an interval"),
        pytest.param(
            [10, 20, 9, 19, 29, 39], [10, 9, 10, 10, 10], id="restarts and soon passes its old total"
        ),
        pytest.param([3, 3, 0, *[0] * 6, 10], [0, 0, *[0] * 6, 10], id="restarts and much later has a burst"),
        pytest.param([900, 910, *[0] * 8], [10, *[NAN] * 6, 0, 0], id="restarts and stays at 0"),
        pytest.param([900, 910, NAN, 930], [10, NAN, 10], id="is missing"),
    ],
)
def test_a_fall_gives_no_false_spike_or_dip(readings, expected):
    assert_array_equal(rates(readings), expected)


def test_a_wrong_timestamp_costs_only_its_own_rate():
    assert_array_equal(rates([0, 10, 20, 30, 40, 50], [0, 1, 2, 540, 4, 5]), [10, 10, NAN, 10, 10])


def test_several_readings_without_timestamps_are_refused():
    engine = Engine(counter=True)
    outcome = engine.send(0, values=[1, 2, 3], timed=False)
    assert outcome.receipts["status"].tolist() == [UNTIMED]
    assert "needs `timestamps`" in outcome.reasons[0]
    assert engine.send(0, values=[1, 2, 3], timed=False, flags=CLOCKED).accepted == 3


GAUGE_VALUES = np.random.default_rng(0).poisson(40, 100).astype(float)


def test_values_that_keep_falling_refute_the_name_and_no_reading_is_lost():
    engine = Engine()
    for at, value in enumerate(GAUGE_VALUES):
        engine.send(at, values=[value], flags=SUFFIX)
    stream, rows = engine.catalog.find("a"), engine.logged()
    assert not stream.settings.counter
    assert stream.generation == 1
    assert stream.generation_start < 15
    assert_array_equal(np.where(np.isnan(rows.readings), rows.values[:, 0], rows.readings), GAUGE_VALUES)


def test_history_that_refutes_the_name_is_logged_as_it_was_sent():
    engine = Engine()
    engine.send(100, range(100), GAUGE_VALUES, flags=SUFFIX)
    assert_array_equal(engine.logged().values[:, 0], GAUGE_VALUES)


def test_restarts_do_not_refute_the_name():
    engine = Engine()
    engine.send(500, range(500), np.arange(500) % 4, flags=SUFFIX)
    assert engine.catalog.find("a").settings.counter


def test_a_counter_that_was_taken_for_a_gauge_is_one_again_after_a_long_rise():
    engine = Engine()
    engine.send(100, range(100), GAUGE_VALUES, flags=SUFFIX)
    engine.send(400, range(100, 400), range(100, 400), flags=SUFFIX)
    assert engine.catalog.find("a").settings.counter


@pytest.mark.parametrize(("declared", "values"), [(GAUGE, range(100)), (COUNTER, GAUGE_VALUES)])
def test_a_declared_type_outlives_the_name_and_the_values(declared, values):
    engine = Engine()
    for at, value in enumerate(values):
        engine.send(at, values=[value], flags=declared if at == 2 else SUFFIX)
    assert engine.catalog.find("a").settings.counter == (declared == COUNTER)
