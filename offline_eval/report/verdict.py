"""The verdict in plain words: the threshold, and what to expect of it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from offline_eval.audits.finding import counted
from offline_eval.calibration import Calibration
from offline_eval.calibration.choice import ENOUGH_EVENTS
from offline_eval.calibration.peaks import ALERT_LENGTH
from offline_eval.metrics.events import in_alert
from offline_eval.report.evaluation import Report
from offline_eval.report.wording import amount, length, rate_unit, share

Tone = Literal["good", "caution", "bad", "unknown"]


@dataclass(frozen=True)
class Answer:
    question: str
    figure: str
    sentence: str
    tone: Tone


@dataclass(frozen=True)
class Verdict:
    headline: str
    reason: str
    false_alerts: Answer
    catches: Answer
    ceiling: Answer
    labels: Answer
    notes: tuple[str, ...]


def verdict(report: Report) -> Verdict:
    found, setup = report.calibration, report.setup
    current = setup.default if setup.current is None else setup.current
    threshold = f"{found.recommended.threshold!r}".removesuffix(".0")
    labelled = found.recommended.whole.events > 0
    return Verdict(
        headline=(
            f"Keep the threshold at {threshold}"
            if found.recommended.threshold == current
            else f"Set the threshold to {threshold}"
        ),
        reason=f"{found.reason} {_basis(found)}",
        false_alerts=_false_alerts(found, labelled),
        catches=_catches(found),
        ceiling=_ceiling(found),
        labels=_labels(report),
        notes=(*_notes(report), *setup.notes),
    )


def _basis(found: Calibration) -> str:
    if not found.label_free:
        return "Only labels of the earlier part had a say in it, and it is judged on the later part."
    if found.recommended.whole.events:
        return f"It is label-free: labels have a say only from {ENOUGH_EVENTS} events in the earlier part."
    return "It is label-free: it comes from the scores alone."


def _false_alerts(found: Calibration, labelled: bool) -> Answer:
    later, interval = found.recommended.later, found.interval
    fewest, most = later.false_per_100k_range
    span = f"the last {length(later.samples, interval)}, which did not choose it"
    # A real alert outlasts its event a little, which is much of a short series.
    lingers = later.normal_time_in_alert > 2 * found.time_cap + ALERT_LENGTH * later.caught / later.samples
    factor, unit = rate_unit(later.false_per_100k or most, interval)
    if later.false_alerts:
        figure = f"About {amount(later.false_per_100k * factor)} {unit}"
        sentence = (
            f"It raised {counted(later.false_alerts, 'false alert' if labelled else 'alert')} in {span}."
            f" The true rate is likely {amount(fewest * factor)} to {amount(most * factor)} {unit}."
            f" {'Normal time' if labelled else 'Time'} in alert: {share(later.normal_time_in_alert)}."
        )
        sentence += "" if labelled else " Without labels every alert counts, though some may be real."
    else:
        figure = f"None in {length(later.samples, interval)}"
        sentence = f"It raised none in {span}. The true rate is likely under {amount(most * factor)} {unit}."
        if lingers:
            sentence += (
                f" But alerts that did not close fill {share(later.normal_time_in_alert)} of normal time."
            )
    tone: Tone = "good"
    if fewest > found.rate * 1e5 or lingers:
        tone = "caution"
        if found.recommended.name == "budget":
            cause = "the labels miss some events" if labelled else "those alerts are real"
            sentence += f" That is over the budget: either {cause}, or the signal has changed."
    return Answer("False alerts to expect", figure, sentence, tone)


def _catches(found: Calibration) -> Answer:
    question, chosen = "Events caught", found.recommended
    outcome = chosen.whole if found.label_free else chosen.later
    if outcome.catch_range is None:
        where = " in the later part" if chosen.whole.events else ""
        return Answer(
            question, "Not known", f"No labelled event lies{where or ' among the scored samples'}.", "unknown"
        )
    fewest, most = outcome.catch_range
    sentence = "" if found.label_free else "These are the events of the later part. "
    if outcome.median_delay:
        way = "after its event began" if outcome.median_delay > 0 else "ahead of its event"
        sentence += f"The typical alert came {length(abs(outcome.median_delay), found.interval)} {way}. "
    elif outcome.caught:
        sentence += "The typical alert came as its event began. "
    if outcome.caught:
        sentence += (
            f"As many alerts at random times would catch {amount(round(outcome.caught_by_chance, 2))}. "
        )
    sentence += f"On {counted(outcome.events, 'event')}, the true share may be {fewest:.0%} to {most:.0%}."
    lucky = outcome.caught_by_chance > outcome.caught / 2
    tone: Tone = "good" if outcome.caught >= 0.7 * outcome.events and not lucky else "caution"
    return Answer(
        question, f"{outcome.caught:,} of {outcome.events:,}", sentence, tone if outcome.caught else "bad"
    )


def _ceiling(found: Calibration) -> Answer:
    question, ceiling, chosen = "Gap to the ceiling", found.ceiling, found.recommended
    if not (ceiling and ceiling.point and chosen.point):
        return Answer(
            question, "Not known", "The best possible threshold can only be found with labels.", "unknown"
        )
    best, ours = (getattr(each, found.ceiling_part) for each in (ceiling, chosen))
    sentence = (
        "F1 counts single samples, from 0 to 1. The ceiling is the best that any threshold gets on the"
        f" {found.ceiling_part} {'part' if found.ceiling_part == 'later' else 'series'}, and only hindsight"
        f" finds it. That threshold catches {best.caught:,} of {best.events:,} with"
        f" {counted(best.false_alerts, 'false alert')}; this one catches {ours.caught:,}, with"
        f" {ours.false_alerts:,}."
    )
    near = chosen.point.f1 >= 0.8 * ceiling.point.f1 or (ours.caught and ours.event_f1 >= best.event_f1)
    figure = f"F1 {amount(chosen.point.f1)} of {amount(ceiling.point.f1)}"
    return Answer(question, figure, sentence, "good" if near else "caution")


def _labels(report: Report) -> Answer:
    question = "Can the labels be trusted?"
    if not report.audits:
        figure, sentence = "No labels", "Give a maintenance log or other labels to see what is caught."
        if report.labels[~np.isnan(report.scores)].all():
            figure, sentence = "No", "Every scored sample is labelled anomalous, so no alert can be false."
        elif report.series.labels is not None:
            figure, sentence = (
                "No events",
                "No scored sample is labelled anomalous, so nothing can be audited.",
            )
        return Answer(question, figure, sentence, "unknown")
    flaws = [FLAWS[name] for name, finding in report.audits.items() if finding.verdict == "flawed"]
    if flaws:
        return Answer(question, "With care", f"The audits find that {'; '.join(flaws)}.", "caution")
    sound = sum(finding.verdict == "sound" for finding in report.audits.values())
    return Answer(question, "No flaw found", f"They pass {sound} of the 4 audits, and fail none.", "good")


FLAWS = {
    "triviality": "a one-line rule finds every event, so they are easy to catch",
    "density": "too much is labelled anomalous, which flatters F1",
    "label_shift": "the figures hang on exactly where labels lie, or some labels are missing",
    "run_to_failure": "the events lie so late that a score that just rises does well",
}


def _notes(report: Report) -> list[str]:
    found, metrics, notes = report.calibration, report.metrics, []
    if found.extrapolated and found.recommended.name == "budget":
        chose = int(np.sum(~np.isnan(report.scores[: found.split])))
        notes.append(
            f"This threshold is an extrapolation: the budget allows one false alert in"
            f" {length(1 / found.rate, found.interval)}, and the earlier part holds only"
            f" {length(chose, found.interval)}. AlertSpan the report again when there are more data."
        )
    if found.set_aside:
        notes.append(
            f"In the earlier part, {counted(found.set_aside, 'peak')} stood far above the rest and did not"
            " count as normal."
        )
    missed = np.array(found.recommended.whole.missed, int)
    hidden = in_alert(report.alerts, len(report.scores))[missed]
    if hidden.any():
        notes.append(
            f"{counted(int(hidden.sum()), 'missed event')} began while an alert was open already, and only a"
            " new alert catches one. If such alerts are early warnings, allow for them with --lead."
        )
    if found.label_free and (missed[~hidden] < found.split).any():
        notes.append(
            "A missed event lies in the earlier part, where it may have passed for normal and raised the"
            " threshold. The other candidates show what a lower one would do."
        )
    better = [name for name, each in report.baselines.items() if (each.pr_auc or 0) >= (metrics.pr_auc or 0)]
    if better:
        notes.append(
            f"By PR AUC these scores are no better than a baseline that takes no skill ({', '.join(better)})."
        )
    if (metrics.point_adjusted_f1_random or 0) >= 0.5:
        notes.append(
            f"Point-adjusted F1 means little here: random scores get {metrics.point_adjusted_f1_random:.2f}"
            " on average."
        )
    return notes
