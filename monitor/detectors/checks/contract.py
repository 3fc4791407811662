"""What the commands and the service rely on in any detector."""

import itertools

import numpy as np

from monitor.detectors.checks.trial import REACH, Trial, require
from monitor.jit.arrays import Floats


def _eventful(trial: Trial) -> Floats:
    values = trial.noise(600)
    values[25:28] = values[400:450:3, -1] = np.nan
    values[40, 0] += 15
    values[200:260, 0] += 8
    return values


def every_sample_gets_a_score(trial: Trial) -> None:
    unscored = np.flatnonzero(np.isnan(trial.scores(trial.noise(300))))
    require(not len(unscored), f"{len(unscored)} of 300 samples score NaN")


def the_same_samples_give_the_same_scores(trial: Trial) -> None:
    """Even beside another stream, with which a detector must share nothing."""
    values = _eventful(trial)
    alone, model = trial.scores(values), trial.fitted(trial.warmup())
    trial.scores(9 + 5 * values, 9 + 5 * trial.warmup())
    trial.require_same(trial.update(model, values), alone)


def later_samples_change_no_score(trial: Trial) -> None:
    values = _eventful(trial)
    before = trial.scores(values)
    values[301:] = 50 - 3 * values[301:]
    trial.require_same(trial.scores(values)[:301], before[:301])


def chunks_change_no_score(trial: Trial) -> None:
    values, model = _eventful(trial), trial.fitted()
    cuts = [*range(50), *range(50, 260, 7), 260, len(values)]
    parts = [trial.update(model, values, first, stop) for first, stop in itertools.pairwise(cuts)]
    trial.require_same(np.concatenate(parts), trial.scores(values))


def a_snapshot_goes_on_where_it_was_taken(trial: Trial) -> None:
    values, model = _eventful(trial), trial.fitted()
    trial.update(model, values, 0, 230)
    if (snapshot := model.snapshot()) is not None:
        unbroken = trial.update(model, values, 230)
        trial.require_same(trial.update(trial.new().resume(snapshot, trial.channels), values, 230), unbroken)


def missing_values_cost_no_other_score(trial: Trial) -> None:
    values = trial.noise(600)
    values[100:121] = np.tile([np.nan, np.inf, -np.inf], 7)[:, None]
    values[200:203, -1] = np.nan
    scores = trial.scores(values)
    require(np.isnan(scores[100:121]).all(), "a missing sample has a score")
    harmed = np.flatnonzero(np.isnan(scores) & np.isfinite(values).all(axis=1))
    require(not len(harmed), f"{len(harmed)} whole samples score NaN after a missing value")


def a_spike_scores_high_both_ways(trial: Trial) -> None:
    plain = trial.scores(trial.noise(400 + REACH))
    usual = np.ptp(np.quantile(plain, [0.25, 0.75]))
    for spike in (15, -15):
        values = trial.noise(len(plain))
        values[400] += spike
        rise = (trial.scores(values) - plain).max()
        require(rise > usual, f"{spike} deviations raise a score by {rise:.3g}, and noise by {usual:.3g}")


CHECKS = [
    every_sample_gets_a_score,
    the_same_samples_give_the_same_scores,
    later_samples_change_no_score,
    chunks_change_no_score,
    a_snapshot_goes_on_where_it_was_taken,
    missing_values_cost_no_other_score,
    a_spike_scores_high_both_ways,
]
