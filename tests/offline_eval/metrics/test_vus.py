import importlib
import importlib.util

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offline_eval import labels_from_ranges, pr_auc, roc_auc, vus, vus_window
from tests.offline_eval.metrics.cases import TIED, labelled


def assert_same_as_tsb_ad(tsb_ad, labels, scores, window):
    *_, roc, pr = tsb_ad("evaluation.basic_metrics").generate_curve(labels.astype(int), scores, window)
    ours = vus(labels, scores, window)
    assert (ours.pr, ours.roc) == pytest.approx((pr, roc), abs=1e-9, rel=0)


@given(labelled(TIED, 20) | labelled(st.floats(0, 1), 20), st.integers(0, 7))
def test_small_cases_equal_tsb_ad(tsb_ad, case, window):
    assert_same_as_tsb_ad(tsb_ad, *case, window)


@pytest.mark.parametrize(
    ("ranges", "length", "window"),
    [
        ([(0, 4), (995, 999)], 1000, 20),
        ([(300, 300), (304, 310), (313, 313), (330, 350), (700, 720)], 1000, 31),
        ([(3, 4)], 10, 40),
        ([(500, 600)], 1000, 0),
    ],
    ids=["at both ends", "margins that overlap", "window beyond the series", "no window"],
)
def test_edge_cases_equal_tsb_ad(tsb_ad, ranges, length, window):
    labels = labels_from_ranges(ranges, length)
    scores = np.random.default_rng(0).normal(size=length) + np.roll(labels, 3)
    assert_same_as_tsb_ad(tsb_ad, labels, scores, window)


def test_one_short_event_with_no_window_gives_the_plain_areas():
    labels, scores = np.arange(100) // 10 == 9, np.random.default_rng(0).random(100)
    volumes = vus(labels, scores, 0)
    assert (volumes.pr, volumes.roc) == pytest.approx((pr_auc(labels, scores), roc_auc(labels, scores)))


@pytest.mark.parametrize("window", [-1, 2.5, 10**9])
def test_an_impossible_window_is_refused(window):
    with pytest.raises(ValueError, match="window must be a whole number"):
        vus([0, 1], [0, 1], window)


@pytest.mark.parametrize("length", [150, 3000, 25_000])
def test_the_window_follows_the_leaderboards_rule(tsb_ad, length):
    for period in (2, 5, 6, 7, 48, 302, 303, 304, 390, 1000):
        values = np.sin(np.arange(length) * 2 * np.pi / period)
        values += np.random.default_rng(period).normal(5, 0.01, length)
        assert vus_window(values) == tsb_ad("utils.slidingWindows").find_length_rank(values)


def test_the_window_is_defined_for_gaps_constants_and_channels():
    values = np.sin(np.arange(3000) * 2 * np.pi / 40)
    values[100:110] = np.nan
    assert vus_window(np.column_stack([values, np.ones(3000)])) == 40
    assert {vus_window(each) for each in (np.full(500, 0.1), [np.nan] * 9, np.empty((9, 0)), [1.0])} == {125}


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_window_does_not_depend_on_the_scale(scale):
    assert vus_window(scale * np.sin(np.arange(2000) * 2 * np.pi / 50)) == 50


def test_the_volumes_do_not_depend_on_the_size_of_the_blocks(monkeypatch):
    random = np.random.default_rng(0)
    labels = random.random(3000) < 0.01
    scores = random.normal(size=len(labels)) + np.roll(labels, 9)
    whole = vus(labels, scores, 61)
    module = importlib.import_module("offline_eval.metrics.vus")
    monkeypatch.setattr(module, "_CELLS", 300)
    monkeypatch.setattr(module, "_PRODUCT", 1)
    assert vars(vus(labels, scores, 61)) == pytest.approx(vars(whole), abs=1e-12)
