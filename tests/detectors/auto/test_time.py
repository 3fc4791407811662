"""`auto` on simulated metrics with timestamps."""

import numpy as np
import pytest

import monitor

DAY = 1440


def traffic(days=26, skipped_night=None):
    """By the minute from a Monday: busy working days, quiet weekends, and a job at 02:00 for 20 minutes."""
    time = np.arange(days * DAY)
    hour, day = time % DAY / 60, time // DAY
    busy = np.clip(np.sin((hour - 7) * np.pi / 13), 0, None) * (hour > 7) * np.where(day % 7 < 5, 1, 0.2)
    job = (hour >= 2) & (hour < 2 + 1 / 3) & (day != skipped_night)
    values = np.random.default_rng(0).poisson(100 + 400 * busy + 250 * job).astype(float)
    return values, np.datetime64("2026-03-02", "s") + 60 * time


def late(result, start=14 * DAY):
    return [alert for alert in result.alerts if alert.fired >= start]


def test_days_weeks_and_a_nightly_job_are_learned_through_gaps():
    values, times = traffic()
    kept = np.arange(len(values)) % 5003 > 90
    result = monitor.score(values[kept], timestamps=times[kept])
    inside = (result.lower <= values[kept]) & (values[kept] <= result.upper)
    assert not late(result)
    assert inside[14 * DAY :].mean() > 0.99
    assert np.median((result.upper - result.lower)[14 * DAY :]) < 0.3 * np.ptp(values)


def test_a_job_that_does_not_run_alerts_within_two_hours():
    values, times = traffic(skipped_night=23)
    delays = [alert.fired - (23 * DAY + 120) for alert in late(monitor.score(values, timestamps=times))]
    assert 0 <= min(delays) <= max(delays) <= 120


def test_an_outage_pages_at_once_and_the_band_does_not_follow_it():
    values, times = traffic()
    outage = slice(23 * DAY + 12 * 60, 23 * DAY + 15 * 60)
    due = values[outage].copy()
    values[outage] = values[:180].min()
    result = monitor.score(values, timestamps=times)
    [alert] = late(result)
    assert outage.start <= alert.fired <= alert.paged <= outage.start + 5
    assert outage.stop - 1 <= alert.end <= outage.stop + 5
    np.testing.assert_allclose(result.expected[outage], due, rtol=0.2)


def test_summer_time_does_not_page():
    values, times = traffic()
    times[20 * DAY + 60 :] += 3600
    assert all(alert.paged is None for alert in late(monitor.score(values, timestamps=times)))


@pytest.mark.parametrize("wrong", ["1970-01-01", "1900-06-01", "2200-01-01"])
def test_one_wrong_timestamp_costs_nothing_that_was_learned(wrong):
    values, times = traffic()
    right = monitor.detector("auto").fit(values[:1000], times[:1000]).trace(values[1000:], times[1000:])
    times[22 * DAY] = np.datetime64(wrong)
    found = monitor.detector("auto").fit(values[:1000], times[:1000]).trace(values[1000:], times[1000:])
    np.testing.assert_allclose(found.bands[-3 * DAY :, 0, 0], right.bands[-3 * DAY :, 0, 0], rtol=0.1)


@pytest.mark.parametrize("chunk", [1, 7, 1000])
def test_chunks_change_no_score(chunk):
    values, times = traffic(days=3)
    whole, parts = (monitor.detector("auto").fit(values[:1000], times[:1000]) for _ in range(2))
    scores = [
        parts.update(values[at : at + chunk], times[at : at + chunk]) for at in range(1000, 3 * DAY, chunk)
    ]
    np.testing.assert_array_equal(np.concatenate(scores), whole.trace(values[1000:], times[1000:]).score)


def test_only_a_waveform_gets_members():
    values, times = traffic(days=8)
    wave = np.sin(np.arange(len(times)) / 10)
    sizes = [monitor.detector("auto").fit(each, times).state.nbytes / 1024 for each in (values, wave)]
    assert sizes[0] < 32 < 300 < sizes[1]


@pytest.mark.parametrize(("factor", "pages"), [(0.992, False), (0.97, True), (0, True)])
def test_a_stream_that_never_moved_pages_only_for_a_change_of_a_hundredth(factor, pages):
    times = np.datetime64("2026-03-02", "s") + 15 * np.arange(3000)
    values = np.where(np.arange(3000) < 2000, 5e11, 5e11 * factor)
    assert any(alert.paged for alert in monitor.score(values, timestamps=times).alerts) == pages
