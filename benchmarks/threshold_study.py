"""Prints the tables of docs/threshold-study.md: `python -m benchmarks.threshold_study FOLDER [TABLE...]`.

FOLDER holds skab.zip and smd.zip. The tables are `thresholds` and `protocols`.
"""

import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np

import monitor
from monitor.alerts.alert import find_alerts
from monitor.jit.arrays import Floats
from offline_eval import Series, Sweep
from offline_eval.benchmark import run, summarise
from offline_eval.calibration import calibrate
from offline_eval.metrics.point_adjusted import adjusted_point
from offline_eval.readers import read

DETECTORS = ("usad", "spc", "auto")
THRESHOLDS = ("Default", "Training maximum", "99th percentile", "Recommended", "Ceiling")


def _print_table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    header = list(header)
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        cells = ("" if cell is None else f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row)
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def f1_by_threshold(series: Series, detector: str, random: np.random.Generator) -> Floats:
    """Plain and point-adjusted F1 on the test part, at each of THRESHOLDS.

    The first half of the training part is the warm-up. The scores of its second half choose the thresholds.
    """
    assert series.train and series.labels is not None
    if detector == "random":
        scores, default = random.random(len(series)), None
    else:
        scores, default = monitor.score(series.values, series.train // 2, detector).score, 1.0
    normal, test = scores[series.train // 2 : series.train], scores[series.train :]
    labels = series.labels[series.train :]
    recommended = calibrate(normal, policy=find_alerts, default=default).recommended.threshold
    chosen = [1.0, normal.max(), np.quantile(normal, 0.99), recommended]
    sweep = Sweep(labels, test)
    plain = [*(sweep.at(threshold).f1 for threshold in chosen), sweep.best_f1().f1]
    return np.array([plain, [adjusted_point(labels, test, threshold).f1 for threshold in (*chosen, None)]])


def thresholds(data: list[Series]) -> None:
    """Means over the series that have events."""
    eventful = [series for series in data if np.any(series.labels)]
    random = np.random.default_rng(0)
    means = {
        detector: np.mean([f1_by_threshold(series, detector, random) for series in eventful], axis=0)
        for detector in (*DETECTORS, "random")
    }
    for view, title in enumerate(("F1", "Point-adjusted F1")):
        _print_table(
            (f"{data[0].dataset}: {title}", *THRESHOLDS), ((name, *f1[view]) for name, f1 in means.items())
        )


def protocols(data: list[Series]) -> None:
    """The figures of `monitor benchmark`, with the whole training part as the warm-up."""
    detectors = {name: partial(monitor.score, detector=name) for name in DETECTORS}
    figures = (
        "pr_auc",
        "best_f1",
        "alert_f1",
        "false_alarm_rate",
        "events",
        "caught",
        "false_alerts",
        "blame",
    )
    summaries = (
        each for each in summarise(run(data, detectors, policy=find_alerts)) if each.view != "located"
    )
    _print_table(
        (str(data[0].dataset), "failed", *figures),
        ((each.detector, each.failed, *(getattr(each, name) for name in figures)) for each in summaries),
    )


def main(folder: str, *tables: str) -> None:
    known: dict[str, Callable[[list[Series]], None]] = {"thresholds": thresholds, "protocols": protocols}
    for archive in ("skab.zip", "smd.zip"):
        data = read(Path(folder, archive))
        for table in tables or known:
            known[table](data)


if __name__ == "__main__":
    main(*sys.argv[1:])
