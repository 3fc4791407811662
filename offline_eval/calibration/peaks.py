"""The threshold for a budget, from scores alone: peaks over a threshold, checked through the alert policy."""

import bisect
import math
from dataclasses import dataclass

import numpy as np
from scipy.special import pdtrik

from offline_eval.calibration.outcome import Replay
from offline_eval.calibration.policy import GAP, clusters, sustained
from offline_eval.calibration.tail import fit_tail
from offline_eval.metrics.events import in_alert
from offline_eval.metrics.labels import Floats, Ints, Mask, count_within, cover

ALERT_LENGTH = 500  # samples that a budget allows each alert, on average
# More peaks would reach down into the bulk of an ensemble's scores, which says little of their tail.
FEWEST_PEAKS, ENOUGH_PEAKS, MOST_PEAKS = 5, 30, 100
UPPER_PEAKS = 20  # of the second fit: among fewer, five anomalies would pass for the tail
COUNTABLE = 10  # a budget that allows so many alerts in the data is met by counting them, with no fit


@dataclass(frozen=True)
class BudgetFit:
    threshold: float
    has_tail: bool  # the scores were long and varied enough for a fit
    allowed: float  # the false alerts that the budget allows in the data fitted
    set_aside: int  # peaks taken for anomalies
    usual: Floats  # the scores, with NaN for those


def time_cap(rate: float) -> float:
    """The share of normal time that a budget lets alerts fill."""
    return min(max(0.01, ALERT_LENGTH * rate), 0.1)


def fit_budget(scores: Floats, rate: float, replay: Replay) -> BudgetFit:
    """The lowest threshold for `rate` false alerts per sample.

    The scores may hold a few anomalies, but not at the samples that are confirmed to be normal.
    """
    finite = scores[np.isfinite(scores)]
    if not len(finite):
        raise ValueError("no threshold can be fitted to scores that are all infinite")
    present, usual = np.flatnonzero(~np.isnan(scores)), scores.clip(finite.min(), finite.max())
    held = sustained(usual[present], replay.debounce)
    level, starts, ends = _excursions(held)
    peaks = np.maximum.reduceat(held, starts)
    known = count_within(replay.normal[present], starts, ends) > 0
    middle, allowed = float(np.median(held)), rate * len(present)
    if len(peaks) >= FEWEST_PEAKS:
        threshold, suspect = _from_tail(peaks, level, known, allowed)
    else:  # too short or too flat to have a tail
        margin = level - middle or float(np.min((peaks - level) / 2, initial=abs(level) or 1))
        threshold = level + margin
        suspect = (peaks >= threshold) & ~known
    usual[present[cover(starts[suspect] - replay.debounce + 1, ends[suspect], len(present))]] = np.nan

    if allowed >= min(COUNTABLE, max(len(peaks), FEWEST_PEAKS)):
        threshold, most = middle, allowed
    else:  # the fit stands, unless the policy raises far more alerts than chance explains
        most = math.ceil(pdtrik(0.95, allowed))
    threshold = _raised(usual, threshold, most, time_cap(rate), replay)
    threshold = rounded(threshold, middle)
    return BudgetFit(threshold, len(peaks) >= FEWEST_PEAKS, allowed, int(suspect.sum()), usual)


def _from_tail(peaks: Floats, level: float, known: Mask, allowed: float) -> tuple[float, Mask]:
    """The height that `allowed` normal peaks reach, and which peaks are anomalies.

    An ensemble's peaks are a mixture: a crowd of low ones from one member may hide the long tail of another.
    A law fitted to all of them then ends too soon, and takes that tail for anomalies. So a second is fitted
    to the highest alone, and the more cautious one counts.
    """
    tails = [fit_tail(peaks, level, known)]
    suspect = tails[0].suspect.copy()
    upper = float(np.sort(peaks)[-UPPER_PEAKS - 1 :][0])
    if len(peaks) > UPPER_PEAKS and np.count_nonzero(high := peaks > upper) >= FEWEST_PEAKS:
        tails.append(fit_tail(peaks[high], upper, known[high]))
        suspect[~high] = False
        suspect[high] &= tails[1].suspect
    # Whatever the laws say, the data themselves must not pass the budget by more than one peak.
    ranked = np.append(np.sort(peaks[~suspect])[::-1], level)
    seen = float(np.interp(allowed, np.arange(len(ranked)), ranked))
    return max(seen, *(tail.exceeded(allowed) for tail in tails)), suspect


def _excursions(scores: Floats) -> tuple[float, Ints, Ints]:
    """A level that is high, yet passed often enough for a fit, and the clusters of scores above it."""
    maxima = np.sort(np.maximum.reduceat(scores, np.arange(0, len(scores), GAP)))
    tried = []
    for blocks in (
        min(0.15 * len(maxima), MOST_PEAKS),
        0.15 * len(maxima),
        0.3 * len(maxima),
        len(maxima) / 2,
    ):
        level = float(maxima[-1 - int(blocks)])
        tried.append((level, *clusters(np.flatnonzero(scores > level))))
        if len(tried[-1][1]) >= ENOUGH_PEAKS:
            break
    return max(tried, key=lambda each: len(each[1]))


def _raised(scores: Floats, threshold: float, most: float, cap: float, replay: Replay) -> float:
    """The threshold, raised until it gives at `most` so many alerts, which fill at most `cap` of the time."""

    def fits(candidate: float) -> bool:
        alerts = replay.alerts(scores, candidate)
        return len(alerts) <= most and bool(
            in_alert(alerts, len(scores)).mean(where=~np.isnan(scores)) <= cap
        )

    if fits(threshold):
        return threshold
    levels = np.nextafter(np.unique(scores[scores >= threshold]), np.inf)
    # Low thresholds merge alerts into a few endless ones, so search down from the top, in growing steps.
    step = 1
    while step < len(levels) and fits(levels[-1 - step]):
        step *= 4
    return float(
        levels[bisect.bisect_left(levels, True, max(len(levels) - step, 0), len(levels) - 1, key=fits)]
    )


def rounded(threshold: float, usual: float) -> float:
    """Up, to the digits that matter: three of its distance from the `usual` score."""
    margin = max(abs(threshold - usual), abs(threshold) * 1e-12, 1e-300)
    if not math.isfinite(margin):
        return threshold
    digits = 2 - math.floor(math.log10(margin))
    nearest = round(threshold, digits)
    return nearest if nearest >= threshold else round(nearest + 10.0**-digits, digits)
