"""A report on a logged stream, or on a series from a file."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from monitor.alerts.summary import Subject
from monitor.detectors import DEFAULT, names
from monitor.detectors.warmup import Train
from monitor.jit.arrays import Floats
from monitor.reporting.explaining import as_noted, as_recorded, sentences
from monitor.reporting.labelling import Labels, with_marks, with_mutes
from monitor.reporting.log import BANDS, Log, latest_generation
from monitor.reporting.running import THRESHOLD, Named, policy, untimed_policy, warmup_of
from offline_eval import Series
from offline_eval.audits.finding import counted
from offline_eval.calibration import runs
from offline_eval.report import Report, Setup, evaluate


@dataclass(frozen=True)
class Request:
    """What `monitor report` was asked for."""

    labels: Labels | None = None
    budget: str | None = None
    lead: str | int = 0  # samples, or a phrase such as "2 hours"
    detectors: tuple[Named, ...] = ()  # to compare; the first also scores a series that has no scores
    train: Train = None  # their warm-up
    timezone: str | None = None
    last: int | None = None  # of a logged stream's samples
    muted: Sequence[Sequence[float]] = ()  # ranges of Unix seconds, beside those that the log knows of
    in_service: bool = False  # so the detectors that its streams name are ours to import

    def __post_init__(self) -> None:
        if self.timezone and self.timezone not in available_timezones():
            raise ValueError(f"there is no time zone {self.timezone!r}: name one like Europe/Berlin")


def report_on_stream(log: Log, name: str, request: Request) -> Report:
    """The report on the scores of a stream's latest generation, as they were logged."""
    latest = latest_generation(log, name, request.last)
    settings, first = latest.description, latest.first
    series, setup = _prepared(latest.series, request, first)
    alerts = log.alerts(stream=name)
    series, normal = with_marks(series, settings["marks"], alerts, first)
    overridden = settings["origins"].get("threshold") == "api" and not request.in_service
    old = sum(mark["end"] < first for mark in settings["marks"])
    limited = settings["min"] is not None or settings["max"] is not None
    notes = {
        f"{counted(old, 'mark')} on earlier samples {'does' if old == 1 else 'do'} not count here.": old,
        "Users' marks count as labels. An alert that no label covers counts as false.": normal is not None,
        "The threshold was set in the dashboard or by --apply, and wins over the config file.": overridden,
        "Alerts on min and max are left out, since no threshold changes them.": limited,
    }
    setup = replace(
        setup,
        detector=settings["detector"],
        policy=policy if settings["timed"] else untimed_policy,
        debounce=settings["debounce"],
        current=settings["threshold"],
        normal=normal,
        stops=with_mutes(series, setup.stops, [*settings.get("muted", ()), *request.muted]),
        explain=as_recorded(alerts, latest.scores, first),
        bands=latest.bands,
        notes=(*latest.notes, *(note for note, holds in notes.items() if holds)),
    )
    as_scored = series if settings["timed"] else replace(series, timestamps=None)
    whole = first == settings["generation_start"]
    train = int(np.argmax(~np.isnan(latest.scores))) if whole else settings["train"]
    shared = {key: settings[key] for key in ("direction", "history", "wraps_at")}
    if request.in_service or setup.detector in (*names(), *(each.name for each in request.detectors)):
        own = Named(setup.detector, shared | (settings["options"] or {}))
        setup = replace(setup, inject=partial(own.inject, as_scored, train))
    setup = _with_others(setup, as_scored, request, train, shared)
    return _configured(evaluate(series, _with_sentences(setup, as_scored, settings["counter"])))


def report_on_file(series: Series, request: Request) -> Report:
    """The report on a series' own scores if it has any, and otherwise on a detector's."""
    series, setup = _prepared(series, request, 0)
    if series.scores is not None:
        setup = _with_others(setup, series, request, request.train, {})
        if _on_our_scale(series.scores):
            # Another tool's probabilities look like quiet scores of ours, and could never reach the default.
            default = THRESHOLD if (series.scores >= THRESHOLD).any() else None
            return _configured(evaluate(series, _with_sentences(replace(setup, default=default), series)))
        note = (
            "These scores are not on sigmawatch's scale, so its alert policy does not apply: here an alert"
            " lasts until 50 samples in a row are below the threshold."
        )
        return evaluate(series, replace(setup, policy=runs, default=None, notes=(*setup.notes, note)))
    detector = request.detectors[0] if request.detectors else Named(DEFAULT)
    train = warmup_of(series, request.train, request.detectors or [detector])
    result = detector.on(series, train)
    bands = {key: getattr(result, key) for key in BANDS}
    others = {each.name: each.on(series, train).score for each in request.detectors[1:]}
    setup = replace(setup, detector=detector.name, explain=as_noted(result), bands=bands, others=others)
    setup = replace(setup, inject=partial(detector.inject, series, train))
    rule = {"detector": detector.name, "train": request.train or train}
    rule |= {f"options.{key}": value for key, value in detector.options.items()}
    return _configured(evaluate(replace(series, scores=result.score), _with_sentences(setup, series)), **rule)


def _prepared(series: Series, request: Request, first: int) -> tuple[Series, Setup]:
    series, stops = request.labels.attach(series, first) if request.labels else (series, None)
    return series, Setup(
        policy=policy,
        default=THRESHOLD,
        budget=request.budget,
        lead=request.lead,
        stops=stops,
        event_notes=request.labels.notes(series, first) if request.labels else {},
        first=first,
        timezone=request.timezone or "UTC",
    )


def _with_sentences(setup: Setup, series: Series, counter: bool = False) -> Setup:
    calendar, zone = setup.detector == "auto", ZoneInfo(setup.timezone)
    subject = Subject(series.name, counter, series.channels, calendar, zone)
    return replace(setup, sentence=sentences(series, setup.bands, subject))


def _with_others(setup: Setup, series: Series, request: Request, own: Train, shared: dict[str, Any]) -> Setup:
    """Other detectors' scores of the same values; the same detector's too, if it is set up otherwise."""
    if not request.detectors:
        notes = ("--train had no effect: it is for a --detector to run.",) if request.train else ()
        return replace(setup, notes=setup.notes + notes)
    if not series.values.size:
        raise ValueError(f"{series.name!r} has scores but no values, so no detector can be run on it")
    train, others = warmup_of(series, request.train or own, request.detectors), {}
    for each in request.detectors:
        changes = [f"{key}={value}" for key, value in each.options.items()]
        changes += [f"warm-up {train:,}"] * (request.train not in (None, own))
        if (title := ", ".join([each.name, *changes])) != setup.detector:
            others[title] = Named(each.name, shared | each.options).on(series, train).score
    return replace(setup, others=others)


def _on_our_scale(scores: Floats) -> bool:
    """Whether scores run from 0 and lie mostly below 1, with room for alerts to close."""
    finite = scores[np.isfinite(scores)]
    if not len(finite):
        return True
    lowest, usual, high = np.quantile(finite, [0, 0.5, 0.999])
    return bool(lowest >= 0 and usual < THRESHOLD and usual <= 0.8 * high)


def _configured(report: Report, **settings: Any) -> Report:
    """With the config file's rule for the recommended threshold."""
    rule = {"stream": report.series.name, **settings, "threshold": report.calibration.recommended.threshold}
    # TOML's strings and numbers are JSON's, but that it wants DEL escaped and other Unicode unescaped.
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in rule.items()]
    return replace(report, config="[[rules]]\n" + "".join(lines).replace("\x7f", "\\u007f"))
