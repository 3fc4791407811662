"""What every built-in detector must do beyond `check_detector`, on one channel and on many."""

import copy
import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import monitor
from monitor.alerts.alert import find_alerts
from monitor.detectors import DETECTORS
from monitor.detectors.driver import NO_BANDS, NO_NOTES
from monitor.detectors.times import NO_TIMES

TRAIN = 1000
REACH = 30  # an alert may fire this many samples after its cause

pytestmark = pytest.mark.parametrize("name", DETECTORS)
any_width = pytest.mark.parametrize("channels", [1, 3])


def noise(channels, samples=5000):
    return np.random.default_rng(7).normal(size=(samples, channels))


@functools.cache
def _fitted(name, channels):
    return monitor.detector(name).fit(noise(channels)[:TRAIN])


def fitted(name, channels):
    """A detector that has warmed up on `noise`."""
    return copy.deepcopy(_fitted(name, channels))


def scores_of(name, values):
    """The scores of `values`, whose warm-up is that of `noise`."""
    return np.concatenate([np.full(TRAIN, np.nan), fitted(name, values.shape[1]).update(values[TRAIN:])])


def assert_alerts_at(scores, index):
    assert any(index <= alert.fired <= index + REACH for alert in find_alerts(scores))
    assert scores[index : index + REACH].max() > 2 * np.nanquantile(scores[index - 500 : index], 0.9)


@any_width
def test_it_passes_the_checks_that_ship(name, channels):
    monitor.check_detector(name, channels=[channels], robust=True)


@any_width
def test_too_short_a_warmup_is_an_error_naming_the_minimum(name, channels):
    minimum = f"at least {DETECTORS[name].min_warmup} "
    for warmup in (noise(channels, 5), np.full((TRAIN, channels), np.nan)):
        with pytest.raises(ValueError, match=minimum):
            monitor.detector(name).fit(warmup)
        with pytest.raises(ValueError, match=minimum):
            monitor.score(warmup, len(warmup), name)
    with pytest.raises(ValueError, match=minimum):
        monitor.score(noise(channels), 5, name)


@any_width
def test_the_warmup_waits_for_enough_samples(name, channels):
    values = noise(channels, 2000)
    values[3:1200] = np.nan
    result = monitor.score(values, TRAIN, name)
    assert result.train == 1200 + DETECTORS[name].min_warmup - 3
    assert np.isnan(result.score[: result.train]).all()
    assert np.isfinite(result.score[result.train :]).all()


@any_width
@pytest.mark.parametrize("spike", [15, -15])
def test_spikes_score_high_both_ways(name, channels, spike):
    values = noise(channels)
    values[3000, -1] += spike
    scores = scores_of(name, values)
    assert scores[3000 : 3000 + REACH].max() > scores[TRAIN:3000].max()
    assert_alerts_at(scores, 3000)


@any_width
@pytest.mark.parametrize(("direction", "sign"), [("up", 1), ("down", -1)])
def test_a_direction_ignores_spikes_the_other_way(name, channels, direction, sign):
    values = noise(channels)
    values[2000, -1] -= 15 * sign
    values[4000, -1] += 15 * sign
    scores = monitor.score(values, TRAIN, name, direction=direction).score
    assert scores[2000 : 2000 + REACH].max() < 1
    assert_alerts_at(scores, 4000)


@any_width
@pytest.mark.parametrize("chunk", [7, 10_000])
def test_chunks_and_restarts_change_no_score(name, channels, chunk, tmp_path):
    values = noise(channels, 12_000 if chunk > 7 else 2500)
    values[1300:1310] = values[1700:1750:3, -1] = np.nan
    values[1500, 0] = 1e9
    detector, scores = fitted(name, channels), []
    for turn, first in enumerate(range(TRAIN, len(values), chunk)):
        scores.append(detector.update(values[first : first + chunk]))
        if turn % 101 == 0:
            monitor.save(detector, tmp_path / "detector")
            detector = monitor.load(tmp_path / "detector")
    np.testing.assert_array_equal(np.concatenate(scores), scores_of(name, values)[TRAIN:])


@any_width
def test_one_sample_gives_one_number(name, channels):
    values = noise(channels, TRAIN + 90)
    detector = fitted(name, channels)
    samples = values[TRAIN:, 0] if channels == 1 else values[TRAIN:]
    scores = [detector.update(sample if turn % 2 else sample.tolist()) for turn, sample in enumerate(samples)]
    assert all(isinstance(score, float) for score in scores)
    assert scores == scores_of(name, values)[TRAIN:].tolist()
    assert detector.update([]).shape == (0,)


