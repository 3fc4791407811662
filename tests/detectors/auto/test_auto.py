"""Streams on which monitors are known to miss a fault or never stop alerting. All are simulated."""

import numpy as np
import pytest

import monitor
from monitor.detectors.auto.detector import Auto
from offline_eval.readers import ReadOptions, read

TRAIN = 1000


def noise(samples, seed=0):
    return np.random.default_rng(seed).normal(size=samples)


def sine(samples, period=100):
    return np.sin(np.arange(samples) * 2 * np.pi / period) + 0.05 * noise(samples)


def alerts(values, train=TRAIN, **options):
    return monitor.score(values, train, "auto", **options).alerts


def fired(found, start, stop):
    return [alert for alert in found if start <= alert.fired < stop]


def test_long_noise_is_quiet():
    assert len(alerts(noise(200_000))) <= 2


def test_the_artificial_series_of_nab_without_anomalies_are_quiet(data):
    names = ("art_daily_no_noise*", "art_daily_perfect*", "art_daily_small*", "art_flatline*", "art_noisy*")
    counts = [len(alerts(series.values, 750)) for series in read(data / "nab.zip", ReadOptions(only=names))]
    assert len(counts) == 5
    assert max(counts) <= 1


@pytest.mark.parametrize("train", [64, 100, 400, 30_000])
def test_any_warmup_gives_a_quiet_detector_that_sees_a_spike(train):
    values = noise(train + 6000)
    values[train + 5000] += 15
    found = alerts(values, train)
    assert fired(found, train + 5000, train + 5001)
    assert len(found) <= 3


@pytest.mark.parametrize("step", [20, -20, 1e6])
def test_a_step_alerts_once_and_is_learned(step):
    values = noise(9000)
    values[3000:] += step
    [alert] = alerts(values)
    assert (alert.fired, alert.kind, alert.outcome) == (3000, "level shift", "adapted")
    assert alert.end < 4200


def test_a_step_alerts_once_whenever_it_comes():
    for seed, start in enumerate(range(1500, 3000, 75)):
        values = noise(start + 2500, seed)
        values[start:] += 20
        assert [alert.fired for alert in fired(alerts(values), start, len(values))] == [start]


@pytest.mark.parametrize("code", [1e9, -9999])
@pytest.mark.parametrize("length", [1000, 5000])
def test_a_long_run_of_error_codes_hides_no_later_spike(code, length, request):
    if (code, length) == (1e9, 5000):
        request.applymarker(
            pytest.mark.xfail(reason="so large a code, once learned, blunts the detector", strict=True)
        )
    values = noise(length + 6001)
    values[2000 : 2000 + length] = code
    values[[length + 2700, length + 6000]] += 15
    found = fired(alerts(values), length + 2700, len(values))
    assert [alert.fired - length for alert in found] == [2700, 6000]


def test_a_standstill_does_not_blunt_the_detector():
    running = noise(6000)
    running[5000] += 12
    stopped = running.copy()
    stopped[2000:3500] = stopped[1999]
    before, after = (monitor.score(values, TRAIN).score[5000] for values in (running, stopped))
    assert after > 0.6 * before


def test_a_spike_on_a_learned_level_alerts():
    values = noise(7000)
    values[3000:] += 20
    values[5000] += 15
    assert [(alert.fired, alert.kind) for alert in alerts(values)] == [(3000, "level shift"), (5000, "spike")]


def test_a_shift_that_ends_is_said_to_have_recovered():
    values = noise(5000)
    values[3000:3100] += 10
    [alert] = alerts(values)
    assert (alert.start, alert.kind, alert.outcome) == (3000, "level shift", "recovered")


def test_a_fault_that_comes_back_alerts_each_time():
    values = noise(12_000)
    returns = [2000, 3300, 5100, 7000, 8200, 11_000]
    values[returns] += 15
    found = alerts(values)
    assert [(alert.fired, alert.kind, alert.outcome) for alert in found] == [
        (index, "spike", "recovered") for index in returns
    ]


