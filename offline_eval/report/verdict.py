"""The verdict in plain words: the threshold, and what to expect of it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from offline_eval.audits.finding import counted
from offline_eval.calibration import Calibration
from offline_eval.calibration.candidates import EARLIER, SUPPORT
from offline_eval.calibration.peaks import ALERT_LENGTH
from offline_eval.metrics.events import in_alert
from offline_eval.report.evaluation import Report
from offline_eval.report.wording import amount, catch, length, rate_unit, share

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
    smallest_fault: Answer
    ceiling: Answer
    labels: Answer
    notes: tuple[str, ...]


def verdict(report: Report) -> Verdict:
    found = report.calibration
    threshold = f"{found.recommended.threshold!r}".removesuffix(".0")
    headline = f"Set the threshold to {threshold}" if found.changes else f"Keep the threshold at {threshold}"
    return Verdict(
        headline=headline if found.helps else "No threshold helps: the scores miss the events",
        reason=found.reason
        + " This advice is label-free: it comes from the scores alone." * (found.label_free and found.helps),
        false_alerts=_false_alerts(found, asked=report.setup.budget is not None),
        catches=_catches(found),
        smallest_fault=_smallest_fault(report),
        ceiling=_ceiling(found),
        labels=_labels(report),
        notes=(*_notes(report), *report.setup.notes),
    )


def _is_chosen(found: Calibration) -> bool:
    """Whether the earlier part chose the threshold, so that only the later part can judge it."""
    return found.recommended is not found.in_use


def _false_alerts(found: Calibration, asked: bool) -> Answer:
    outcome = found.recommended.later if _is_chosen(found) else found.recommended.whole
    (fewest, most), budget, interval = outcome.false_per_100k_range, found.rate * 1e5, found.interval
    factor, unit = rate_unit(outcome.false_per_100k or most, interval)
    rate = f"{amount(fewest * factor)} to" if fewest else "under"
    sentence = f"Expect {rate} {amount(most * factor)} {unit}."
    tone: Tone = "good"
    if fewest > budget:
        tone = "bad" if asked else "caution"
        sentence += f" That is over the {'budget' if asked else 'usual budget'} of {found.budget.text}."
    elif asked and outcome.false_per_100k > budget:
        tone = "caution"
        sentence += f" The count is over the budget of {found.budget.text}, perhaps by chance."
    elif asked:
        sentence += f" The count is within the budget of {found.budget.text}."
    # A real alert outlasts its event a little, which is much of a short series.
    if outcome.normal_time_in_alert > 2 * found.time_cap + ALERT_LENGTH * outcome.caught / outcome.samples:
        tone = "caution" if tone == "good" else tone
        sentence += f" Alerts stay open for {share(outcome.normal_time_in_alert)} of normal time."
    if outcome.false_alerts and not found.recommended.whole.events:
        sentence += " Without labels every alert counts as false, though some may be real."
    span = "the last " * _is_chosen(found) + length(outcome.samples, interval)
    return Answer("False alerts", f"{outcome.false_alerts or 'None'} in {span}", sentence, tone)


def _smallest_fault(report: Report) -> Answer:
    question, interval = "Smallest step that it catches", report.calibration.interval
    if not report.faults or report.faults[0] is None:
        sentence = "To try faults takes the values, their detector, and stretches of them without an alert."
        return Answer(question, "Not known", sentence, "unknown")
    ours, *theirs = (
        min((each for each in faults if each.fault.startswith("Step")), key=lambda each: each.size or np.inf)
        for faults in report.faults
        if faults
    )
    figure, _, when = catch(ours, interval).partition(", ")
    sentence = "Simulated faults were added to this stream's own data."
    sentence += f" It alerts on a step of this size {when}, and misses most smaller ones." if when else ""
    sentence += "".join(f" With the threshold in use: {catch(each, interval)}." for each in theirs)
    duller = any((ours.size or np.inf) > 1.5 * (each.size or np.inf) for each in theirs)
    return Answer(
        question, figure.capitalize(), sentence, "bad" if not when else "caution" if duller else "good"
    )


def _catches(found: Calibration) -> Answer:
    question, chosen = "Events caught", found.recommended
    later_only = _is_chosen(found) and not found.label_free
    outcome = chosen.later if later_only else chosen.whole
    if outcome.catch_range is None:
        where = " in the later part" if chosen.whole.events else ""
        return Answer(
            question, "Not known", f"No labelled event lies{where or ' among the scored samples'}.", "unknown"
        )
    fewest, most = outcome.catch_range
    sentence = "These are the events of the later part. " * later_only
    if outcome.median_delay:
        way = "after its event began" if outcome.median_delay > 0 else "ahead of its event"
        sentence += f"The typical alert came {length(abs(outcome.median_delay), found.interval)} {way}. "
    elif outcome.caught:
        sentence += "The typical alert came as its event began. "
    if outcome.caught_by_chance >= 0.1 * outcome.caught > 0:
        sentence += (
            f"As many alerts at random times would catch {amount(round(outcome.caught_by_chance, 2))}. "
        )
    sentence += f"Of events like these, expect it to catch {fewest:.0%} to {most:.0%}."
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
    if ceiling.always_alerting:
        alerting = share(ceiling.whole.normal_time_in_alert)
        sentence = (
            f"The threshold with the best F1 is in alert for {alerting} of normal time, so it is no goal."
        )
        return Answer(question, "None to aim for", sentence, "unknown")
    best, ours = (getattr(each, found.ceiling_part) for each in (ceiling, chosen))
    sentence = (
        "F1 counts single samples. The ceiling is the best F1 of any threshold, which only hindsight finds."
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
    if not found.supported and (report.setup.budget or found.recommended.name == "budget"):
        chose = int(np.sum(~np.isnan(report.scores[: found.split])))
        cause = "the scores are too flat to fit"
        if chose * found.rate < SUPPORT:
            needed = length(SUPPORT / found.rate / EARLIER, found.interval)
            cause = f"that takes about {needed} of scores"
        notes.append(
            f"The data cannot support a budget of {found.budget.text}: {cause}. A threshold for it is an"
            " extrapolation, and may raise several times as many."
        )
    if found.set_aside and found.recommended.name == "budget":
        notes.append(
            f"The threshold does not allow for {counted(found.set_aside, 'peak')} far above the rest,"
            " taken for real. If such peaks are normal, mark their alerts as false and run the report again."
        )
    missed = np.array(found.recommended.whole.missed, int)
    hidden = in_alert(report.alerts, len(report.scores))[missed]
    if hidden.any():
        notes.append(
            f"{counted(int(hidden.sum()), 'missed event')} began while an alert was open already, and only a"
            " new alert catches one. If such alerts are early warnings, allow for them with --lead."
        )
    if found.changes and found.label_free and (missed[~hidden] < found.split).any():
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
