import numpy as np
import pytest

from offline_eval.calibration import parse_budget, parse_span
from offline_eval.calibration.budget import sample_interval

WEEK = 7 * 24 * 60  # in samples a minute apart


@pytest.mark.parametrize(
    ("text", "rate"),
    [
        ("one false alert a week", 1 / WEEK),
        ("1/week", 1 / WEEK),
        ("  Once a  Week ", 1 / WEEK),
        ("at most two false alarms per week", 2 / WEEK),
        ("1 every 2 weeks", 0.5 / WEEK),
        ("an", None),
        ("one an hour", 1 / 60),
        ("0.5/day", 0.5 / 1440),
        ("1/7d", 1 / WEEK),
        ("3 in ten days", 3 / 14_400),
        ("2 per 100000 samples", 2e-5),
        ("2 per 100,000 samples", 2e-5),
        ("2/100k", 2e-5),
        ("2/1e5", 2e-5),
        ("one in a million", 1e-6),
        ("1", None),
        ("", None),
        ("1/m", None),
        ("1/ms", None),
        ("1,5/day", None),
        ("0,500/day", None),
        ("-1/day", None),
        ("0/day", None),
        ("1 per 0 days", None),
        ("1e999/day", None),
    ],
)
def test_a_budget_is_read_as_said_or_refused(text, rate):
    if rate is None:
        with pytest.raises(ValueError, match="budget"):
            parse_budget(text)
    else:
        assert parse_budget(text).rate(60) == pytest.approx(rate)
        assert parse_budget(parse_budget(text).text) == parse_budget(text)


def test_a_span_counts_samples_unless_it_names_a_time():
    assert [parse_span(text).samples(60) for text in ("200", "2h", "90 minutes", "0")] == [200, 120, 90, 0]


def test_a_budget_in_time_needs_a_clock():
    with pytest.raises(ValueError, match="timestamps"):
        parse_budget("1/week").rate(None)


def test_nights_off_count_as_time_but_a_lone_outage_does_not():
    minutes = np.arange(30 * 1440)
    assert sample_interval(minutes[minutes % 1440 < 480] * 60 * 10**9) == pytest.approx(180, rel=0.03)
    assert sample_interval(np.append(minutes, minutes + 10**6) * 60 * 10**9) == 60


def test_the_times_of_a_flat_out_replay_are_no_clock():
    assert sample_interval(np.repeat(np.arange(20) * 10**8, 5000)) is None


def test_a_point_that_may_part_thousands_is_refused():
    with pytest.raises(ValueError, match=r"100\.000 can be read in two ways"):
        parse_budget("1 per 100.000 samples")
    assert parse_budget("0.125/day").alerts == 0.125
