"""How many false alerts a threshold for a budget really gives, as a ratio to that budget.

python -m benchmarks.budgets                     simulated streams
python -m benchmarks.budgets ucr.zip nab.zip     the normal parts of labelled data sets
"""

from collections.abc import Callable, Iterator
from pathlib import Path

import click
import numpy as np
from scipy.signal import lfilter

import monitor
from monitor.detectors import DEFAULT
from monitor.reporting.running import Named, policy
from offline_eval.calibration import threshold_for_budget
from offline_eval.calibration.candidates import EARLIER
from offline_eval.metrics.events import TOLERANCE
from offline_eval.metrics.labels import Floats, cover, event_ranges
from offline_eval.readers import Entry, find

NOISES: dict[str, Callable[[np.random.Generator, int], Floats]] = {
    "Gaussian": lambda random, size: random.normal(size=size),
    "Gaussian, autocorrelated": lambda random, size: lfilter([1], [1, -0.9], random.normal(size=size)),
    "Laplace": lambda random, size: random.laplace(size=size),
    "log-normal": lambda random, size: random.lognormal(size=size),
    "Student's t(3)": lambda random, size: random.standard_t(3, size),
}
SIMULATED_BUDGETS = (100, 10, 3, 1)  # per 100,000 samples
RECORDED_BUDGETS = (100, 30, 10, 1)
WAKE = 500  # samples after an event in which a detector's windows may still hold it
FITTED, FITS = 200_000, 20


def _threshold(scores: Floats, budget: float) -> float:
    return threshold_for_budget(scores, f"{budget} per 100000 samples", policy=policy)


def _ratio_elsewhere(scores: Floats, stretch: int, budget: float) -> float:
    threshold = _threshold(np.split(scores, FITS)[stretch], budget)
    alerts = sum(alert.fired // FITTED != stretch for alert in policy(scores, threshold))
    return alerts / (budget * (len(scores) - FITTED) / 100_000)


def simulated(detector: str) -> Iterator[list[str]]:
    """Each fit has its own stretch of a stream, and is judged on all the others."""
    yield ["Noise", *(f"{budget} per 100,000" for budget in SIMULATED_BUDGETS)]
    for seed, (name, noise) in enumerate(NOISES.items()):
        values = noise(np.random.default_rng(seed), 1000 + FITS * FITTED)
        scores = monitor.score(values, 1000, detector).score[1000:]
        row = [name]
        for budget in SIMULATED_BUDGETS:
            ratios = np.array([_ratio_elsewhere(scores, stretch, budget) for stretch in range(FITS)])
            row.append(f"{np.median(ratios):.2f} ({np.sum((ratios >= 0.5) & (ratios <= 2))}/{FITS})")
        yield row


def _normal_scores(entry: Entry, detector: str, cache: Path | None) -> Floats:
    """The scores of a series but for its labelled events, their approach and their wake."""
    series = entry.load()
    assert series.labels is not None and series.train is not None
    file = cache and cache / f"{detector}-{entry.name}.npy"
    if file and file.exists():
        scores = np.load(file)
    else:
        scores = Named(detector).on(series, series.train).score
        if file:
            np.save(file, scores)
    starts, ends = event_ranges(series.labels)
    return scores[~cover(starts - TOLERANCE, ends + WAKE, len(scores)) & ~np.isnan(scores)]


def recorded(paths: tuple[str, ...], detector: str, cache: Path | None) -> Iterator[list[str]]:
    """Each series is fitted on its earlier normal samples, and judged on the rest, as in a report."""
    yield ["Data", "Budget per 100,000", "All alerts / all allowed", "Median series", "Series over twice"]
    for path in paths:
        normal = [_normal_scores(entry, detector, cache) for entry in find(path)]
        parts = [np.split(scores, [int(EARLIER * len(scores))]) for scores in normal if len(scores) >= 1000]
        for budget in RECORDED_BUDGETS:
            alerts = np.array([len(policy(later, _threshold(early, budget))) for early, later in parts])
            allowed = np.array([budget * len(later) / 100_000 for _, later in parts])
            ratios = (alerts / allowed)[allowed >= 2]  # with fewer allowed, a series' ratio is mere chance
            yield [
                f"{Path(path).stem.upper()}, {len(parts)} series" * (budget == RECORDED_BUDGETS[0]),
                str(budget),
                f"{alerts.sum() / allowed.sum():.2f}",
                f"{np.median(ratios):.2f}" if len(ratios) else "-",
                f"{np.sum(ratios > 2)} of {len(ratios)}" if len(ratios) else "-",
            ]


def _print(rows: Iterator[list[str]]) -> None:
    header = next(rows)
    click.echo(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        click.echo(f"| {' | '.join(row)} |")


@click.command(help=__doc__)
@click.argument("paths", nargs=-1)
@click.option("--detector", default=DEFAULT)
@click.option("--cache", type=click.Path(exists=True, path_type=Path), help="A folder to keep scores in.")
def main(paths: tuple[str, ...], detector: str, cache: Path | None) -> None:
    _print(recorded(paths, detector, cache) if paths else simulated(detector))


if __name__ == "__main__":
    main()