@pytest.mark.parametrize(("channels", "unit"), [(1, "s"), (1, None), (3, "ns")])
def test_one_sample_with_its_timestamp_scores_as_in_a_chunk(name, channels, unit):
    values, seconds = noise(channels, TRAIN + 50), 1_700_000_000 + 600 * np.arange(TRAIN + 50)
    times = seconds.astype("M8[s]").astype(f"M8[{unit}]") if unit else seconds.tolist()
    detector = monitor.detector(name).fit(values[:TRAIN], times[:TRAIN])
    chunk = copy.deepcopy(detector).update(values[TRAIN:], times[TRAIN:])
    samples = values[TRAIN:, 0] if channels == 1 else values[TRAIN:]
    assert list(map(detector.update, samples, times[TRAIN:])) == chunk.tolist()


@any_width
def test_notes_and_located_scores_come_with_the_same_scores(name, channels):
    values = noise(channels)
    values[3000, -1] += 15
    values[2000] = np.nan
    score, located, *_ = fitted(name, channels).trace(values[TRAIN:])
    np.testing.assert_array_equal(score, scores_of(name, values)[TRAIN:])
    np.testing.assert_array_equal(np.isnan(located), np.isnan(score))
    assert abs(TRAIN + np.nanargmax(located) - 3000) <= 100


@any_width
def test_streams_in_one_batch_score_as_they_do_alone(name, channels):
    values = noise(channels)[TRAIN : TRAIN + 900]
    bounds = [(0, 1), (1, 1), (1, 600), (600, 900)]
    # At odd addresses, as in a buffer that holds many states.
    states = [np.concatenate([[0.0], fitted(name, channels).state])[1:] for _ in bounds]
    jobs = np.array([(s.ctypes.data, len(s), *rows) for s, rows in zip(states, bounds, strict=True)])
    scores = np.empty(len(values))
    monitor.detector(name).kernel(jobs, values, NO_TIMES, scores, NO_BANDS, NO_NOTES)
    alone = [fitted(name, channels).update(values[start:stop]) for start, stop in bounds]
    np.testing.assert_array_equal(scores, np.concatenate(alone))


@any_width
def test_fits_in_threads_give_the_same_bounded_state(name, channels):
    with ThreadPoolExecutor(2) as pool:
        fits = list(pool.map(lambda _: monitor.detector(name).fit(noise(channels)[:TRAIN]), range(2)))
    for detector in fits:
        assert detector.state.tobytes() == fitted(name, channels).state.tobytes()
        assert len(detector.state) <= detector.state_size(channels)


@any_width
def test_misuse_is_refused_with_the_cause(name, channels):
    with pytest.raises(ValueError, match="not fitted"):
        monitor.detector(name).update(1.0)
    with pytest.raises(ValueError, match=f"2 channels, but the warm-up had {channels}"):
        fitted(name, channels).update(np.zeros((4, 2)))


def test_the_faulty_channel_is_blamed_first(name):
    values = noise(3)
    for channel, index in enumerate([2000, 3000, 4000]):
        values[index, channel] += 15
    scores, *_, notes = fitted(name, 3).trace(values[TRAIN:])
    loudest = sorted(find_alerts(scores, notes=notes), key=lambda alert: alert.peak)[-3:]
    assert {(round(alert.fired, -3) + TRAIN, alert.blame[0]) for alert in loudest} == {
        (2000, 0),
        (3000, 1),
        (4000, 2),
    }


def test_missing_constant_and_binary_channels_do_not_disturb_the_others(name):
    values = noise(5)
    values[:, 0], values[:, 1], values[:, 2] = np.nan, 7.0, np.arange(len(values)) // 25 % 2
    values[2000:2500, 3] = np.nan
    values[3000, 4] += 15
    result = monitor.score(values, TRAIN, name)
    assert np.isfinite(result.score[TRAIN:]).all()
    assert np.mean(result.score[TRAIN:] >= 1) < 0.03
    assert_alerts_at(result.score, 3000)
    assert max(result.alerts, key=lambda alert: alert.peak).blame[0] == 4


def test_a_channel_that_starts_after_the_warmup_is_watched(name):
    values = noise(2)
    values[:1500, 1] = np.nan
    values[:, 1] += 500
    values[3000, 1] += 15
    result = monitor.score(values, TRAIN, name)
    assert np.mean(result.score[TRAIN:] >= 1) < 0.03
    assert_alerts_at(result.score, 3000)
