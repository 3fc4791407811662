import re

import numpy as np
import pytest

import monitor
from monitor.detectors.auto.joint import JointAuto

DAY = 720  # samples, two minutes apart
NAMES = ["speed", "flow", "current", "vibration", "motor"]


def pump(days, speeds=None):
    """Simulated: it runs from 6 to 22 at two speeds, and its motor follows the load 40 minutes late."""
    rng, rows = np.random.default_rng(0), np.arange(days * DAY)
    hour = rows % DAY / 30 + rng.normal(0, 0.1, days).repeat(DAY)
    speed = (hour > 6) * (hour < 22) * rng.choice([0.7, 1], days * 8).repeat(DAY // 8)
    for part, value in speeds or ():
        speed[part] = value
    heat = np.convolve(speed**2, np.exp(-np.arange(300) / 20) / 20)[: len(rows)]
    exact = np.stack([speed, 80 * speed, 30 * speed**3, 0.1 + 2 * speed, 20 + 40 * heat], axis=1)
    values = exact * rng.normal(1, [0.002, 0.01, 0.01, 0.04, 0.005], exact.shape)
    return values, 1_767_571_200.0 + 120 * rows


def noon(day, hours=0):
    return day * DAY + DAY // 2 + 30 * hours


def alerts(values, times, **settings):
    result = monitor.score(values, timestamps=times, names=NAMES, **settings)
    return [alert for alert in result.alerts if alert.fired > 8 * DAY]


def test_starts_stops_gaps_and_a_wrong_timestamp_are_normal_and_in_the_band():
    values, times = pump(14)
    times[noon(9)] += 8 * 3600
    values[noon(10) :: 50, 0] = np.nan
    kept = np.r_[: noon(11, 8), noon(11, 11) : len(times)]
    result = monitor.score(values[kept], timestamps=times[kept])
    assert not [alert for alert in result.alerts if alert.fired > 8 * DAY]
    inside = (result.lower <= result.values) & (result.values <= result.upper)
    assert (inside[8 * DAY :].mean(axis=0) > 0.97).all()
    assert np.nanmedian((result.upper - result.lower)[8 * DAY :, 4]) < 14


@pytest.mark.parametrize(
    ("name", "change", "kind"),
    [
        ("flow", lambda x: 0.8 * x, "relation"),
        ("motor", lambda x: x + 15, "relation"),
        ("vibration", lambda x: x[0], "stuck"),
        ("speed", lambda x: 0.7 * x, None),
    ],
)
def test_a_fault_within_the_usual_range_blames_its_channel_and_ends(name, change, kind):
    fault = slice(noon(9), noon(9, 2))
    values, times = pump(10, [(fault, 1)])
    values[fault, NAMES.index(name)] = change(values[fault, NAMES.index(name)])
    [alert] = alerts(values, times)
    assert fault.start <= alert.fired < fault.start + 30
    assert alert.end < fault.stop + 8
    assert (alert.blame[0], alert.severity) == (name, "critical")
    assert kind in (None, alert.kind)


def test_a_mode_of_the_first_week_is_learned_and_a_later_one_alerts_each_time():
    slow = [(slice(noon(day), noon(day, 3)), 0.35) for day in (5, 9, 11)]
    assert not alerts(*pump(12, slow))
    found = alerts(*pump(12, slow[1:]))
    assert [(alert.fired // DAY, alert.blame[0]) for alert in found] == [(9, "speed"), (11, "speed")]


def test_wear_is_one_drift_that_grows_severe_and_says_when_it_reaches_the_limit():
    values, times = pump(30, [(slice(noon(day, -6), noon(day, 10)), 1) for day in range(9, 30)])
    values[:, 3] *= 1 + np.maximum(np.arange(len(times)) / DAY - 10, 0) / 10  # by 0.21 a day
    alert = alerts(values, times, max=100)[-1]
    assert (alert.kind, alert.blame[0], alert.end) == ("drift", "vibration", None)
    assert alert.fired < 13 * DAY < 18 * DAY < alert.paged
    rate, days = re.search(
        r"rising by (.*) a day, which reaches the limit of 100 in (.*) days", alert.summary
    ).groups()
    assert (float(rate), float(days)) == pytest.approx((0.21, 94 / 0.21), rel=0.2)


def test_the_other_channels_are_still_watched_when_the_load_is_missing():
    values, times = pump(10)
    values[9 * DAY :, 0], values[noon(9), 1] = np.nan, 90_000
    assert monitor.score(values, timestamps=times).score[noon(9)] > 1


@pytest.mark.parametrize("seed", range(12))
def test_no_reference_is_so_odd_that_its_fit_fails(seed):
    rng, (values, times) = np.random.default_rng(seed), pump(9)
    values = np.hstack([values, rng.random((len(times), 3)) < 0.02])
    for channel in rng.choice(8, 3):
        rows = rng.random(len(times)) < rng.choice([0.002, 0.03, 0.5, 1])
        values[rows, channel] = rng.choice([np.nan, np.inf, 0.1, 1e300, -9999, 1e-300])
    times = times if seed % 3 else rng.permutation(times)
    scores = monitor.score(values[::5], 200, timestamps=times[::5]).score
    assert np.isfinite(scores[200:]).all()


def test_error_codes_and_rare_flags_in_the_reference_hide_no_fault():
    fault = slice(noon(9), noon(9, 2))
    values, times = pump(10, [(fault, 1)])
    values[fault, 1] *= 0.8
    values[1500:1510, 1], values[2500:2520, 0] = 1e300, -9999
    values[:, 3] = np.random.default_rng(0).random(len(times)) < 0.02
    assert "flow" in [
        alert.blame[0] for alert in alerts(values, times) if alert.fired - fault.start in range(9)
    ]


def test_chunks_and_restarts_change_no_score(tmp_path):
    values, times = pump(9)
    detector, scores = monitor.detector().fit(values[:1000], times[:1000]), []
    for first in range(1000, len(times), 701):
        scores.append(detector.update(values[first : first + 701], times[first : first + 701]))
        monitor.save(detector, tmp_path / "pump")
        detector = monitor.load(tmp_path / "pump")
    np.testing.assert_array_equal(
        np.concatenate(scores), monitor.score(values, timestamps=times).score[1000:]
    )


def test_channels_that_follow_no_load_are_scored_as_before():
    values, times = np.random.default_rng(0).normal(size=(2500, 3)), 600.0 * np.arange(2500)
    scores = [monitor.score(values, 1000, kind, timestamps=times).score for kind in ("auto", JointAuto)]
    np.testing.assert_array_equal(*scores)
