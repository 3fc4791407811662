import numpy as np
import pytest
from scipy.signal import lfilter

import monitor
from monitor.client.simulation import sensors
from monitor.detectors.auto.departure import DEPARTURE, depart

STEPS = np.arange(6000)[:, None]


def noise(channels, seed=0):
    return np.random.default_rng(seed).normal(size=(len(STEPS), channels))


def coupled(channels, memory=0.0):
    """Channels that follow one load."""
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise(1, seed=1), axis=0) + 0.2 * noise(channels)


def alerts(values, **options):
    return monitor.score(values, detector="auto", **options).alerts


HEALTHY = {
    "noise": noise,
    "copies": coupled,
    "random walks": lambda channels: noise(channels).cumsum(axis=0),
    "unrelated waves": lambda channels: np.sin(STEPS / np.linspace(3, 30, channels)) + 0.1 * noise(channels),
    "trends": lambda channels: STEPS / 100 + noise(channels),
    "a regular job": lambda channels: 20 * (STEPS % 288 == 0) + noise(channels),
}


@pytest.mark.parametrize("kind", HEALTHY)
@pytest.mark.parametrize(("channels", "samples"), [(4, 6000), (64, 2500)])
def test_healthy_channels_stay_quiet(kind, channels, samples):
    scores = monitor.score(HEALTHY[kind](channels)[:samples], detector="auto").score[1000:]
    assert np.mean(scores >= 1) < 0.002


def test_one_spike_among_the_most_channels_alerts_and_nothing_else_does():
    values = noise(512)[:1400]
    values[1300, 77] += 20
    assert [(alert.fired, alert.blame[0]) for alert in alerts(values, history=128)] == [(1300, 77)]


@pytest.mark.parametrize("memory", [0.0, 0.9])
def test_a_channel_that_leaves_the_others_but_not_its_range_alerts(memory):
    values = coupled(5, memory)
    values[4000:4400, 3] = values[2000:2400, 3]
    [alert] = alerts(values)
    assert 4000 <= alert.fired < 4020
    assert 4390 <= alert.end < 4600
    assert (alert.blame[0], alert.outcome) == (3, "recovered")


def test_such_an_alert_is_of_the_kind_relation_and_no_channel_shows_it_alone():
    values = coupled(3)
    values[4000:4400, 1] *= -1
    assert [alert.kind for alert in alerts(values)] == ["relation"]
    assert not any(4000 <= alert.fired < 4400 for alert in alerts(values[:, 1]))


def test_relations_are_watched_through_gaps():
    values = coupled(4)
    values[np.random.default_rng(2).random(values.shape) < 0.1] = np.nan
    values[2000:3000, 0] = np.nan
    values[4000:4400, 1] *= -1
    [alert] = [alert for alert in alerts(values) if alert.peak > 2]
    assert 4000 <= alert.fired < 4030
    assert alert.blame[0] == 1


def test_a_small_shift_in_many_channels_alerts():
    values = noise(16)
    values[4000:4300] += 0.8
    assert any(4000 <= alert.fired < 4050 for alert in alerts(values))


def test_a_new_normal_alerts_once_and_a_later_spike_again():
    values = noise(4)
    values[2000:, 2] += 20
    values[5500, 2] += 15
    step, spike = alerts(values)
    assert (step.fired, step.outcome, spike.fired) == (2000, "adapted", 5500)


def test_a_fault_that_comes_back_alerts_again():
    values = coupled(4)
    for start in (2000, 3000, 4000, 5000):
        values[start : start + 200, 1] *= -1
    assert [round(alert.fired, -2) for alert in alerts(values)] == [2000, 3000, 4000, 5000]


def test_a_departure_is_the_averages_distance_from_its_past():
    values = noise(1)[:600, 0].cumsum() / 10 + noise(1, seed=1)[:600, 0]
    track = np.zeros(1, DEPARTURE)
    track["rate"] = 0.1
    departures = [depart(track[0], value, True) for value in values]
    averages = [values[0]]
    for count, value in enumerate(values[1:], 2):
        averages.append(averages[-1] + max(0.1, 1 / count) * (value - averages[-1]))
    for now in range(50, len(values)):
        past = np.array(averages[:now])
        steadiness = min(np.sum(np.diff(past) ** 2) / now / (0.2 * past.var()), 1)
        expected = (averages[now] - past.mean()) / past.std() * steadiness**0.2 / (1 + 20 / (now + 1))
        assert departures[now] == pytest.approx(expected, rel=1e-4)


@pytest.mark.xfail(
    reason="without timestamps, the first weekend is `stuck` and the clog is missed", strict=True
)
def test_a_broken_relation_is_not_renamed_as_it_fades():
    [pump] = (sensor for sensor in sensors(0.0) if sensor.name == "pump")
    assert [alert.kind for alert in monitor.score(pump.values, 2000).alerts] == ["relation"]
