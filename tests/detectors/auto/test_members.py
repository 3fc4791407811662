"""What `auto` adds for a waveform, against a plain version that keeps the whole past."""

import numpy as np
import pytest
from scipy.signal import lfilter

from monitor.detectors.auto import baseline, members, signals, waveform


def noise(samples):
    return np.random.default_rng(0).normal(size=samples)


def record(dtype, **fields):
    made = np.zeros(1, dtype)
    for name, value in fields.items():
        made[name] = value
    return made[0]


def fading(values, rate):
    return lfilter([rate], [1, rate - 1], values)


def test_signals_follow_their_formulas():
    values, weights = noise(500) / 2, noise(signals.ORDER) / 10
    source = record(signals.SOURCE, unit=2.0, center=5.0, low=-9.0, high=9.0, weights=weights)
    derived = np.empty((signals.SIGNALS, len(values)))
    signals.derive(source, 5 + 2 * values, derived)
    changes = np.diff(values, prepend=0)
    miss = lfilter(np.r_[1, -weights], 1, changes)
    level = values - np.r_[0, (values.cumsum() / np.arange(1, 501))[:-1]]
    expected = [level, miss, values, level, abs(miss), abs(changes)]
    np.testing.assert_allclose(derived, expected, atol=1e-12)


def test_a_far_value_pulls_the_level_no_harder_than_one_at_three_deviations():
    source = record(signals.SOURCE, unit=1.0, low=-99.0, high=99.0, deviation=2.0, seen=signals.MEMORY)
    signals.derive(source, np.array([50.0]), np.empty((signals.SIGNALS, 1)))
    assert source["level"] == 6 / signals.MEMORY


def test_an_outlier_keeps_its_size_in_two_signals_only():
    derived = np.empty((signals.SIGNALS, 1))
    signals.derive(record(signals.SOURCE, unit=1.0, low=-3.0, high=3.0), np.array([1e6]), derived)
    assert derived[:, 0].tolist() == [1e6, 1e6, 9, 9, 9, 9]


def test_only_a_gap_of_the_usual_length_holds_the_last_value():
    values = np.where(np.arange(600) % 3 == 0, noise(600), np.nan)
    values[400:500] = np.nan
    derived = np.empty((signals.SIGNALS, len(values)))
    signals.derive(record(signals.SOURCE, unit=1.0, low=-9.0, high=9.0), values, derived)
    np.testing.assert_array_equal(derived[signals.VALUE, 300:399], np.repeat(values[300:399:3], 3))
    assert np.isnan(derived[signals.VALUE, 405:501]).all()


def readings(measure, values, span, stride, history=0, typical=0.1):
    member = record(
        members.MEMBER,
        measure=measure,
        span=span,
        stride=stride,
        history=history,
        typical=typical,
        power=1.0,
    )
    memory, logarithms = np.zeros(members.memory_size(measure, span, history), "f4"), np.empty(len(values))
    members.measure(member, memory, values, logarithms)
    return np.exp(logarithms[stride - 1 :: stride])


@pytest.mark.parametrize(("span", "stride"), [(1, 1), (4, 1), (8, 16)])
def test_size_and_quiet_are_sliding_means(span, stride):
    values = abs(noise(640))
    means = lfilter(np.ones(span * stride), span * stride, values)[stride - 1 :: stride]
    size = readings(members.SIZE, values, span, stride)
    np.testing.assert_allclose(size, means + 0.05 + members.RESOLUTION, rtol=1e-6)
    np.testing.assert_allclose(readings(members.QUIET, values, span, stride), 1 / (means + 0.002), rtol=1e-6)


def profile(steps, span, history, rate, inherited):
    """The least faded sum of squared differences to an earlier stretch, with every sum written out."""
    nearest = np.zeros(len(steps))
    for now in range(2 * span + 1, len(steps)):
        lags = span + np.arange(min(history, now - 2 * span))
        ages = np.arange(min(now + 1, 200))
        earlier = np.r_[steps, np.zeros(span + history)][now - lags[:, None] - ages]  # zeros before the start
        sums = (steps[now - ages] - earlier) ** 2 @ (1 - rate) ** ages
        nearest[now] = (sums + inherited * nearest[now - lags]).min()
    return nearest


@pytest.mark.parametrize("measure", [members.SHAPE, members.FORM, members.ROUGHNESS, members.COURSE])
@pytest.mark.parametrize(("span", "stride"), [(4, 1), (16, 3)])
def test_searches_equal_brute_force(measure, span, stride):
    values, history, rate = abs(noise(2000 * stride)), 60, 2 / span
    steps = values.reshape(-1, stride).mean(axis=1)
    if measure == members.ROUGHNESS:
        steps = np.log(steps + 0.03)
    elif measure != members.COURSE:
        steps -= np.r_[0, fading(steps, rate)[:-1]]
    if measure == members.FORM:
        steps /= np.sqrt(fading(steps**2 + 1e-4 - 1, rate) + 1)
    inherited = members.INHERITED * (measure in (members.SHAPE, members.COURSE))
    nearest = profile(steps, span, history, rate, inherited)
    settled = slice(1700, None)  # a lag's first distance is an estimate, which fades
    np.testing.assert_allclose(
        readings(measure, values, span, stride, history)[settled],
        np.sqrt(nearest * rate)[settled] + members.RESOLUTION,
        rtol=1e-3,
    )


def test_a_rhythm_reads_high_just_where_a_beat_is_missing():
    beats = 1.0 * (np.arange(3000) % 150 == 0)
    beats[2400] = 0
    rhythm = readings(members.RHYTHM, beats, 32, 1, history=1024, typical=0.01)
    assert (1000 + np.flatnonzero(rhythm[1000:] > 2)).tolist() == [2400]


def test_surprise_is_measured_against_earlier_block_maxima():
    values, block = noise(1010), 20
    judged = values.copy()
    baseline.compare(record(baseline.BASELINE, skip=9, needed=1000, block=block, give=1.0), judged)
    tops = values[9:1009].reshape(-1, block).max(axis=1)
    spread = tops.max() - tops.mean() + tops.std() / 2
    assert np.isnan(judged[:1009]).all()
    assert judged[1009] == pytest.approx((values[1009] - tops.mean()) / spread, rel=0.01)


def test_a_waveforms_features_are_the_surprises_their_fading_maxima_and_what_beats_the_records():
    count, samples = waveform.MEMBERS, 2 * waveform.DELAY
    surprises, state = noise(count * samples).reshape(count, -1), record(waveform.SURPRISES, records=1.5)
    inputs = np.empty((samples, waveform.WAVEFORM_FEATURES), "f4")
    for row in range(waveform.DELAY):
        waveform.summarise(state, surprises, row, inputs[row])
    now = surprises[:, : waveform.DELAY].clip(0)
    fading = waveform.LINGER ** np.arange(waveform.DELAY)[::-1]
    lingering, novel = (now * fading).max(axis=1), ((now - 1.5).clip(0) * fading).max(axis=1)
    expected = [*4 * now[:, -1], *4 * lingering, *8 * novel, now[:, -1] @ now[:, -1], lingering @ lingering]
    np.testing.assert_allclose(
        inputs[waveform.DELAY - 1, : len(expected)], np.log2(np.add(expected, 1)), atol=0.09
    )
