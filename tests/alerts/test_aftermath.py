import numpy as np
import pytest

import monitor
from monitor.alerts.episode import EPISODE
from monitor.alerts.policy import Policy, advance, room
from tests.alerts.test_policy import every

HOUR = 3600 * 10**9


def changes(values, accept_after=168 * HOUR, chunk=97, times=None):
    """Each closing as (fired, away, the sample at which it was back), from `spc`, which learns a step."""
    result, times = monitor.score(values, detector="spc"), every(60, len(values)) if times is None else times
    current, away, found = np.zeros(1, EPISODE), np.zeros(1, EPISODE), []
    for first in range(0, len(values), chunk):
        closed, columns = np.empty(2 * room(chunk), EPISODE), (values[:, None], result.score, result.bands)
        parts = [column[first : first + chunk] for column in (times, *columns, result.notes)]
        count = advance(current, 0, Policy(timed=True), first, *parts, closed, 0, away, accept_after)
        found += closed[["fired", "away", "back_at"]][:count].tolist()
    return [(fired, is_away, at and int(np.argmax(times == at))) for fired, is_away, at in found]


def stepped(size, stop):
    values = np.random.default_rng(0).uniform(size=6000)
    values[1500:stop] += size
    return values


@pytest.mark.parametrize("size", [20, -20])
def test_a_learned_step_is_away_until_the_values_return_and_hides_no_later_alert(size):
    values = stepped(size, 4000)
    values[[2000, 2001, 2500]] = 0.5, np.nan, 0.5
    values[3000] = 99
    assert changes(values) == [(1500, True, 0), (3000, False, 0), (1500, False, 4002)]


def test_a_step_is_away_even_if_the_band_has_widened_around_it():
    values = np.tile([-1.0, 1.0], 10_000)
    values[10_000:] += 100
    assert changes(values) == [(10_000, True, 0)]


def test_a_fault_that_ends_in_its_alert_is_never_away():
    assert changes(stepped(20, 1530)) == [(1500, False, 0)]


def test_a_level_is_accepted_in_time_and_not_by_a_wrong_timestamp():
    times = every(60, 6000)
    times[2000] += 999 * HOUR
    [(_, away, _), (_, still, back)] = changes(stepped(20, None), 48 * HOUR, times=times)
    assert (away, still) == (True, False)
    assert 1500 + 48 * 60 < back < 1900 + 48 * 60
    assert changes(stepped(20, None), 0) == [(1500, False, 0)]
