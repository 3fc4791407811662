import numpy as np
import pandas as pd
import pytest

from offline_eval import Series, labels_from_ranges
from offline_eval.audits import audit, one_liners
from offline_eval.readers import ReadOptions, read
from tests.offline_eval.metrics.cases import runs

LENGTH = 20_000
NOISE = np.random.default_rng(0).normal(size=LENGTH)
EVENTS = [5000, 12_000, LENGTH - 1]
LABELS = labels_from_ranges([(index, index) for index in EVENTS], LENGTH)
PANDAS = {
    "mean": pd.Series.mean,
    "std": lambda x: x.std(ddof=0),
    "diff": pd.Series.diff,
    "movmean": lambda d, k: d.rolling(k, center=True, min_periods=1).mean(),
    "movstd": lambda d, k: d.rolling(k, center=True, min_periods=1).std(),
}


def triviality(values, labels=LABELS, **fields):
    return audit(Series("s", values.reshape(len(labels), -1), labels=labels, **fields))["triviality"]


def assert_solves(line, values, labels, train=0):
    """Runs the line as a user would, with pandas."""
    flags = eval(line, PANDAS | {"x": pd.Series(values).dropna()})
    flagged = flags.index[flags & (flags.index >= train)].to_numpy()
    near = np.array([(start - 100 <= flagged) & (flagged <= end + 100) for start, end in runs(labels)])
    assert near.any(axis=1).all()
    assert near.any(axis=0).all()


@pytest.mark.parametrize("scale", [1, 1e-9, 1e12])
def test_spikes_are_solved_by_a_line_that_really_works(scale):
    values = (NOISE + 20 * LABELS) * scale
    values[3000:3050] = np.nan
    finding = triviality(values)
    assert (finding.value, finding.verdict) == (1, "flawed")
    assert_solves(finding.details["line"], values, LABELS)


def test_three_sigma_is_tried_first():
    assert "3 * std(x)" in triviality(np.sin(np.arange(LENGTH)) + 5 * LABELS).details["line"]


def test_small_spikes_beside_loud_stretches_need_moving_statistics():
    values = (
        np.where(np.arange(LENGTH) // 1000 == 8, 30 * np.sin(np.arange(LENGTH)), NOISE / 10) + 15 * LABELS
    )
    line = triviality(values).details["line"]
    assert "mov" in line
    assert_solves(line, values, LABELS)


def test_labels_on_plain_noise_are_not_trivial():
    finding = triviality(NOISE)
    assert (finding.verdict, finding.details["line"]) == ("sound", None)


def test_a_line_must_flag_every_event_and_nothing_else():
    values = NOISE + 20 * LABELS
    values[EVENTS[0]] = 0
    assert triviality(values).value == pytest.approx(2 / 3)
    values = NOISE + 20 * LABELS
    values[8000] = 60
    assert triviality(values).verdict == "sound"
    assert triviality(values, train=9000).verdict == "flawed"


@pytest.mark.parametrize("values", [np.full(LENGTH, 0.1), np.arange(LENGTH) * 0.1], ids=["constant", "ramp"])
def test_rounding_error_solves_nothing(values):
    assert triviality(values).value == 0


def test_the_channel_that_gives_the_events_away_is_named():
    values = np.column_stack([NOISE, np.full(LENGTH, np.nan), np.ones(LENGTH), NOISE + 20 * LABELS])
    assert "x['flow']" in triviality(values, channels=("a", "b", "c", "flow")).details["line"]


def test_a_wide_target_is_solved_by_luck_and_says_so():
    wide = triviality(NOISE[:1000], labels_from_ranges([(300, 800)], 1000))
    assert (wide.verdict, wide.details["decoys_solved"]) == ("flawed", 1)
    assert "luck" in wide.sentence
    assert triviality(NOISE + 20 * LABELS).details["decoys_solved"] == 0


def test_with_no_room_for_a_false_alarm_there_is_no_verdict():
    finding = triviality(NOISE[:150], np.arange(150) == 75)
    assert (finding.value, finding.verdict) == (None, "unknown")


def test_the_lines_shown_for_real_series_solve_them(data):
    solved = 0
    for series in read(data / "ucr.zip", ReadOptions(only=("110_*", "13?_*", "14?_*"))):
        if line := audit(series)["triviality"].details["line"]:
            assert_solves(line, series.values[:, 0], series.labels, series.train)
            solved += 1
    assert solved >= 5


def test_maxima_taken_block_by_block_are_those_of_the_whole_lines(monkeypatch):
    monkeypatch.setattr(one_liners, "BLOCK", 100)
    difference, starts = NOISE[:950], np.array([30, 31, 129, 130, 131, 600, 949])
    found = one_liners.family_maxima(difference, "x", starts)
    for signal, text in one_liners.family(difference, "x"):
        np.testing.assert_array_equal(found[text], np.maximum.reduceat(signal, starts))
