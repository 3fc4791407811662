import numpy as np
from numpy.testing import assert_array_equal

from monitor.detectors.times import SECOND
from monitor.machines.grid import on_grid
from monitor.machines.joining import Joint, Timing
from monitor.storage.codec import decode, encode

START = 1_700_000_040  # a whole minute
TIMING = Timing(60 * SECOND, 30 * SECOND, None)


def play(arrivals, until, restarts=False):
    """Each row's time, values, and when it was made, of samples given as (arrival, member, time, value)."""
    joint, rows = Joint(), []
    for second in range(until):
        now = (START + second) * SECOND
        for _, name, time, value in (each for each in arrivals if int(each[0]) == second):
            joint = joint if name in joint.members else joint.with_member(name, now)
            joint = joint.with_samples(name, np.array([int((START + time) * SECOND)]), np.array([value]), now)
        if joint.waiting and (end := joint.due(TIMING, now)):
            times, values, joint = joint.take_rows(end, TIMING, now)
            rows += [
                (time // SECOND - START, row.tolist(), second)
                for time, row in zip(times, values, strict=True)
            ]
        joint = decode(encode(joint), Joint) if restarts else joint
    return rows


def test_live_rows_are_those_of_the_file_also_across_restarts():
    rng = np.random.default_rng(0)
    clocks = [np.arange(0, 900, step) + rng.integers(0, 8, 900 // step) for step in (10, 60, 300)]
    clocks = [np.append(0, clock[1:]) for clock in clocks]
    sensors = [(clock, rng.normal(size=len(clock))) for clock in clocks]
    arrivals = [
        (time + name, str(name), time, value)
        for name, sensor in enumerate(sensors)
        for time, value in zip(*(part.tolist() for part in sensor), strict=True)
    ]
    times, values = on_grid([((START + clock) * SECOND, cells) for clock, cells in sensors], "1m")
    rows = play(arrivals, 1100)
    assert [time for time, _, _ in rows] == (times // SECOND - START).tolist()
    assert_array_equal([row for _, row, _ in rows], values)
    assert play(arrivals, 1100, restarts=True) == rows


def test_a_row_waits_for_a_straggler_but_not_for_ever():
    arrivals = [(0, "a", 0, 1), (0, "b", 0, 2), (60, "a", 60, 3), (100, "b", 60, 4), (120, "a", 120, 5)]
    arrivals += [(230, "b", 120, 6), (240, "a", 240, 7)]
    assert play(arrivals, 400) == [(0, [1, 2], 5), (60, [3, 4], 100), (120, [5, 4], 210), (240, [7, 6], 330)]


def test_history_that_is_posted_sensor_by_sensor_is_joined():
    arrivals = [
        (second, name, -86_400 + 60 * row, row) for second, name in enumerate("ab") for row in range(50)
    ]
    assert [row for _, row, _ in play(arrivals, 10)] == [[row, row] for row in range(50)]


def test_a_timestamp_hours_ahead_does_not_stop_the_rows():
    arrivals = [
        (time, name, time + 28_800 * (time == 120), time) for time in range(0, 360, 60) for name in "ab"
    ]
    assert [time for time, _, _ in play(arrivals, 400)] == [0, 60, 28_920, 180, 240, 300]
