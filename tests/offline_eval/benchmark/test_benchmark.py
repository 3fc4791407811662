from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from offline_eval import Series, labels_from_ranges, vus_pr, vus_window
from offline_eval.benchmark import ScoreFolder, run, summarise
from offline_eval.series import Blame

LENGTH, TRAIN = 3000, 500


def series(name="a", ranges=((2000, 2019),), **fields):
    labels = labels_from_ranges(ranges, LENGTH)
    values = np.random.default_rng(0).random((LENGTH, 1)) / 2 + labels[:, None]
    return Series(name, values, labels=labels, train=TRAIN, **fields)


def rows_of(many, detectors):
    return list(run(many, detectors))


def level(values, train):
    return values[:, 0]


def alert(fired, end, blame=()):
    return SimpleNamespace(fired=fired, end=end, blame=blame)


def alerting(*alerts):
    return lambda values, train: SimpleNamespace(score=values[:, 0], alerts=alerts)


def test_causal_and_located_figures_are_kept_apart():
    def late(values, train):
        return SimpleNamespace(score=np.roll(values[:, 0], 300), located=values[:, 0])

    summaries = summarise(rows_of([series()], {"late": late}))
    assert [(each.detector, each.view, each.top1) for each in summaries[:2]] == [
        ("late", "causal", 0),
        ("late", "located", 1),
    ]
    assert [each.detector for each in summaries[2:]] == ["random", "rising", "3-sigma"]


def test_vus_scores_the_warm_up_zero_and_other_figures_leave_it_out():
    one = series(ranges=[(100, 119), (2000, 2019)])
    row = rows_of([one], {"level": level})[0]
    zeroed = np.where(np.arange(LENGTH) < TRAIN, 0, one.values[:, 0])
    assert row.vus_pr == vus_pr(one.labels, zeroed, vus_window(one.values)) < 0.7
    assert (row.pr_auc, row.samples) == (1, LENGTH - TRAIN)


def test_skipping_samples_or_changing_values_gains_a_detector_nothing():
    def shy(values, train):
        values[:2010] = np.nan
        return values[:, 0]

    rows = rows_of([series()], {"shy": shy, "level": level})
    assert rows[0].best_f1 == pytest.approx(2 / 3)
    assert rows[1].best_f1 == 1


def test_a_failure_is_recorded_scores_nothing_and_does_not_end_the_run():
    def picky(values, train):
        if values[1000, 0] > 1:
            raise RuntimeError("no")
        return SimpleNamespace(score=values[:, 0], located=values[:, 0], alerts=[alert(2000, 2010)])

    unlabelled = Series("bare", np.zeros((LENGTH, 1)))
    rows = rows_of([series("bad", [(1000, 1000)]), unlabelled, series()], {"picky": picky})
    assert [(row.series, row.error) for row in rows if row.error] == [
        ("bad", "RuntimeError: no"),
        ("bare", "it has no labels"),
    ]
    causal, located = summarise(rows)[:2]
    assert (causal.series, causal.failed, causal.top1, causal.caught, causal.events) == (2, 1, 0.5, 1, 2)
    assert (located.top1, located.events) == (0.5, None)


def test_alert_figures_are_pooled_and_quiet_series_add_only_false_alerts():
    many = [series(source="x"), series("b", [(2000, 2059)], source="x"), series("quiet", [], source="y")]
    rows = rows_of(many, {"fixed": alerting(alert(700, 709), alert(2010, 2029))})
    pooled = summarise(rows)[0]
    assert (pooled.events, pooled.caught, pooled.false_alerts, pooled.roc_auc) == (2, 2, 4, 1)
    assert pooled.false_per_100k == pytest.approx(4 / 7500 * 100_000)
    assert pooled.alert_f1 == pytest.approx(2 * 30 / (80 + 60))
    assert pooled.false_alarm_rate == pytest.approx(30 / (5000 - 80))
    by_source = [each for each in summarise(rows, by_source=True) if each.detector == "fixed"]
    assert [(each.source, each.false_alerts) for each in by_source] == [("x", 2), ("y", 2)]


def test_blame_is_judged_on_the_first_alert_of_each_caught_event():
    ranges = [(1000, 1019), (2000, 2019), (2500, 2519)]
    one = series(ranges=ranges, blame=tuple(Blame(start, end, (4, 5)) for start, end in ranges))
    detector = alerting(alert(1001, 1002, (5, 0)), alert(2001, 2002, (0, 5)), alert(2010, 2012, (5,)))
    assert summarise(rows_of([one], {"fixed": detector}))[0].blame == 0.5


def test_another_tools_scores_are_read_from_a_folder(tmp_path):
    many = [series(name) for name in ("whole", "001_UCR_Anomaly_x_500_2001_2020", "short", "absent")]
    scores = many[0].values[:, 0]
    np.save(tmp_path / "whole.npy", scores - 10)
    np.savetxt(tmp_path / f"{many[1].name}.csv", scores[TRAIN:], header="score", comments="")
    np.save(tmp_path / "short.npy", scores[:-7])
    rows = [row for row in rows_of(many, {"tool": ScoreFolder(tmp_path)}) if row.view == "given"]
    assert [(row.best_f1, row.events) for row in rows[:2]] == [(1, None), (1, None)]
    assert rows[0].vus_pr == rows[1].vus_pr
    assert "2,993 scores for 3,000 samples" in rows[2].error
    assert "no file absent" in rows[3].error


def every(step, unit="m"):
    return (np.datetime64("2026-01-05", "ns") + np.arange(LENGTH) * np.timedelta64(step, unit)).view(np.int64)


def test_a_detector_and_a_policy_get_the_timestamps_if_they_take_them():
    seen = []

    def timed(values, train, timestamps=None):
        seen.append(timestamps)
        return values[:, 0]

    def policy(scores, timestamps=None):
        seen.append(timestamps)
        return []

    rows = list(run([series(timestamps=every(5))], {"timed": timed, "level": level}, policy=policy))
    assert not any(row.error for row in rows)
    assert [str(times[1]) for times in seen] == ["2026-01-05T00:05:00.000000000"] * 4


def test_incidents_are_pooled_over_the_series_that_have_timestamps():
    many = [series(timestamps=every(1)), series("b", [(1000, 1019), (1990, 2050)], timestamps=every(1))]
    detector = alerting(alert(700, 709), alert(2005, 2019))
    pooled = summarise(rows_of([*many, series("untimed")], {"fixed": detector}))[0]
    assert (pooled.incidents, pooled.incidents_caught, pooled.incidents_in_time) == (3, 2, 1)
    assert pooled.incident_f1 == 2 * 2 / (3 + 2 + 2)
    assert pooled.false_per_week == pytest.approx(2 / (2 * 2499 / 10_080))
    assert pooled.normal_time_in_alert == 20 / (5000 - 101)
    assert pooled.headline[0] == "incident_f1"


@pytest.mark.parametrize(("minutes", "warmup"), [(1, 1000), (60, 168)])
def test_the_default_warm_up_is_a_week_at_most(minutes, warmup):
    one = replace(series(timestamps=every(minutes)), train=None)
    assert rows_of([one], {"level": level})[0].samples == LENGTH - warmup
