import importlib.util
import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from monitor.detectors.channels_kernel import COLUMNS
from monitor.detectors.matrix_profile import kernel as layout
from monitor.detectors.matrix_profile.detector import MatrixProfile, choose_window

TRAIN = 200
STUMPY = """
import sys, numpy, stumpy
values = numpy.frombuffer(sys.stdin.buffer.read()).copy()
stream = stumpy.stumpi(values[:200], 24, egress=False)
for value in values[200:]:
    stream.update(value)
sys.stdout.buffer.write(stream.left_P_.tobytes())
"""


def walk(length, seed=0):
    return np.random.default_rng(seed).normal(size=length).cumsum()


def distances(values, **options):
    """The profile after the warm-up: in the values' own unit, unless it is z-normalised."""
    detector = MatrixProfile(**options).fit(values[:TRAIN])
    state = detector.state[COLUMNS:]
    unit = 1.0 if detector.normalize else state[layout.UNIT]
    return detector.update(values[TRAIN:]) * state[layout.LEVEL] * unit


def brute_force(values, window, history, normalize=False):
    windows = sliding_window_view(values, window)
    windows = windows - windows.mean(axis=1, keepdims=True)
    if normalize:
        windows /= windows.std(axis=1, keepdims=True)
    profile = []
    for start in range(TRAIN - window + 1, len(windows)):
        earlier = windows[max(start + window - history, 0) : start - int(np.ceil(window / 4))]
        profile.append(np.linalg.norm(earlier - windows[start], axis=1).min())
    return profile


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize(("window", "history"), [(4, 64), (13, 150), (50, 333), (32, 2048)])
def test_equals_brute_force(window, history, normalize):
    values = walk(1200)
    ours = distances(values, window=window, history=history, normalize=normalize)
    np.testing.assert_allclose(ours, brute_force(values, window, history, normalize), rtol=1e-6, atol=1e-6)


def test_equals_the_left_profile_of_stumpy(require):
    require(importlib.util.find_spec("stumpy"), "needs stumpy")
    values = walk(500)
    # Compiling STUMPY takes half a minute; interpreted, this takes a second.
    output = subprocess.check_output(
        [sys.executable, "-c", STUMPY],
        input=values.tobytes(),
        env={**os.environ, "NUMBA_DISABLE_JIT": "1"},
    )
    ours = distances(values, window=24, normalize=True)
    np.testing.assert_allclose(ours, np.frombuffer(output)[-len(ours) :], rtol=1e-6)


def test_a_huge_value_leaves_no_error_behind():
    values = walk(1500)
    spiked = values.copy()
    spiked[400] = 1e300
    after = 700 - TRAIN
    np.testing.assert_allclose(
        distances(spiked, window=16, history=256)[after:], brute_force(values, 16, 256)[after:], rtol=1e-5
    )


@pytest.mark.parametrize(("period", "window"), [(50, 50), (7, 21), (131, 131)])
def test_the_window_is_a_whole_number_of_periods(period, window):
    noise = np.random.default_rng(0).normal(0, 0.2, 2000)
    assert choose_window(np.sin(np.arange(2000) * 2 * np.pi / period) + noise, 256) == window


def test_a_shape_inside_the_usual_range_scores_above_one():
    values = np.sin(np.arange(3000) * 2 * np.pi / 60) + np.random.default_rng(0).normal(0, 0.05, 3000)
    values[2000:2030] = np.abs(values[2000:2030])
    scores = MatrixProfile().fit(values[:1000]).update(values[1000:])
    assert scores[:1000].max() < 1 < scores[1000:1060].max()


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"history": 10}, "history must be"), ({"window": 2}, "window must be"), ({"window": 99}, "of 396")],
)
def test_impossible_settings_name_their_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        MatrixProfile(**options).fit(walk(TRAIN))


def test_whole_numbers_may_come_as_floats():
    scores = [
        MatrixProfile(history=kind(256), window=kind(16)).fit(walk(TRAIN)).update(walk(50, 1))
        for kind in (int, float)
    ]
    np.testing.assert_array_equal(*scores)


@pytest.mark.parametrize(("level", "blip"), [(0.0, 1e-6), (1e9, 0.5)])
def test_a_small_blip_in_a_constant_stands_out(level, blip):
    scores = MatrixProfile().fit(np.full(TRAIN, level)).update(level + blip * (np.arange(400) == 100))
    assert scores[:100].max() < 1 < scores[100]
    assert scores[200:].max() < 0.8
