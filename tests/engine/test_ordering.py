"""Late samples and wrong timestamps."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.engine.admission_state import AHEAD
from tests.engine.engines import NOW, Engine, nanoseconds

HOUR = 3600


def seconds(rows):
    return ((rows.times - nanoseconds(0)) / 1e9).tolist()


@pytest.mark.parametrize("wrong", [8 * HOUR, 540, 60, -NOW, -HOUR])
@pytest.mark.parametrize("position", [0, 1, 30])
@pytest.mark.parametrize("step", [1, 15, 60])
def test_one_wrong_timestamp_costs_no_other_sample_its_place(wrong, position, step):
    engine, right = Engine(), [second * step for second in range(60) if second != position]
    for second in range(0, 60 * step, step):
        engine.send(second, second + (wrong + 0.5) * (second == position * step))
    assert [time for time in seconds(engine.logged()) if time in right] == right


def test_a_wrong_timestamp_in_posted_history_costs_no_other_sample_its_place():
    engine = Engine()
    engine.send(HOUR, [*range(20), 2000])
    engine.send(HOUR, range(20, 40))
    assert seconds(engine.logged()) == [*range(20), 2000, *range(20, 40)]


def test_a_clock_that_ran_ahead_for_a_while_is_followed_once_it_is_right():
    engine = Engine()
    for second in range(60):
        engine.send(second, second + 8 * HOUR * (20 <= second < 30))
    assert seconds(engine.logged())[30:] == list(range(30, 60))


def test_samples_buffered_behind_a_live_one_are_scored_and_counted_as_late():
    engine = Engine()
    engine.send(20, range(20))
    engine.send(621)
    receipt = engine.send(622, range(20, 620)).receipts[0]
    assert (receipt["accepted"], receipt["late"]) == (600, 600)
    assert np.isfinite(engine.logged().scores[21:]).all()


def test_older_samples_and_other_values_of_one_timestamp_are_left_to_the_log():
    engine = Engine()
    engine.send(9, range(10), range(10))
    outcome = engine.send(10, [4, 9, 9, 10, 10], [4, 9, 8, 10, 11])
    assert outcome.indices.tolist() == [-1, -1, -1, 10, -1]
    assert outcome.late.values[:, 0].tolist() == [4, 8, 11]  # the newest again is a repeat at sight


def test_a_timestamp_more_than_a_day_ahead_is_refused():
    outcome = Engine().send(0, 25 * HOUR)
    assert outcome.receipts["status"].tolist() == [AHEAD]
    assert "more than a day ahead" in outcome.reasons[0]


@settings(max_examples=400)
@given(st.lists(st.lists(st.integers(0, 40) | st.integers(500, 520), min_size=1, max_size=6), max_size=12))
def test_no_sample_gets_two_places_and_none_vanishes(requests):
    engine, unplaced = Engine(train=1000), set()
    for at, times in enumerate(requests + requests):
        if late := engine.send(5 * at, times).late:
            unplaced.update(seconds(late))
    placed = seconds(engine.logged()) if requests else []
    assert len(placed) == len(set(placed))
    assert unplaced | set(placed) == {time for times in requests for time in times}
