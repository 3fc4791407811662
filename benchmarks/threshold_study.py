"""Prints the tables of docs/threshold-study.md: `python -m benchmarks.threshold_study FOLDER [TABLE...]`.

FOLDER holds skab.zip and smd.zip. The tables are `thresholds` and `protocols`.
"""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from monitor.jit.arrays import Floats
from monitor.reporting.running import Named, policy
from offline_eval import Series, Sweep
from offline_eval.benchmark import Summary, run, summarise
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


def _title(detector: str) -> str:
    return "Random" if detector == "random" else f"`{detector}`"


def f1_by_threshold(series: Series, detector: str, random: np.random.Generator) -> Floats:
    """Plain and point-adjusted F1 on the test part, at each of THRESHOLDS.

    The first half of the training part is the warm-up. The scores of its second half choose the thresholds.
    """
    assert series.train and series.labels is not None
    if detector == "random":
        scores, default = random.random(len(series)), None
    else:
        scores, default = Named(detector).on(series, series.train // 2).score, 1.0
    normal, test = scores[series.train // 2 : series.train], scores[series.train :]
    labels = series.labels[series.train :]
    recommended = calibrate(normal, policy=policy, default=default).recommended.threshold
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
    rows = [
        [_title(name) + suffix, None if name == "random" else f1[view][0], *f1[view][1:]]
        for view, suffix in enumerate(("", ", point-adjusted"))
        for name, f1 in means.items()
    ]
    _print_table((str(data[0].dataset), *THRESHOLDS), rows)


def protocols(data: list[Series]) -> None:
    """The figures of `monitor benchmark`, with the whole training part as the warm-up."""
    summaries = summarise(run(data, {name: Named(name) for name in DETECTORS}, policy=policy))
    shown = [
        each
        for each in summaries
        if each.view == "causal" or (each.detector, each.dataset) == ("random", "SMD")
    ]
    smd = data[0].dataset == "SMD"
    figures = {"PR AUC": "pr_auc", "Best F1": "best_f1"} if smd else {"F1": "alert_f1"}
    figures |= {"Normal time in alert": "false_alarm_rate", f"Caught, of {shown[0].events}": "caught"}
    figures |= {"False alerts": "false_alerts"} | ({"Blame": "blame"} if smd else {})

    def cell(summary: Summary, name: str) -> object:
        figure = getattr(summary, name)
        return f"{figure:.1%}" if figure is not None and name in ("false_alarm_rate", "blame") else figure

    assert not any(each.failed for each in shown)
    rows = ([_title(each.detector), *(cell(each, name) for name in figures.values())] for each in shown)
    _print_table((str(data[0].dataset), *figures), rows)


def main(folder: str, *tables: str) -> None:
    known: dict[str, Callable[[list[Series]], None]] = {"thresholds": thresholds, "protocols": protocols}
    for archive in ("smd.zip", "skab.zip"):
        data = read(Path(folder, archive))
        for table in tables or known:
            known[table](data)


if __name__ == "__main__":
    main(*sys.argv[1:])
