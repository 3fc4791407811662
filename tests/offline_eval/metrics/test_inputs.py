import functools
import subprocess
import sys

import numpy as np
import pytest

import offline_eval
from offline_eval import event_ranges, labels_from_ranges, on_same_samples, roc_auc

NAN = np.nan
METRICS = [
    offline_eval.best_f1,
    offline_eval.roc_auc,
    offline_eval.pr_auc,
    offline_eval.point_adjusted_f1,
    functools.partial(offline_eval.vus_pr, window=2),
    functools.partial(offline_eval.vus_roc, window=2),
]


@pytest.mark.parametrize("metric", [*METRICS, offline_eval.ucr_top1])
@pytest.mark.parametrize(
    ("labels", "scores", "cause"),
    [
        ([0, 0], [1, 2], "no sample is labelled anomalous"),
        ([], [], "no sample is labelled anomalous"),
        ([1, 1], [1, 2], "every sample is labelled anomalous"),
        ([0, 1, 0], [1, 2], "3 labels but 2 scores"),
        ([1, -1], [1, 2], "index 1 is -1"),
        ([0.2, 0.9], [0, 1], "must be 0 or 1"),
        ([0, NAN, 1], [1, 2, 3], "index 1 is nan"),
        (["Normal", "Attack"], [1, 2], "'Normal'"),
        ([0, 1], [[1, 2], [3, 4]], r"shape \(n,\)"),
        ([0, 1], [NAN, NAN], "every score is NaN|no score"),
    ],
)
def test_bad_input_is_refused_with_its_cause(metric, labels, scores, cause):
    with pytest.raises(ValueError, match=cause):
        metric(labels, scores)


@pytest.mark.parametrize("metric", METRICS)
def test_samples_with_a_nan_score_are_left_out(metric):
    assert metric([1, 0, 0, 1, 1, 0], [NAN, 3, NAN, 2, 5, 1]) == metric([0, 1, 1, 0], [3, 2, 5, 1])
    with pytest.raises(ValueError, match="no sample with a score is labelled anomalous"):
        metric([1, 0, 0], [NAN, 1, 2])


@pytest.mark.parametrize("metric", METRICS)
def test_read_only_columns_are_taken_and_left_unchanged(metric):
    labels, scores = np.array([[0.0], [1], [0]]), np.array([[3.0], [2], [1]])
    labels.flags.writeable = scores.flags.writeable = False
    assert metric(labels, scores) == metric([0, 1, 0], [3, 2, 1])


def test_a_detector_gains_nothing_by_skipping_what_it_would_miss():
    labels = [0, 1, 0, 1]
    same = on_same_samples({"shy": [NAN, NAN, -9, -5], "other": [NAN, 1, 2, 3]})
    assert np.isnan(same["shy"][0])
    assert roc_auc(labels, same["shy"]) == 0.5


def test_ranges_that_overlap_repeat_or_touch_are_merged():
    starts, ends = event_ranges(labels_from_ranges([(4, 6), (1, 4), (1, 4), (7, 7), (9, 9)], 10))
    assert (starts.tolist(), ends.tolist()) == ([1, 9], [7, 9])
    assert not labels_from_ranges([], 3).any()


@pytest.mark.parametrize(("start", "end"), [(8, 10), (-1, 2), (5, 4)])
def test_an_impossible_range_is_named(start, end):
    with pytest.raises(ValueError, match=f"range {start}-{end}"):
        labels_from_ranges([(0, 1), (start, end)], 10)


def test_importing_the_package_loads_no_heavy_library():
    code = "import sys, offline_eval.audits; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"scipy", "sklearn", "plotly", "numba", "pyarrow", "monitor"} & set(loaded.split())


@pytest.mark.parametrize("metric", METRICS)
def test_a_masked_score_is_missing(metric):
    labels, scores = [0, 1, 1, 0], np.ma.array([9, 0.8, 0.9, 0.2], mask=[1, 0, 0, 0])
    assert metric(labels, scores) == metric(labels, scores.filled(NAN))
