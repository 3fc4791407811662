"""Everything that a report says of one series, worked out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from offline_eval.audits import Finding, audit
from offline_eval.baselines import baseline_scores
from offline_eval.calibration import Calibration, Candidate, Policy, calibrate, runs
from offline_eval.calibration.faults import Caught
from offline_eval.calibration.outcome import Replay
from offline_eval.metrics.events import ucr_top1
from offline_eval.metrics.inputs import as_arrays, on_same_samples, paired
from offline_eval.metrics.labels import Floats, Mask
from offline_eval.metrics.point_adjusted import adjusted_point, point_adjusted_f1
from offline_eval.metrics.ranking import Sweep
from offline_eval.metrics.vus import vus, vus_window
from offline_eval.report.alerts import Explain, ReplayedAlert, explained
from offline_eval.series import Series


@dataclass(frozen=True)
class Setup:
    """How a series' scores came about and how to judge them. `calibrate` explains the fields it shares."""

    detector: str = "given scores"
    policy: Policy = runs
    debounce: int = 1
    default: float | None = None
    current: float | None = None
    budget: str | None = None
    lead: int | str = 0
    normal: Mask | None = None
    stops: Mask | None = None  # samples to leave out, such as planned stops
    others: Mapping[str, Floats] = field(default_factory=dict)  # other detectors' scores of the same samples
    explain: Explain | None = None
    sentence: Callable[[ReplayedAlert, float], str] | None = None  # for an alert at a threshold
    bands: Mapping[str, Floats] = field(default_factory=dict)  # "expected", "lower", "upper", as the values
    # `faults.smallest_caught`, given all but its last two arguments
    inject: Callable[[Replay, list[float]], list[list[Caught] | None]] | None = None
    event_notes: Mapping[int, str] = field(default_factory=dict)  # by a sample of the event
    first: int = 0  # the index of the first sample, if the series is the end of a longer stream
    timezone: str = "UTC"  # in which to show times
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Metrics:
    """Figures that need no threshold. Each is None unless the labels are of both classes."""

    roc_auc: float | None = None
    pr_auc: float | None = None
    best_f1: float | None = None
    best_f1_threshold: float | None = None
    vus_pr: float | None = None
    vus_roc: float | None = None
    vus_window: int | None = None
    point_adjusted_f1: float | None = None
    point_adjusted_f1_random: float | None = None  # only for the scores reported on: it is costly
    ucr_top1: bool | None = None  # only for a series with the UCR archive's single event


@dataclass(frozen=True)
class Compared:
    """A detector on the samples that all those compared share, at the threshold recommended for it."""

    metrics: Metrics
    recommended: Candidate


@dataclass(frozen=True, repr=False)
class Report:
    """What `evaluate` found. `summary` and `html` present it."""

    series: Series
    setup: Setup
    scores: Floats  # NaN in the stops too
    labels: Mask  # all normal if the series has none
    calibration: Calibration
    alerts: list[ReplayedAlert]  # the alerts at the recommended threshold
    metrics: Metrics
    baselines: dict[str, Metrics]
    comparison: dict[str, Compared]
    audits: dict[str, Finding]
    faults: list[list[Caught] | None]  # at the recommended threshold, and at the one in use if that differs
    config: str | None = None  # the lines that put the recommendation to work

    def __repr__(self) -> str:
        return f"<Report on {self.series.name!r}: threshold {self.calibration.recommended.threshold}>"


def evaluate(series: Series, setup: Setup | None = None) -> Report:
    """Calibrate, measure and audit one series' scores.

    Args:
        series: It must have `scores`. Labels, values and timestamps are optional.
        setup: How the scores came about, and how to judge them.

    Returns:
        The report, for `summary` and `html`.

    >>> scores = np.random.default_rng(0).random(5000)
    >>> scores[4000] = 3
    >>> report = evaluate(Series("pump", np.empty((5000, 0)), scores=scores, labels=scores > 1))
    >>> report.metrics.best_f1, report.calibration.recommended.later.caught
    (1.0, 1)
    """
    series, setup = as_arrays(series), setup or Setup()
    if series.scores is None:
        raise ValueError(f"{series.name} has no scores to report on")
    labels = np.zeros(len(series), bool) if series.labels is None else series.labels
    labels, scores = paired(labels, series.scores)
    stops = np.zeros_like(labels) if setup.stops is None else setup.stops
    scores = np.where(stops, np.nan, scores)
    shared = ("policy", "debounce", "default", "current", "budget", "lead", "normal")
    options = {name: getattr(setup, name) for name in shared}
    calibrated: Callable[..., Calibration] = partial(
        calibrate, labels=labels, timestamps=series.timestamps, **options
    )
    calibration = calibrated(scores)
    scored = ~np.isnan(scores)
    measurable = 0 < labels[scored].mean() < 1
    values = np.where(stops[:, None], np.nan, series.values) if stops.any() else series.values
    audited = replace(
        series, values=values, labels=labels & ~stops, scores=scores, train=int(np.argmax(scored))
    )
    baselines = baseline_scores(values, scored) if measurable else {}
    others = {name: np.where(stops, np.nan, each) for name, each in setup.others.items()}
    compared = on_same_samples({setup.detector: scores, **others}) if others else {}
    calibrations = {name: calibrated(compared[name]) for name in others}
    calibrations[setup.detector] = calibration
    thresholds = [each.threshold for each in (calibration.recommended, calibration.in_use) if each]
    alerts = calibration.replay.alerts(scores, thresholds[0])
    false = set(calibration.recommended.whole.false_fired)
    chance = point_adjusted_f1(labels, scores).random_f1 if measurable else None
    return Report(
        series=series,
        setup=setup,
        scores=scores,
        labels=labels,
        calibration=calibration,
        alerts=explained(alerts, series.values, scores, false, setup.explain),
        metrics=replace(_measure(series, labels, scores), point_adjusted_f1_random=chance),
        baselines={name: _measure(series, labels, each) for name, each in baselines.items()},
        comparison={
            name: Compared(_measure(series, labels, each), calibrations[name].recommended)
            for name, each in compared.items()
        },
        audits=audit(audited) if measurable else {},
        faults=setup.inject(calibration.replay, list(dict.fromkeys(thresholds))) if setup.inject else [],
    )


def _measure(series: Series, labels: Mask, scores: Floats) -> Metrics:
    if not 0 < labels[~np.isnan(scores)].mean() < 1:
        return Metrics()
    sweep, window = Sweep(labels, scores), vus_window(series.values)
    best, volumes = sweep.best_f1(), vus(labels, scores, window)
    return Metrics(
        roc_auc=sweep.roc_auc(),
        pr_auc=sweep.pr_auc(),
        best_f1=best.f1,
        best_f1_threshold=best.threshold,
        vus_pr=volumes.pr,
        vus_roc=volumes.roc,
        vus_window=window,
        point_adjusted_f1=adjusted_point(labels, scores).f1,
        ucr_top1=ucr_top1(labels, scores) if series.dataset == "UCR" else None,
    )
