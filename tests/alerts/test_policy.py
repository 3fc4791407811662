import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from monitor.alerts.alert import find_alerts
from monitor.alerts.notes import ADAPTED, BLAME, KIND, LAG, LEVEL_SHIFT, NOISE, SPIKE, WIDTH
from monitor.alerts.policy import EPISODE, ESCALATION, HOLD, PAUSE, RELEASE, follow, room

runs = st.lists(st.tuples(st.sampled_from([0.1, 0.9, 1.0, 2.0, 9.0, np.nan]), st.integers(1, 60)), min_size=1)
score_series = runs.map(lambda pairs: np.repeat(*zip(*pairs, strict=True)))


def plain(scores):
    """Each alert as [fired, last loud sample, peak]."""
    alerts, quiet = [], HOLD
    for index, score in enumerate(scores):
        if np.isnan(score):
            continue
        if score >= 1 and (quiet >= HOLD or (quiet >= PAUSE and score >= ESCALATION * alerts[-1][2])):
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


@given(score_series, st.integers(1, 70))
def test_chunks_change_no_alert(scores, chunk):
    current, fired = np.zeros(1, EPISODE), []
    no_notes, no_times = np.empty((0, WIDTH), np.int16), np.empty(0, np.int64)
    for first in range(0, len(scores), chunk):
        closed = np.empty(room(chunk), EPISODE)
        count = follow(current, 0, 1.0, 1, first, scores[first:][:chunk], no_notes, no_times, closed, 0)
        fired += closed["fired"][:count].tolist()
    assert fired == [alert.fired for alert in find_alerts(scores) if alert.end is not None]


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