@pytest.mark.parametrize(("size", "length"), [(8, 200), (8, 500), (15, 300), (15, 500)])
def test_a_shift_that_comes_back_is_one_alert_each_time_for_as_long_as_it_lasts(size, length):
    values, returns = noise(15_000), [4000, 7000, 10_000, 13_000]
    for start in returns:
        values[start : start + length] += size
    found = alerts(values)
    assert len(found) == len(returns)
    for alert, start in zip(found, returns, strict=True):
        assert start <= alert.fired < start + 100
        assert start + length - 1 <= alert.end < start + length + 20


def test_a_wrong_cycle_that_comes_back_alerts_again():
    values, returns = sine(5000), [3058, 4058]
    for start in returns:
        values[start : start + 50] *= 0.3
    found = alerts(values)
    assert [len(fired(found, start, start + 150)) for start in returns] == [1, 1]
    assert found[-1].peak > 1.5


def test_a_larger_fault_scores_higher():
    peaks = []
    for size in (10, 100, 10_000):
        values = noise(2000)
        values[1500] += size
        peaks.append(alerts(values)[0].peak)
    assert 1.5 < peaks[0] < peaks[1] < peaks[2]
    assert peaks[1] > 4


def test_a_frozen_sensor_is_stuck():
    values = sine(6000)
    values[3010:] = values[3009]
    [alert] = alerts(values)
    assert alert.kind == "stuck"
    assert abs(alert.start - 3010) <= 10
    assert alert.fired <= 3050


@pytest.mark.parametrize("phase", range(0, 20, 2))
def test_a_quick_wave_that_freezes_is_stuck_and_no_level_shift(phase):
    values = sine(3500, period=20)
    values[2800 + phase :] = values[2799 + phase]
    assert [alert.kind for alert in alerts(values)] == ["stuck"]


def test_more_noise_is_called_noise():
    values = noise(9000)
    values[3000:] *= 5
    first, *later = alerts(values)
    assert (first.kind, first.outcome) == ("noise", "adapted")
    assert len(later) <= 1


def test_a_cycle_that_changes_its_course_is_a_shape():
    values = sine(5000)
    values[3050:3100] += 1.5 * np.sin(np.arange(50) * np.pi / 50) ** 2
    [alert] = alerts(values)
    assert alert.kind == "shape"
    assert 3040 <= alert.start <= alert.fired < 3100


def rare_counts(samples):
    return np.random.default_rng(0).poisson(0.01, samples).astype(float)


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda n: np.arange(n) // 60 % 2, id="valve"),
        pytest.param(rare_counts, id="rare counts"),
        pytest.param(lambda n: noise(n) + 0.01 * np.arange(n), id="disk filling"),
        pytest.param(lambda n: 15.0 * np.arange(n), id="clock"),
        pytest.param(lambda n: rare_counts(n).cumsum(), id="rare increments"),
        pytest.param(lambda n: noise(n).cumsum(), id="random walk"),
        pytest.param(lambda n: np.round(0.25 * noise(n)), id="coarse steps"),
        pytest.param(lambda n: np.exp(1.5 * noise(n)), id="heavy tail"),
        pytest.param(lambda n: np.where(noise(n, 1) > 1, np.nan, sine(n)), id="many missing"),
    ],
)
def test_awkward_normal_streams_do_not_alert_steadily(make):
    scores = monitor.score(make(40_000), TRAIN, "auto")
    assert len(scores.alerts) <= 8
    assert len(fired(scores.alerts, 20_000, 40_000)) <= 2
    assert np.mean(scores.score[TRAIN:] >= 1) < 0.02


@pytest.mark.parametrize(("period", "open_for"), [(317, 41), (413, 150)])
def test_a_slow_valve_alerts_only_when_it_sticks(period, open_for):
    values = 1.0 * (np.arange(12_000) % period < open_for)
    values[10_000:] = values[9999]
    [alert] = alerts(values)
    assert alert.kind == "stuck"
    assert 10_000 <= alert.fired < 10_000 + period


def test_the_zeros_between_rare_counts_are_no_drift():
    values = np.zeros(7000)
    values[[267, 496, 953, 1911, 2322, 2839, 3996, 4413, 4596, 6527, 6599]] = 1
    kinds = [alert.kind for alert in alerts(values)]
    assert kinds
    assert "drift" not in kinds


def test_a_gap_in_a_cycle_is_no_anomaly():
    values = sine(5000)
    values[3000:3137] = np.nan
    assert not alerts(values)


