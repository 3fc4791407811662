from types import SimpleNamespace as Span

import numpy as np
import pandas as pd
import pytest

import offline_eval
from offline_eval import Series, baseline_scores, event_metrics, incident_f1, roc_auc, vus_window
from offline_eval.audits import audit
from offline_eval.calibration import calibrate
from offline_eval.report import evaluate, summary

SIZE = 3000
LABELS = np.arange(SIZE) // 10 == 250
SCORES = np.where(np.arange(SIZE) < 100, np.nan, np.random.default_rng(0).random(SIZE) + LABELS / 2)
TIMES = np.datetime64("2026-03-28T00:00", "ns") + np.arange(SIZE) * np.timedelta64(1, "m")
ALERTS = [Span(fired=700, end=710), Span(fired=2502, end=2520)]


def index(unit="s", zone="Europe/Berlin"):
    return pd.DatetimeIndex(TIMES, tz="UTC").tz_convert(zone).as_unit(unit)


@pytest.mark.parametrize("label_type", ["bool", "boolean", "Int64", "bool[pyarrow]"])
@pytest.mark.parametrize("score_type", ["float64", "Float64", "double[pyarrow]"])
def test_columns_of_any_type_give_the_figures_of_arrays(label_type, score_type):
    labels, scores = pd.Series(LABELS, index()).astype(label_type), pd.Series(SCORES, index(), score_type)
    for metric in (offline_eval.best_f1, roc_auc, offline_eval.point_adjusted_f1, offline_eval.ucr_top1):
        assert metric(labels, scores) == metric(LABELS, SCORES)
    assert vus_window(scores) == vus_window(SCORES)
    assert np.array_equal(baseline_scores(scores.to_frame())["3-sigma"], baseline_scores(SCORES)["3-sigma"])


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_times_of_any_unit_and_zone_count_the_same_given_or_as_an_index(unit, zone):
    times = index(unit, zone)
    for metric in (incident_f1, event_metrics):
        right = metric(LABELS, ALERTS, timestamps=TIMES)
        assert metric(pd.Series(LABELS, times), ALERTS) == right
        for given in (times, times.to_series(), times.to_series().convert_dtypes(dtype_backend="pyarrow")):
            assert metric(LABELS, ALERTS, timestamps=given) == right
    assert calibrate(pd.Series(SCORES, times), budget="1/day").interval == 60


def test_labels_in_another_order_are_matched_by_their_index():
    labels, scores = pd.Series(LABELS, index()), pd.Series(SCORES, index())
    assert roc_auc(labels.sort_values(), scores) == roc_auc(LABELS, SCORES)
    assert roc_auc(labels.reset_index(drop=True), scores) == roc_auc(LABELS, SCORES)


def test_a_missing_label_or_time_is_named():
    with pytest.raises(ValueError, match="index 1 is nan"):
        roc_auc(pd.Series([True, None, False], dtype="boolean"), [1, 2, 3])
    with pytest.raises(ValueError, match="timestamp at index 1 is missing"):
        incident_f1([0, 1], [], pd.DatetimeIndex(["2026-01-01", None]))


def test_a_series_of_pandas_columns_is_audited_and_reported_on():
    frame = pd.DataFrame({"flow": SCORES, "heat": -SCORES}, index(), dtype="Float64")
    ours = Series("s", frame, labels=pd.Series(LABELS, index(), "boolean"), scores=frame["flow"])
    plain = Series("s", np.c_[SCORES, -SCORES], ("flow", "heat"), TIMES.view(np.int64), LABELS, SCORES)
    assert audit(ours) == audit(plain)
    assert summary(evaluate(ours)) == summary(evaluate(plain))
