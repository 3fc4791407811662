"""The candidate thresholds and the pick among them. Nothing here ever sees the later part of a stream."""

from dataclasses import dataclass

import numpy as np

from offline_eval.audits.finding import counted
from offline_eval.calibration.budget import Budget
from offline_eval.calibration.outcome import Outcome, Replay
from offline_eval.calibration.peaks import BudgetFit, fit_budget, rounded
from offline_eval.metrics.events import TOLERANCE
from offline_eval.metrics.labels import Floats, Mask, count_within, cover, event_ranges
from offline_eval.metrics.ranking import best_f1

ENOUGH_EVENTS = 3  # before labels may pick
LONGEST_ALERTING = 0.05  # of normal time: beyond it, few alerts only means that they never close
FEW_ALERTS = 2  # so few may well be real, and do not show a threshold to be too low
TITLES = {
    "budget": "Fit to the budget",
    "default": "Detector's default",
    "current": "In use now",
    "earlier_events": "Best on earlier events",
    "maximum": "Highest normal score",
    "earlier_f1": "Best F1 of the earlier part",
    "percentile": "99th percentile of normal",
    "ceiling": "Ceiling, with hindsight",
}


@dataclass(frozen=True)
class Choice:
    thresholds: dict[str, float]  # by the keys of TITLES; the earlier one wins a tie
    pick: str
    reason: str
    label_free: bool
    fit: BudgetFit


def choose(
    scores: Floats,
    labels: Mask,
    normal: Mask,
    replay: Replay,
    budget: Budget,
    binding: bool,
    known: dict[str, float],
) -> Choice:
    """A `binding` budget decides. `known` holds the default and the current threshold, if there are any."""
    scored = ~np.isnan(scores)
    starts, ends = event_ranges(labels)
    outside_events = scored & ~cover(starts - replay.lead, ends + TOLERANCE, len(labels))
    events = np.count_nonzero(count_within(scored, starts, ends)) if outside_events.any() else 0
    labels_decide = events >= ENOUGH_EVENTS
    fitted = outside_events if labels_decide else scored
    fit = fit_budget(np.where(fitted, scores, np.nan), budget.rate(replay.interval), replay, normal)
    usual = scores[outside_events] if events else fit.usual[~np.isnan(fit.usual)]
    middle = float(np.median(usual))
    thresholds = {"budget": fit.threshold, **known}
    if labels_decide:
        thresholds["earlier_events"] = _best_on_events(scores, labels, usual, replay)
    thresholds["maximum"] = rounded(float(np.nextafter(usual.max(), np.inf)), middle)
    if labels_decide:
        thresholds["earlier_f1"] = -rounded(-best_f1(labels, scores).threshold, -middle)
    thresholds["percentile"] = rounded(float(np.quantile(usual, 0.99, method="higher")), middle)
    thresholds = {name: threshold for name, threshold in thresholds.items() if np.isfinite(threshold)}

    pick, reason = "budget", f"It is the lowest threshold that should keep to {budget.text}"
    if binding:
        reason += "."
    elif labels_decide:
        pick, reason = _best({name: replay.at(scores, labels, each) for name, each in thresholds.items()})
    elif "default" in known and _may_stay(known["default"], fit, replay):
        pick = "default"
        apart = ", but for the peaks set aside" if fit.set_aside else ""
        reason = (
            f"It is the detector's default, which raised few alerts or none in the earlier part{apart};"
            " there are too few data to justify another."
        )
    else:
        reason += ", as no budget was given."
    return Choice(thresholds, pick, reason, not labels_decide and not normal.any(), fit)


def _merit(outcome: Outcome) -> tuple[bool, float]:
    return outcome.normal_time_in_alert <= LONGEST_ALERTING, outcome.event_f1


def _best(outcomes: dict[str, Outcome]) -> tuple[str, str]:
    name = max(outcomes, key=lambda name: _merit(outcomes[name]))
    best = outcomes[name]
    return name, (
        f"Of the candidates, it did best on the earlier part of the data, where it caught {best.caught:,} of"
        f" {best.events:,} events with {counted(best.false_alerts, 'false alert')}."
    )


def _best_on_events(scores: Floats, labels: Mask, usual: Floats, replay: Replay) -> float:
    """The best balance of events caught and false alerts, of thresholds just above high normal scores."""
    ranks = np.geomspace(1, max(LONGEST_ALERTING * len(usual), 1), 24).astype(int)
    middle = float(np.median(usual))
    levels = [
        rounded(each, middle) for each in np.nextafter(np.unique(np.sort(usual)[-ranks]), np.inf).tolist()
    ]
    return max(reversed(levels), key=lambda threshold: _merit(replay.at(scores, labels, threshold)))


def _may_stay(default: float, fit: BudgetFit, replay: Replay) -> bool:
    """A default that has been quiet stays, until there are enough data to show a better threshold."""
    if fit.allowed >= 1 or default > fit.highest:
        return False
    outcome = replay.at(fit.usual, np.zeros(len(fit.usual), bool), default)
    return outcome.false_alerts <= FEW_ALERTS and outcome.normal_time_in_alert <= LONGEST_ALERTING