@pytest.mark.parametrize("every", [2, 3, 10])
@pytest.mark.parametrize("in_warmup", [True, False])
def test_a_spike_alerts_between_regular_gaps(every, in_warmup):
    values, time = noise(6000), np.arange(6000)
    values[(time % every > 0) & (in_warmup | (time > 2000))] = np.nan
    values[5520] += 15
    assert [alert.fired for alert in fired(alerts(values), 3000, 6000)] == [5520]


def test_a_spike_alerts_on_the_first_sample_after_a_gap():
    values = noise(4000)
    values[2990:3000] = np.nan
    values[3000] += 30
    assert [alert.fired for alert in alerts(values)] == [3000]


def flushed(*starts):
    """A pump's cycle, which a flush interrupts for 150 samples."""
    values = sine(31_000)
    for start in starts:
        values[start : start + 150] = 2 * np.sign(np.sin(np.arange(150) / 6)) + 0.05 * noise(150, start)
    return values


def test_a_rare_event_of_the_warmup_scores_lower_when_it_returns():
    seen, new = (
        monitor.score(flushed(*starts), 20_000).score[24_000:24_150] for starts in ([5000, 24_000], [24_000])
    )
    assert 2 < np.median(new) > np.median(seen)


def test_a_rare_event_of_the_warmup_does_not_hide_a_smaller_fault():
    values = flushed(5000)
    values[30_050:30_100] += 0.7 * np.sin(np.arange(50) * np.pi / 50) ** 2
    assert fired(alerts(values, train=20_000), 30_050, 30_150)


@pytest.mark.parametrize("height", [10, 50])
@pytest.mark.parametrize("factor", [0, 2])
def test_a_regular_spike_alerts_only_when_missing_or_doubled(height, factor):
    spikes = np.where(np.arange(9000) % 288 == 100, float(height), 0.0)
    odd = 100 + 20 * 288
    spikes[odd] *= factor
    [alert] = alerts(noise(9000) + spikes)
    assert odd <= alert.fired <= odd + 32


def test_wear_is_not_silently_learned():
    values = noise(14_000)
    values[10_000:] += np.linspace(0, 10, 4000)
    first = alerts(values)[0]
    assert 10_000 < first.fired < 11_500
    assert first.kind == "drift"


@pytest.mark.xfail(reason="a long rise may alert three or four times", strict=True)
def test_wear_that_goes_on_does_not_alert_again_and_again():
    for seed in range(6):
        values = noise(14_000, seed)
        values[10_000:] += np.linspace(0, 10, 4000)
        assert len(alerts(values)) <= 2


@pytest.mark.parametrize("starts", [[20_000], [22_400, 28_800]])
def test_one_or_two_faults_do_not_make_another_due(starts):
    values = noise(72_000)
    for start in starts:
        values[start : start + 40] += 200
    assert [alert.fired for alert in alerts(values)] == starts


@pytest.mark.parametrize(("direction", "count"), [("up", 0), ("down", 1)])
def test_a_direction_holds_for_the_whole_of_an_event(direction, count):
    values = noise(6000)
    values[3000:] -= 8
    assert len(alerts(values, direction=direction)) == count


@pytest.mark.parametrize(("history", "kibibytes"), [(None, 512), (512, 132)])
def test_history_bounds_the_state(history, kibibytes):
    assert Auto(history=history).fit(sine(TRAIN)).state.nbytes < kibibytes * 1024


def pages(values):
    return any(alert.paged for alert in alerts(values))


@pytest.mark.parametrize(
    "times",
    [
        [60, 210, 340, 455, 696, 898, 950, 1175, 1408, 1626],
        [2808, 2857, 3504, 4462, 5115, 5691, 6348, 6429, 6525],
        [148, 563, 932, 2537, 3110, 3595, 3596, 4374],
    ],
)
def test_the_waits_between_rare_counts_do_not_page(times):
    assert not pages(np.bincount(times, minlength=7000))


@pytest.mark.parametrize("shape", [np.positive, np.exp])
def test_a_frozen_sensor_pages(shape):
    values = shape(noise(2600))
    values[2000:] = values[1999]
    assert pages(values)
