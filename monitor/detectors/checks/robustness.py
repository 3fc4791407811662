"""Inputs that blind or break other monitors, and the right outcome at a threshold of 1."""

import numpy as np

from monitor.alerts.alert import find_alerts
from monitor.detectors.checks.trial import REACH, Trial, require
from monitor.jit.arrays import Floats

SPIKE = 3000


def _spiked(trial: Trial) -> Floats:
    values = trial.noise(4000)
    values[SPIKE, -1] += 15
    return values


def _require_alert(scores: Floats, row: int, case: str) -> None:
    require(any(row <= alert.fired <= row + REACH for alert in find_alerts(scores)), f"no alert {case}")
    usual = np.nanquantile(scores[row - 500 : row], 0.9)
    require(scores[row : row + REACH].max() > 2 * usual, f"no score stands out {case}")


def a_constant_is_quiet_and_a_blip_in_it_is_one_alert(trial: Trial) -> None:
    for level in (7.0, 0.0):
        values = np.full((4000, trial.channels), level)
        values[2000, -1] += 0.5
        scores = trial.scores(values, np.full_like(trial.warmup(), level))
        require(np.isfinite(scores).all() and scores[:2000].max() < 1, f"a constant {level} is not quiet")
        found = [(0 <= alert.fired - 2000 <= REACH, alert.end is not None) for alert in find_alerts(scores)]
        require(found == [(True, True)], f"a blip in a constant {level} is not one alert that closes")


def offset_and_unit_do_not_matter(trial: Trial) -> None:
    values = _spiked(trial)
    plain = trial.scores(values)
    for offset, factor in ((1e9, 1), (0, 1e-9), (0, 1e12), (0, 1e200)):
        moved = trial.scores(offset + factor * values, offset + factor * trial.warmup())
        trial.require_same(moved, plain, 0.01)
        fired = [[alert.fired for alert in find_alerts(scores)] for scores in (moved, plain)]
        require(fired[0] == fired[1], f"other alerts fire on {offset} + {factor} * x")


def a_gap_does_not_blind(trial: Trial) -> None:
    values = _spiked(trial)
    values[500:521] = np.nan
    _require_alert(trial.scores(values), SPIKE, "after a gap")


def outliers_and_error_codes_alert_and_do_not_blind(trial: Trial) -> None:
    runs = [(length, code) for length in (100, 1000) for code in (1e9, -9999)]
    for length, code in [(1, 1e9), (1, 1e300), (1, -np.finfo(float).max), *runs]:
        values = _spiked(trial)
        values[1000 : 1000 + length, -1] = code
        scores = trial.scores(values)
        require(np.isfinite(scores).all(), f"a score is NaN after {code}")
        _require_alert(scores, 1000, f"on {length} of {code}")
        _require_alert(scores, SPIKE, f"after {length} of {code}")


def outliers_and_error_codes_in_the_warmup_do_not_blind(trial: Trial) -> None:
    cases = [(slice(500, 501), 1e9), (slice(900, 905), 1e300), (slice(100), 1e9), (slice(0, 1000, 8), -9999)]
    for rows, code in cases + [(slice(200, 800), -9999)] * (trial.channels > 1):
        warmup = trial.warmup()
        warmup[rows, -1] = code
        _require_alert(trial.scores(_spiked(trial), warmup), SPIKE, f"after {code} in the warm-up")


CHECKS = [
    a_constant_is_quiet_and_a_blip_in_it_is_one_alert,
    offset_and_unit_do_not_matter,
    a_gap_does_not_blind,
    outliers_and_error_codes_alert_and_do_not_blind,
    outliers_and_error_codes_in_the_warmup_do_not_blind,
]
