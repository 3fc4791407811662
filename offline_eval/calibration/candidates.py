"""Candidate thresholds: chosen on the earlier part of a stream, judged on the later part."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from offline_eval.calibration.budget import Budget, parse_budget, parse_span, sample_interval, usual_budget
from offline_eval.calibration.choice import LONGEST_ALERTING, checked, choose
from offline_eval.calibration.outcome import Outcome, Replay
from offline_eval.calibration.peaks import fit_budget, time_cap
from offline_eval.calibration.policy import Policy, runs
from offline_eval.metrics.inputs import as_scores, paired, times_of
from offline_eval.metrics.labels import Floats, Mask, as_labels, cover
from offline_eval.metrics.ranking import OperatingPoint, Sweep

EARLIER = 0.6  # the share of the scored samples that chooses
SUPPORT = 3  # false alerts that a budget must allow in the earlier part, for a fit to be within twice


@dataclass(frozen=True)
class Candidate:
    """A threshold, and what it did."""

    name: str  # a key of choice.TITLES
    threshold: float
    later: Outcome
    whole: Outcome  # flattering for a threshold that labels chose
    point: OperatingPoint | None  # sample by sample, on the same samples as the ceiling

    @property
    def always_alerting(self) -> bool:
        """Whether it is in alert for too much of the normal time to be of use."""
        return self.whole.normal_time_in_alert > 2 * LONGEST_ALERTING


@dataclass(frozen=True, repr=False)
class Calibration:
    """The recommended threshold, the others that were considered, and how they were judged."""

    recommended: Candidate
    in_use: Candidate | None
    reason: str
    helps: bool  # False if no threshold tells the labelled events from normal time
    label_free: bool  # no label had any say in the recommendation
    candidates: dict[str, Candidate]
    ceiling: Candidate | None  # the best F1, which no one could have known in advance
    ceiling_part: str  # "later" if labels of the earlier part chose, else "whole"
    sweep: Sweep | None  # of that part
    split: int  # the first sample of the later part
    later: Mask  # the samples that judge
    budget: Budget
    rate: float  # the budget, per sample
    time_cap: float  # and as a share of normal time in alert
    extrapolated: bool  # the budget allows less than one false alert in all of the earlier part
    supported: bool  # it allows enough for the fit to be trusted
    set_aside: int  # peaks of the earlier part that the fit took for anomalies
    interval: float | None  # seconds a sample
    lead: int  # samples
    replay: Replay

    @property
    def changes(self) -> bool:
        """Whether the advice is to set the recommended threshold."""
        return self.helps and (not self.in_use or self.in_use.threshold != self.recommended.threshold)

    def __repr__(self) -> str:
        return f"<Calibration: threshold {self.recommended.threshold}. {self.reason}>"


def threshold_for_budget(
    scores: ArrayLike,
    budget: str,
    *,
    policy: Policy = runs,
    debounce: int = 1,
    timestamps: ArrayLike | None = None,
) -> float:
    """Fit a threshold to all of the `scores`, of which a few may be anomalies.

    The parameters are those of `calibrate`.

    Returns:
        The threshold at which scores like these raise the `budget` of alerts.

    >>> scores = np.random.default_rng(0).normal(size=100_000)
    >>> round(threshold_for_budget(scores, "10 per 100000 samples"), 1)
    3.8
    """
    numbers = as_scores(scores)
    times = times_of(timestamps, len(_scored(numbers)), scores)
    unknown = np.zeros(len(numbers), bool)
    replay = Replay(policy, debounce, times, sample_interval(times), labels=unknown, normal=unknown)
    return fit_budget(numbers, parse_budget(budget).rate(replay.interval), replay).threshold


def calibrate(
    scores: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    policy: Policy = runs,
    debounce: int = 1,
    default: float | None = None,
    current: float | None = None,
    budget: str | None = None,
    timestamps: ArrayLike | None = None,
    lead: int | str = 0,
    normal: ArrayLike | None = None,
) -> Calibration:
    """Recommend a threshold for any detector's scores.

    Args:
        scores: One for each sample, higher for the more anomalous. NaN is left out.
        labels: 0 or 1 for each sample, if any are known.
        policy: `policy(scores, threshold, debounce)` gives alerts. It gets `timestamps=` if it takes them.
        debounce: The flagged samples in a row that it takes to fire.
        default: The detector's own threshold.
        current: The threshold in use, if that is another.
        budget: The false alerts to allow, such as "one a week".
        timestamps: `datetime64`, pandas' times or Unix nanoseconds. The default is the index of `scores`.
        lead: How early an alert may warn of an event: samples, or a phrase such as "2 hours".
        normal: A mask of the samples that someone has confirmed to be normal, however high they score.

    Returns:
        The candidates, each chosen on the earlier part and judged on the later, and the recommended one.

    >>> scores = np.random.default_rng(0).normal(-40, 1, 50_000)
    >>> scores[45_000] = -30
    >>> found = calibrate(scores, np.arange(50_000) == 45_000)
    >>> found.label_free, found.recommended.later.caught
    (True, 1)
    """
    mask, numbers = paired(np.zeros(np.shape(scores)[:1], bool) if labels is None else labels, scores)
    scored = _scored(numbers)
    split = int(np.flatnonzero(scored)[int(EARLIER * np.count_nonzero(scored))])
    times = times_of(timestamps, len(numbers), scores)
    interval = sample_interval(times)
    asked = usual_budget(interval) if budget is None else parse_budget(budget)
    early = round(min(parse_span(str(lead)).samples(interval), len(mask)))
    confirmed = np.zeros_like(mask) if normal is None else as_labels(normal, "normal") & scored
    replay = Replay(policy, debounce, times, interval, mask, confirmed, early)
    given = {"default": default, "current": None if current == default else current}
    known = {name: float(threshold) for name, threshold in given.items() if threshold is not None}
    choice = choose(numbers[:split], replay.before(split), asked, budget is not None, known)
    choice = checked(choice, numbers, replay, split, budget is not None)

    later = _later(scored, replay, split)
    unseen = later if not choice.label_free and mask[later].any() else scored
    sweep = Sweep(mask[unseen], numbers[unseen]) if 0 < mask[unseen].mean() < 1 else None

    def judged(name: str, threshold: float) -> Candidate:
        alerts = replay.alerts(numbers, threshold)
        on_later, on_whole = (replay.judge(alerts, part) for part in (later, scored))
        return Candidate(name, threshold, on_later, on_whole, sweep.at(threshold) if sweep else None)

    candidates = {name: judged(name, threshold) for name, threshold in choice.thresholds.items()}
    return Calibration(
        recommended=candidates[choice.pick],
        in_use=candidates.get(choice.in_use or ""),
        reason=choice.reason,
        helps=choice.helps,
        label_free=choice.label_free,
        candidates=candidates,
        ceiling=judged("ceiling", sweep.best_f1().threshold) if sweep else None,
        ceiling_part="later" if unseen is later else "whole",
        sweep=sweep,
        split=split,
        later=later,
        budget=asked,
        rate=asked.rate(interval),
        time_cap=time_cap(asked.rate(interval)),
        extrapolated=choice.fit.allowed < 1,
        supported=choice.fit.allowed >= SUPPORT and choice.fit.has_tail,
        set_aside=choice.fit.set_aside,
        interval=interval,
        lead=replay.lead,
        replay=replay,
    )


def _scored(scores: Floats) -> Mask:
    scored = ~np.isnan(scores)
    if np.count_nonzero(scored) < 2:
        raise ValueError(
            f"calibration needs at least 2 scores, and {np.count_nonzero(scored)} of {len(scores):,} samples"
            " have one: is the warm-up over?"
        )
    return scored


def _later(scored: Mask, replay: Replay, split: int) -> Mask:
    """The scored samples from `split` on, less the rest of an event that began before, if that leaves any."""
    later = scored & (np.arange(len(scored)) >= split)
    starts, ends = replay.events.starts, replay.events.ends
    unseen = later & ~cover(starts[starts < split], ends[starts < split], len(scored))
    return unseen if unseen.any() else later
