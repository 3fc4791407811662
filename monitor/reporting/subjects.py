"""A report on a logged stream, or on a series from a file."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from monitor.alerts.alert import find_episodes
from monitor.alerts.notes import BLAME, BLAMED, KIND, KINDS, SILENT, UNKNOWN
from monitor.detectors import DEFAULT
from monitor.jit.arrays import Floats
from monitor.reporting.labelling import Labels, with_marks
from monitor.reporting.log import Log, latest_generation
from monitor.scoring import Result, score
from offline_eval import Series
from offline_eval.calibration import runs
from offline_eval.calibration.policy import AlertSpan
from offline_eval.report import Report, Setup, evaluate
from offline_eval.report.alerts import Explain

THRESHOLD, TRAIN = 1.0, 1000  # every detector's defaults


@dataclass(frozen=True)
class Request:
    labels: Labels | None = None
    budget: str | None = None
    lead: str | int = 0  # samples, or a phrase such as "2 hours"
    detectors: tuple[str, ...] = ()  # to compare; the first also scores a series that has no scores
    train: int | None = None  # their warm-up
    timezone: str | None = None


def report_on_stream(log: Log, name: str, request: Request) -> Report:
    """The report on the scores of a stream's latest generation, as they were logged."""
    latest = latest_generation(log, name)
    settings, first = latest.description, latest.first
    series, setup = _prepared(latest.series, request, first)
    series, normal = with_marks(series, settings["marks"], first)
    notes = []
    if settings["generation_start"]:
        notes.append(
            f"The detector began afresh at sample {settings['generation_start']:,}: no earlier one counts."
        )
    if normal is not None:
        notes.append(
            "The marks that users made count as labels. An alert that no label covers counts as false."
        )
    options = {"direction": settings["direction"], "history": settings["history"]}
    setup = replace(
        setup,
        detector=settings["detector"],
        debounce=settings["debounce"],
        current=settings["threshold"],
        normal=normal,
        explain=_as_recorded(log.alerts(stream=name), latest.scores, first),
        notes=tuple(notes),
    )
    return _configured(evaluate(series, _with_others(setup, series, request, settings["train"], **options)))


def report_on_file(series: Series, request: Request) -> Report:
    """The report on a series' own scores if it has any, and otherwise on a detector's."""
    series, setup = _prepared(series, request, 0)
    train = request.train or series.train or TRAIN
    if series.scores is not None:
        setup = _with_others(setup, series, request, train)
        if _on_our_scale(series.scores):
            # Another tool's probabilities look like quiet scores of ours, and could never reach the default.
            default = THRESHOLD if (series.scores >= THRESHOLD).any() else None
            return _configured(evaluate(series, replace(setup, default=default)))
        note = (
            "These scores are not on sigmawatch's scale, so its alert policy does not apply: here an alert"
            " lasts until 50 samples in a row are below the threshold."
        )
        return evaluate(series, replace(setup, policy=runs, default=None, notes=(*setup.notes, note)))
    detector = request.detectors[0] if request.detectors else DEFAULT
    result = score(series.values, train, detector)
    explain = _as_noted(result)
    setup = _with_others(replace(setup, detector=detector, explain=explain), series, request, train)
    return _configured(evaluate(replace(series, scores=result.score), setup), detector=detector, train=train)


def _prepared(series: Series, request: Request, first: int) -> tuple[Series, Setup]:
    series, stops = request.labels.attach(series, first) if request.labels else (series, None)
    return series, Setup(
        policy=_service_policy,
        default=THRESHOLD,
        budget=request.budget,
        lead=request.lead,
        stops=stops,
        first=first,
        timezone=request.timezone or "UTC",
    )


def _service_policy(scores: Floats, threshold: float, debounce: int) -> list[AlertSpan]:
    """Just the spans of the service's alerts: a search among thresholds raises them by the 100,000."""
    found = find_episodes(scores, threshold, debounce)
    ends = np.where(found["open"], len(scores) - 1, found["end"])
    return list(map(AlertSpan, found["fired"].tolist(), ends.tolist()))


def _with_others(setup: Setup, series: Series, request: Request, train: int, **options: Any) -> Setup:
    """Other detectors' scores of the same values; the same detector's too, if its warm-up differs."""
    if request.detectors and not series.values.size:
        raise ValueError(f"{series.name!r} has scores but no values, so no detector can be run on it")
    if request.train and not request.detectors and series.scores is not None:
        return replace(setup, notes=(*setup.notes, "--train had no effect: it is for a --detector to run."))
    warmup = request.train or train
    suffix = "" if warmup == train else f", warm-up {warmup:,}"
    names = [name for name in request.detectors if name + suffix != setup.detector]
    others = {name + suffix: score(series.values, warmup, name, **options).score for name in names}
    return replace(setup, others=others)


def _as_recorded(alerts: list[dict[str, Any]], scores: Floats, first: int) -> Explain:
    """An alert's kind and blame hold for its highest score alone: a long alert may span several causes."""
    at_peaks = {}
    for alert in alerts:
        fired = alert["fired"] - first
        if alert["kind"] != KINDS[SILENT] and 0 <= fired < len(scores):
            during = scores[fired : None if alert["end"] is None else alert["end"] + 1 - first]
            kind = None if alert["kind"] == KINDS[UNKNOWN] else alert["kind"]
            blame = tuple(each["channel"] for each in alert["blame"])
            at_peaks[fired + int(np.nanargmax(during))] = kind, blame
    return at_peaks.get


def _as_noted(result: Result) -> Explain:
    """At an alert's highest score, the kind is the one that the alert ended with."""
    kinds = {
        alert.fired + int(np.nanargmax(result.score[alert.fired : alert.end and alert.end + 1])): alert.kind
        for alert in result.alerts
    }

    def explain(sample: int) -> tuple[str | None, tuple[int, ...]]:
        note = result.notes[sample].tolist()
        kind = kinds.get(sample, KINDS[note[KIND]])
        blame = tuple(channel - 1 for channel in note[BLAME : BLAME + BLAMED] if channel)
        return None if kind == KINDS[UNKNOWN] else kind, blame

    return explain


def _on_our_scale(scores: Floats) -> bool:
    """Whether scores run from 0 and lie mostly below 1, with room for alerts to close."""
    finite = scores[np.isfinite(scores)]
    if not len(finite):
        return True
    lowest, usual, high = np.quantile(finite, [0, 0.5, 0.999])
    return bool(lowest >= 0 and usual < THRESHOLD and usual <= 0.8 * high)


def _configured(report: Report, **settings: str | int) -> Report:
    """With the config file's rule for the recommended threshold."""
    rule = {"stream": report.series.name, **settings, "threshold": report.calibration.recommended.threshold}
    # TOML's strings and numbers are JSON's, but that it wants DEL escaped and other Unicode unescaped.
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in rule.items()]
    return replace(report, config="[[rules]]\n" + "".join(lines).replace("\x7f", "\\u007f"))
