"""How sure a benchmark's headline is: confidence intervals, paired tests and ranks.

Series of one family share a recording, so they are not independent evidence, and are resampled together.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from offline_eval.benchmark.figures import Row, View
from offline_eval.benchmark.summary import parts, summarise, with_failed_views
from offline_eval.metrics.labels import Floats

DRAWS = 10_000
FEWEST_FAMILIES = 5  # with fewer, single series are resampled


@dataclass(frozen=True)
class Standing:
    """One detector's headline figure with its 95% interval, and its mean rank, where 1 is the best."""

    detector: str
    view: View
    value: float
    interval: tuple[float, float] | None
    rank: float | None


@dataclass(frozen=True)
class PairedTest:
    """Two detectors on the same series. The p-value is two-sided, with Holm's correction for many pairs."""

    better: str
    worse: str
    difference: float
    interval: tuple[float, float]
    p_value: float


@dataclass(frozen=True)
class Comparison:
    """The detectors and baselines on one data set. Located scores are compared only with each other."""

    dataset: str | None
    located: bool
    figure: str  # the name of a field of `Summary`
    resampled: str  # "families" or "series"
    count: int  # of those
    standings: list[Standing]  # the best first
    pairs: list[PairedTest]  # among the detectors and the best baseline
    critical_difference: float | None  # Nemenyi's: mean ranks further apart differ at p < 0.05


def compare(rows: Iterable[Row]) -> list[Comparison]:
    """Compare the `rows` that `run` gave, by each data set's foremost figure. The resampling is seeded."""
    rows, found = list(rows), []
    summaries = summarise(rows)
    figures = {each.dataset: each.headline[0] for each in reversed(summaries)}
    having = {
        (s.dataset, s.detector, s.view) for s in summaries if getattr(s, figures[s.dataset]) is not None
    }
    groups = defaultdict(list)
    for row in with_failed_views(rows):
        if (row.dataset, row.detector, row.view) in having and parts(figures[row.dataset], row) is not None:
            groups[row.dataset, row.view == "located"].append(row)
    for (dataset, located), group in groups.items():
        if comparison := _compared(dataset, located, figures[dataset], group):
            found.append(comparison)
    return found


def _compared(dataset: str | None, located: bool, figure: str, rows: list[Row]) -> Comparison | None:
    from scipy.stats import rankdata, studentized_range  # slow to import

    by_family = len({row.source for row in rows} - {None}) >= FEWEST_FAMILIES
    keys = [(row.source if by_family else None) or row.series for row in rows]
    units = {key: position for position, key in enumerate(dict.fromkeys(keys))}
    totals = defaultdict[tuple[str, View], Floats](lambda: np.zeros((len(units), 2)))
    for key, row in zip(keys, rows, strict=True):
        assert row.detector and row.view
        totals[row.detector, row.view][units[key]] += parts(figure, row) or 0
    names = sorted(
        (name for name in totals if totals[name][:, 1].any()), key=lambda n: -_ratio(totals[n].sum(0))
    )
    if not names:
        return None
    sums = np.array([totals[name] for name in names])  # detectors, units, numerator and denominator
    values, random = _ratio(sums.sum(axis=1)), np.random.default_rng(0)
    resampled = _ratio(random.multinomial(len(units), np.full(len(units), 1 / len(units)), DRAWS) @ sums)
    ranks = rankdata(-_ratio(sums[:, (sums[..., 1] > 0).all(axis=0)]), axis=0)
    many = len(units) > 1
    standings = [
        Standing(
            *name, float(value), _interval(draws) if many else None, float(own.mean()) if own.size else None
        )
        for name, value, draws, own in zip(names, values, resampled, ranks, strict=True)
    ]
    baselines = [at for at, (_, view) in enumerate(names) if view == "baseline"]
    pairs = [
        PairedTest(
            names[a][0],
            names[b][0],
            float(values[a] - values[b]),
            _interval(resampled[a] - resampled[b]),
            _p_value(sums[a], sums[b], random),
        )
        for a, b in combinations((at for at in range(len(names)) if many and at not in baselines[1:]), 2)
    ]
    count, ranked = ranks.shape
    critical = None
    if count > 1 and ranked > 1:  # Demšar, JMLR 2006
        critical = float(
            studentized_range.ppf(0.95, count, np.inf) * np.sqrt(count * (count + 1) / 12 / ranked)
        )
    unit = "families" if by_family else "series"
    return Comparison(dataset, located, figure, unit, len(units), standings, _holm(pairs), critical)


def _ratio(sums: Floats) -> Floats:
    return sums[..., 0] / np.where(sums[..., 1] > 0, sums[..., 1], np.nan)


def _interval(draws: Floats) -> tuple[float, float]:
    low, high = np.nanquantile(draws, [0.025, 0.975]).tolist()
    return low, high


def _p_value(ours: Floats, theirs: Floats, random: np.random.Generator) -> float:
    """How often the difference is as large when the two detectors swap their results on random units."""
    moved = random.integers(0, 2, (DRAWS, len(ours))) @ (theirs - ours)
    swapped = _ratio(ours.sum(axis=0) + moved) - _ratio(theirs.sum(axis=0) - moved)
    seen = _ratio(ours.sum(axis=0)) - _ratio(theirs.sum(axis=0))
    return (1 + int(np.count_nonzero(~(np.abs(swapped) < abs(seen) - 1e-12)))) / (1 + DRAWS)


def _holm(pairs: list[PairedTest]) -> list[PairedTest]:
    order = np.argsort([pair.p_value for pair in pairs])
    raised = np.maximum.accumulate([pairs[at].p_value * (len(pairs) - rank) for rank, at in enumerate(order)])
    return [
        replace(pair, p_value=min(float(p), 1.0))
        for pair, p in zip(pairs, raised[order.argsort()], strict=True)
    ]
