"""The alerts that a threshold would have raised, each with what is known about it."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass

import numpy as np

from offline_eval.metrics.events import Alert
from offline_eval.metrics.labels import Floats

BLAMED = 3
CONTEXT = 500  # samples before an alert that show what was usual


# What the detector said of a sample, if that is known: the kind of anomaly, and the channels to blame.
Explain = Callable[[int], tuple[str | None, tuple[int, ...]] | None]


@dataclass(frozen=True, slots=True)
class ReplayedAlert:
    fired: int
    end: int
    peak: float
    peak_sample: int
    real: bool  # it fired close enough to a labelled event to catch it
    kind: str | None
    blame: tuple[int, ...]  # channels counted from 0, worst first
    blame_estimated: bool  # from the values, for want of the detector's own


def explained(
    alerts: Sequence[Alert],
    values: Floats,
    scores: Floats,
    false: Container[int],
    explain: Explain | None,
) -> list[ReplayedAlert]:
    """Kind and blame are those of each alert's highest score. `false` holds where the false ones fired."""
    found = []
    for alert in alerts:
        end = len(scores) - 1 if alert.end is None else alert.end
        peak = alert.fired + int(np.nanargmax(scores[alert.fired : end + 1]))
        kind, blame = (explain(peak) if explain else None) or (None, ())
        estimated = not blame and values.shape[1] > 1
        if estimated:
            blame = _furthest(values[max(alert.fired - CONTEXT, 0) : max(alert.fired, 1)], values[peak])
        real = alert.fired not in false
        found.append(
            ReplayedAlert(alert.fired, end, float(scores[peak]), peak, real, kind, blame[:BLAMED], estimated)
        )
    return found


def _furthest(usual: Floats, row: Floats) -> tuple[int, ...]:
    """The channels of `row` that lie the most deviations from their `usual` values, if half as far as any."""
    present = np.isfinite(usual)
    with np.errstate(all="ignore"):  # a constant channel that moves is infinitely far; a missing one is NaN
        mean = usual.sum(axis=0, where=present) / present.sum(axis=0)
        spread = np.sqrt(np.square(usual - mean).sum(axis=0, where=present) / present.sum(axis=0))
        distance = np.nan_to_num(np.abs(row - mean) / (spread + 1e-9 * np.abs(mean)))
    order = np.argsort(-distance, kind="stable")[:BLAMED]
    return tuple(int(channel) for channel in order if distance[channel] > distance[order[0]] / 2)
