import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.alerts.alert import find_alerts, find_episodes
from monitor.alerts.episode import EPISODE
from monitor.alerts.notes import ADAPTED, BLAME, KIND, LAG, LEVEL_SHIFT, NOISE, SPIKE, WIDTH
from monitor.alerts.policy import ESCALATION, FEW, HOLD, RELEASE, Policy, advance, room

runs = st.lists(st.tuples(st.sampled_from([0.1, 0.9, 1.0, 2.0, 9.0, np.nan]), st.integers(1, 60)), min_size=1)
score_series = runs.map(lambda pairs: np.repeat(*zip(*pairs, strict=True)))


def every(seconds, samples):
    return (1_700_000_000 + seconds * np.arange(samples)) * 10**9


def plain(scores):
    """Each alert as [fired, last loud sample, peak]."""
    alerts, quiet = [], HOLD
    for index, score in enumerate(scores):
        if np.isnan(score):
            continue
        if score >= 1 and (quiet >= HOLD or (quiet >= FEW and score >= ESCALATION * alerts[-1][2])):
            alerts.append([index, index, score])
            quiet = 0
        elif quiet < HOLD and score >= RELEASE:
            alerts[-1][1:] = index, max(alerts[-1][2], score)
            quiet = 0
        else:
            quiet += 1
    return alerts


@given(score_series)
def test_alerts_equal_the_plain_version(scores):
    scores = np.r_[scores, np.zeros(HOLD)]
    assert [[alert.fired, alert.end, alert.peak] for alert in find_alerts(scores)] == plain(scores)


@given(score_series, st.integers(1, 70), st.sampled_from([1, 60, 3600]))
def test_chunks_change_no_alert(scores, chunk, step):
    current, found, times = np.zeros(1, EPISODE), [], every(step, len(scores))
    absent = np.empty((0, 1)), np.empty((0, 1, 3)), np.empty((0, WIDTH), np.int16)
    for first in range(0, len(scores), chunk):
        closed, part = np.empty(room(chunk), EPISODE), slice(first, first + chunk)
        columns = times[part], absent[0], scores[part], *absent[1:]
        count = advance(current, 0, Policy(timed=True), first, *columns, closed, 0)
        found += closed[["fired", "paged", "end"]][:count].tolist()
    whole = find_episodes(scores, timestamps=times)
    assert found == whole[["fired", "paged", "end"]][~whole["open"]].tolist()


@given(score_series, st.integers(0, 99))
def test_notes_and_bands_neither_open_nor_close_an_alert(scores, seed):
    rng, size = np.random.default_rng(seed), len(scores)
    notes, times = rng.integers(0, 2, (size, WIDTH), np.int16), every(60, size)
    values, bands = rng.normal(size=(size, 2)), rng.normal(size=(size, 2, 3))
    explained = find_episodes(scores, 1, 1, notes, times, values=values, bands=bands)
    assert (
        explained[["fired", "end"]].tolist()
        == find_episodes(scores, timestamps=times)[["fired", "end"]].tolist()
    )


@pytest.mark.parametrize(("step", "quiet"), [(1, 50), (15, 38), (60, 10), (300, 3), (3600, 3)])
def test_an_alert_closes_after_ten_minutes_or_fifty_samples(step, quiet):
    def is_open(samples):
        return find_alerts([3] * 5 + [0] * samples, timestamps=every(step, 5 + samples))[0].end is None

    assert is_open(quiet - 1)
    assert not is_open(quiet)


@pytest.mark.parametrize("leap", [-(10**18), -(10**13), 10**13, 7 * 10**18])
@pytest.mark.parametrize("where", [slice(6, 7), slice(6, None)])
def test_a_wrong_timestamp_or_a_gap_neither_closes_nor_holds_an_alert(leap, where):
    scores, times = [3] * 5 + [0] * 4 + [3] + [0] * 11, every(60, 21)
    times[where] += leap
    assert [(alert.fired, alert.end) for alert in find_alerts(scores, timestamps=times)] == [(0, 9)]


@pytest.mark.parametrize("threshold", [-5, 0.5, 1000])
@pytest.mark.parametrize("score", [np.nan, -10])
def test_a_value_past_a_limit_alerts_at_any_threshold_even_unscored(threshold, score):
    values = np.full((100, 2), 5.0)
    values[10, 1], values[30:35, 0], values[70] = 7.5, [-1, -3, -2, -1, -1], np.inf
    values[50] = 0, 7
    scores, times = np.full(100, score), every(300, 100)
    lone, held = find_alerts(scores, threshold, timestamps=times, values=values, min=0, max=7)
    assert (lone.kind, lone.fired, lone.end, lone.severity, lone.blame) == ("limit", 10, 10, "warning", (1,))
    assert (held.fired, held.paged, held.end, held.observed) == (30, 32, 34, -3)
    assert held.summary == "Channel 0: -3, below the limit of 0"


def test_an_alert_keeps_the_blamed_channels_value_and_band_at_its_peak():
    values, bands = np.arange(6.0).reshape(3, 2), np.arange(18.0).reshape(3, 2, 3)
    notes = np.zeros((3, WIDTH), np.int16)
    notes[:, BLAME] = 1, 2, 1
    [alert] = find_alerts([2, 3, 2], notes=notes, values=values, bands=bands)
    assert (alert.observed, alert.expected, alert.lower, alert.upper) == (3, 9, 10, 11)


def test_debounce_waits_for_flagged_samples_in_a_row():
    [alert] = find_alerts([2, 2, 0, 2, np.nan, 2, 2], debounce=3)
    assert (alert.start, alert.fired, alert.end) == (3, 6, None)


def test_an_alert_takes_the_latest_kind_of_the_channel_blamed_at_its_peak():
    scores, notes = np.zeros(100), np.zeros((100, WIDTH), np.int16)
    scores[10:13] = 5, 3, 2
    notes[10:13, KIND], notes[10:13, BLAME] = (SPIKE, LEVEL_SHIFT, NOISE), (2, 2, 1)
    notes[10, LAG], notes[13:, ADAPTED] = 4, 1
    [alert] = find_alerts(scores, notes=notes)
    assert (alert.start, alert.kind, alert.blame, alert.outcome) == (6, "level shift", (1,), "adapted")
