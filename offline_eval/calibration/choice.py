"""The candidate thresholds and the pick among them. The one in use stays unless another is clearly better."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import pdtrc

from offline_eval.calibration.budget import Budget
from offline_eval.calibration.outcome import Outcome, Replay
from offline_eval.calibration.peaks import BudgetFit, fit_budget, rounded
from offline_eval.metrics.labels import Floats, count_within
from offline_eval.metrics.ranking import best_f1

ENOUGH_EVENTS = 3  # before labels may pick
LONGEST_ALERTING = 0.05  # of normal time: beyond it, few alerts only means that they never close
ENOUGH_GAIN = 3  # more events caught or fewer false alerts, and so many times what is lost
LABELS_LATE = 10  # samples by which labels may lag before the scores are said to miss their events
NOISY = 20  # times the usual budget: more alerts than real incidents explain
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
    in_use: str | None
    pick: str
    reason: str
    label_free: bool
    fit: BudgetFit
    helps: bool = True  # some threshold tells the labelled events from normal time

    def kept(self, reason: str) -> "Choice":
        """The threshold in use stays, if there is one."""
        pick = self.in_use or self.pick
        return replace(self, pick=pick, reason=reason, label_free=self.label_free and pick == self.pick)


def choose(scores: Floats, replay: Replay, budget: Budget, binding: bool, known: dict[str, float]) -> Choice:
    """Pick on the earlier part. A `binding` budget decides. `known` has the default and current one."""
    scored, events = ~np.isnan(scores), replay.events
    outside = scored & ~events.near()
    count = np.count_nonzero(count_within(scored, events.starts, events.ends)) if outside.any() else 0
    labels_decide, rate = count >= ENOUGH_EVENTS, budget.rate(replay.interval)
    fit = fit_budget(np.where(outside, scores, np.nan) if labels_decide else scores, rate, replay)
    usual = scores[outside] if count else fit.usual[~np.isnan(fit.usual)]
    middle = float(np.median(usual))
    in_use = next((name for name in ("current", "default") if name in known), None)
    thresholds = (
        {"earlier_events": _best_on_events(scores, replay, known.get(in_use or ""))} if labels_decide else {}
    )
    thresholds |= {"budget": fit.threshold, **known}
    thresholds["maximum"] = rounded(float(np.nextafter(usual.max(), np.inf)), middle)
    if labels_decide:
        thresholds["earlier_f1"] = -rounded(-best_f1(replay.labels, scores).threshold, -middle)
    thresholds["percentile"] = rounded(float(np.quantile(usual, 0.99, method="higher")), middle)
    thresholds = {name: threshold for name, threshold in thresholds.items() if np.isfinite(threshold)}

    pick, reason = "budget", f"It is the lowest threshold that should keep to {budget.text}."
    if labels_decide and not binding:
        pick, reason = _by_labels(
            {name: replay.at(scores, each) for name, each in thresholds.items()}, in_use
        )
    elif binding:
        if in_use and fit.threshold < known[in_use] and _is_flat(scores, fit, known[in_use]):
            pick, reason = in_use, "The scores are too few or too flat to justify a lower one."
    elif in_use and fit.threshold > known[in_use] and _is_noisy(fit, replay, known[in_use], rate):
        reason = f"The threshold in use alerts too often to be right. This one should keep to {budget.text}."
    elif in_use:
        pick, reason = in_use, "Nothing in these data shows that another would be better."
    return Choice(thresholds, in_use, pick, reason, not labels_decide and not replay.normal.any(), fit)


def checked(choice: Choice, scores: Floats, replay: Replay, split: int, binding: bool) -> Choice:
    """Labels anywhere in the stream may stop a change, but never choose one."""
    scored = ~np.isnan(scores)
    if not (scored & replay.labels).any() or not (scored & ~replay.events.near()).any():
        return choice
    names = [choice.pick, choice.in_use or choice.pick]
    thresholds = [choice.thresholds[name] for name in names]
    lenient = replace(replay, lead=max(replay.lead, LABELS_LATE))
    if not any(_tells_apart(lenient.at(scores, each)) for each in [*thresholds, *_levels(scores, replay)]):
        reason = (
            "The labelled events score no higher than normal time often does, so a threshold that catches"
            " them raises mostly false alerts. Try another detector or signal, or check the labels' times."
        )
        return replace(choice.kept(reason), helps=False)
    part = scored if choice.label_free else scored & (np.arange(len(scores)) >= split)
    new, old = (replay.judge(replay.alerts(scores, each), part) for each in thresholds)
    worse = new.caught < old.caught if choice.label_free else _merit(new) < _merit(old)
    if worse and not binding:
        cost = "have missed a labelled event" if choice.label_free else "have done worse on the later part"
        return choice.kept(f"{thresholds[0]:.12g} looked better on the earlier part, but would {cost}.")
    return choice


def _merit(outcome: Outcome) -> tuple[bool, float, int]:
    return outcome.normal_time_in_alert <= LONGEST_ALERTING, outcome.event_f1, -outcome.false_alerts


def _by_labels(outcomes: dict[str, Outcome], in_use: str | None) -> tuple[str, str]:
    if in_use is None:
        return max(outcomes, key=lambda name: _merit(outcomes[name])), "It did best on the labelled events."
    old = outcomes[in_use]
    better = [name for name, new in outcomes.items() if _is_clear_gain(new, old)]
    if not better:
        return in_use, "No other threshold did clearly better on the labelled events."
    name = max(better, key=lambda name: _merit(outcomes[name]))
    gains = {
        "caught more of the labelled events": outcomes[name].caught > old.caught,
        "raised fewer false alerts": outcomes[name].false_alerts < old.false_alerts,
    }
    gain = " and ".join(text for text, gained in gains.items() if gained) or "spent less normal time in alert"
    return name, f"It would have {gain} than the one in use."


def _is_clear_gain(new: Outcome, old: Outcome) -> bool:
    if _merit(new) <= _merit(old) or new.normal_time_in_alert > max(
        LONGEST_ALERTING, old.normal_time_in_alert
    ):
        return False
    if old.normal_time_in_alert > 2 * LONGEST_ALERTING >= 2 * new.normal_time_in_alert and new.caught:
        return True
    caught = round(new.caught - new.caught_by_chance - old.caught + old.caught_by_chance)
    spared = old.false_alerts - new.false_alerts
    gained = min(max(caught, 0), max(new.caught - old.caught, 0)) + max(spared, 0)
    lost = 2 * max(old.caught - new.caught, 0) + max(-spared, 0)  # a missed event weighs two false alerts
    return gained >= ENOUGH_GAIN * max(lost, 1)


def _tells_apart(outcome: Outcome) -> bool:
    """Whether it catches more than chance would, at no more than five false alerts for each catch."""
    if not outcome.caught or outcome.false_alerts > 5 * outcome.caught:
        return False
    most = outcome.caught - outcome.caught_by_chance > outcome.events / 2 and outcome.event_f1 >= 0.5
    return most or bool(pdtrc(outcome.caught - 1, outcome.caught_by_chance) < 0.05)


def _levels(scores: Floats, replay: Replay) -> list[float]:
    """Thresholds worth trying, from the top: just above high normal scores, and at the events' peaks."""
    usual, events = np.sort(scores[~np.isnan(scores) & ~replay.events.near()]), replay.events
    ranks = np.geomspace(1, max(LONGEST_ALERTING * len(usual), 1), 24).astype(int)
    bounds = np.column_stack([events.starts, events.ends + 1]).ravel()
    peaks = np.sort(np.fmax.reduceat(np.append(scores, np.nan), bounds)[::2])
    levels = np.append(np.nextafter(usual[-ranks], np.inf), peaks[:: len(peaks) // 16 + 1])
    return np.unique(levels[np.isfinite(levels) & (levels > usual[len(usual) // 2])])[::-1].tolist()


def _best_on_events(scores: Floats, replay: Replay, in_use: float | None) -> float:
    """Of the thresholds with the best F1 of events, the nearest to the one `in_use` that leaves a margin."""
    merits = {level: _merit(replay.at(scores, level)) for level in _levels(scores, replay)}
    best = [level for level, merit in merits.items() if merit == max(merits.values())]
    if not best:
        return np.nan
    usual, lowest, highest = float(np.nanmedian(scores)), best[-1], best[0]
    middle = lowest / 2 + highest / 2
    low, high = min(lowest + (lowest - usual) / 4, middle), max(highest - (highest - usual) / 5, middle)
    return rounded(middle if in_use is None else min(max(in_use, low), high), usual)


def _is_flat(scores: Floats, fit: BudgetFit, threshold: float) -> bool:
    """Whether the scores have no tail to fit, or differ only by rounding."""
    return not fit.has_tail or bool(np.nanmax(scores) <= np.nanmin(scores) + 1e-9 * abs(threshold))


def _is_noisy(fit: BudgetFit, replay: Replay, threshold: float, rate: float) -> bool:
    """Whether a threshold alerts far too much, even if the highest peaks were real and labels are ignored."""
    alerts = replay.alerts(fit.usual, threshold)
    outcome = replace(replay, labels=np.zeros_like(replay.labels)).judge(alerts, ~np.isnan(fit.usual))
    marked = int(np.count_nonzero(replay.normal[list(outcome.false_fired)]))
    often = outcome.false_per_100k_range[0] > NOISY * rate * 1e5 and outcome.false_alerts > ENOUGH_GAIN
    return often or marked >= ENOUGH_GAIN or outcome.normal_time_in_alert > 2 * LONGEST_ALERTING
