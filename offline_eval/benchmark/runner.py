"""Runs detectors and baselines over a data set."""

import functools
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from offline_eval.baselines import baseline_scores
from offline_eval.benchmark.figures import Row, View, alert_figures, ranking_figures
from offline_eval.benchmark.score_folder import Policy, ScoreFolder
from offline_eval.metrics.events import Alert
from offline_eval.metrics.inputs import as_arrays, as_scores, rank_missing_lowest
from offline_eval.metrics.labels import Floats, Mask
from offline_eval.metrics.times import WEEK, elapsed, with_times
from offline_eval.parallel import cause, each_entry
from offline_eval.readers import Entry
from offline_eval.series import Series

Detector = Callable[[Floats, int], Any] | ScoreFolder
Train = int | Callable[[Series], int] | None
DEFAULT_TRAIN = 1000


@dataclass(frozen=True)
class Output:
    """What one detector made of one series."""

    detector: str
    view: View
    scores: Floats
    alerts: Sequence[Alert] | None = None
    seconds: float | None = None
    error: str | None = None


def run(
    entries: Iterable[Entry | Series],
    detectors: Mapping[str, Detector],
    *,
    policy: Policy | None = None,
    train: Train = None,
    jobs: int | None = 1,
    on_series: Callable[[], object] = lambda: None,
) -> Iterator[Row]:
    """Run detectors and baselines over labelled series.

    Args:
        entries: Series, or the entries that `readers.find` gives.
        detectors: By name. Each is called with `(values, train)`, and with `timestamps=` if it takes them.
            It returns scores, or an object with `.score` and perhaps `.located` and `.alerts`.
        policy: Turns scores that come without alerts into alerts. It may take `timestamps=` too.
        train: The warm-up's samples, or a function of the series. The default is the data set's own, or
            else 1,000 samples or a week, whichever is shorter.
        jobs: Processes to use; None for one a core.
        on_series: Called as each series is done.

    Yields:
        A row for each series, detector and view, and for each baseline. A failure is a row with an `error`.

    >>> labels = np.arange(2000) == 1500
    >>> pump = Series("pump", 5.0 * labels[:, None], labels=labels)
    >>> rows = run([pump], {"level": lambda values, train: values[:, 0]})
    >>> [(row.detector, round(row.roc_auc, 1)) for row in rows if row.detector != "random"]
    [('level', 1.0), ('rising', 0.5), ('3-sigma', 1.0)]
    """
    work = functools.partial(_rows, detectors=detectors, policy=policy, train=train)
    for rows in each_entry(work, entries, jobs):
        yield from rows
        on_series()


def _rows(
    entry: Entry | Series, detectors: Mapping[str, Detector], policy: Policy | None, train: Train
) -> list[Row]:
    try:
        return _compare(entry if isinstance(entry, Series) else entry.load(), detectors, policy, train)
    except Exception as error:
        return [Row(entry.name, error=cause(error))]


def _compare(
    series: Series, detectors: Mapping[str, Detector], policy: Policy | None, train: Train
) -> list[Row]:
    series = as_arrays(series)
    if (labels := series.labels) is None:
        raise ValueError("it has no labels")
    train = _warmup(series, train)
    if train >= len(series):
        raise ValueError(f"its {len(series):,} samples end inside the warm-up of {train:,}")
    outputs = [
        each
        for name, detector in detectors.items()
        for each in _attempt(name, detector, series, train, policy)
    ]
    if series.scores is not None:
        outputs.append(Output("score column", "given", series.scores))
    present = [np.isfinite(series.values).any(axis=1), *(~np.isnan(output.scores) for output in outputs)]
    judged = np.logical_or.reduce(present) & (np.arange(len(series)) >= train)
    for name, scores in baseline_scores(series.values, judged).items():
        # The other baselines have no threshold.
        alerts = with_times(policy, series.timestamps)(scores) if policy and name == "3-sigma" else None
        outputs.append(Output(name, "baseline", scores, alerts))
    return [_row(series, labels, judged, output) for output in outputs]


def _warmup(series: Series, train: Train) -> int:
    if train is not None:
        return train(series) if callable(train) else train
    if series.train is not None or not series.values.size:  # scores alone need none
        return series.train or 0
    if series.timestamps is None:
        return DEFAULT_TRAIN
    return int(np.searchsorted(elapsed(series.timestamps[:DEFAULT_TRAIN]), WEEK))


def _attempt(
    name: str, detector: Detector, series: Series, train: int, policy: Policy | None
) -> list[Output]:
    """A detector that fails has scored nothing and caught nothing: failing must not raise its mean."""
    view: View = "given" if isinstance(detector, ScoreFolder) else "causal"
    try:
        start = time.perf_counter()
        if isinstance(detector, ScoreFolder):
            result, policy, seconds = detector.scores_of(series), detector.policy, None
        else:
            result = with_times(detector, series.timestamps)(series.values.copy(), train)
            seconds = time.perf_counter() - start
        scores = _full_length(result.score if hasattr(result, "score") else result, len(series), train)
        alerts = getattr(result, "alerts", None)
        if alerts is None and policy:
            alerts = with_times(policy, series.timestamps)(scores)
        outputs = [Output(name, view, scores, alerts, seconds)]
        if hasattr(result, "located"):
            outputs.append(Output(name, "located", _full_length(result.located, len(series), train)))
        return outputs
    except Exception as error:
        return [Output(name, view, np.full(len(series), np.nan), [], error=cause(error))]


def _full_length(scores: ArrayLike, length: int, train: int) -> Floats:
    """Scores for the whole series or for the part after the warm-up, as the former with a warm-up of NaN."""
    column = as_scores(scores)
    if len(column) not in (length, length - train):
        raise ValueError(
            f"there are {len(column):,} scores for {length:,} samples, {length - train:,} after the warm-up"
        )
    return np.append(np.full(train, np.nan), column[train - length :])


def _row(series: Series, labels: Mask, judged: Mask, output: Output) -> Row:
    return Row(
        series.name,
        series.dataset,
        series.source,
        output.detector,
        output.view,
        samples=int(np.count_nonzero(judged)),
        seconds=output.seconds,
        error=output.error,
        **ranking_figures(series, labels, rank_missing_lowest(output.scores, judged)),
        **({} if output.alerts is None else alert_figures(series, labels, judged, output.alerts)),
    )
