"""How often healthy simulated streams page, and whether large faults do.

    python -m benchmarks.paging [--streams 10000] [--days 1] [--seed 0]

Samples are 15 seconds apart, and settings are the defaults. Every critical alert counts as a page, though
Alertmanager would group some.
"""

from collections.abc import Callable, Iterator
from itertools import cycle, islice

import click
import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

import monitor
from monitor.alerts.alert import find_episodes
from monitor.alerts.severity import CRITICAL, SEVERITIES, severity
from monitor.jit.arrays import Floats, Records

DAY = 5760  # samples
TRAIN = 1000
FLEET = 10_000
FAULT = 400  # samples in which a fault must page


def _lasting(shocks: Floats, memory: float) -> Floats:
    return lfilter([1], [1, -memory], shocks)


def _daily(rng: Generator, size: int) -> Floats:
    return np.sin(2 * np.pi * (np.arange(size) / DAY + rng.random()))


HEALTHY: dict[str, Callable[[Generator, int], Floats]] = {
    "Gaussian": lambda rng, n: rng.normal(50, 1, n),
    "Wandering (AR 0.95)": lambda rng, n: 50 + _lasting(rng.normal(size=n), 0.95),
    "Daily cycle": lambda rng, n: 50 + 10 * _daily(rng, n) + rng.normal(size=n),
    "Short cycle": lambda rng, n: 50 + 3 * np.sin(np.arange(n) / rng.uniform(3, 40)) + rng.normal(size=n),
    "Counts": lambda rng, n: rng.poisson(rng.uniform(1, 50), n).astype(float),
    "Rare counts": lambda rng, n: rng.poisson(10 ** rng.uniform(-3.5, -1), n).astype(float),
    "Student's t, 3 degrees": lambda rng, n: 50 + rng.standard_t(3, n),
    "Log-normal, sigma 1": lambda rng, n: rng.lognormal(0, 1, n),
    "Pareto, index 1.5": lambda rng, n: rng.pareto(1.5, n),
    "Lasting t(3) shocks (AR 0.7)": lambda rng, n: 50 + _lasting(rng.standard_t(3, n), 0.7),
}

# Each takes the values from the fault's start on, and the healthy stream's standard deviation.
FAULTS: dict[str, Callable[[Floats, float], Floats]] = {
    "Step of 10 sigma": lambda values, sigma: values + 10 * sigma,
    "Step of 30 sigma": lambda values, sigma: values + 30 * sigma,
    "30 sigma for ten minutes": lambda values, sigma: values - 30 * sigma * (np.arange(len(values)) < 40),
    "Ramp to 50 sigma": lambda values, sigma: values + np.linspace(0, 50 * sigma, len(values)),
    "Tenfold spread": lambda values, _: np.median(values) + 10 * (values - np.median(values)),
    "Frozen": lambda values, _: np.full_like(values, values[0]),
}


def _episodes(values: Floats) -> Records:
    result = monitor.score(values, TRAIN)
    return find_episodes(result.score, notes=result.notes)


def healthy(streams: int, days: float, seed: int) -> Iterator[tuple[str, Records]]:
    """The alerts of each stream. The kinds of stream take turns."""
    for number, (kind, simulate) in enumerate(islice(cycle(HEALTHY.items()), streams)):
        yield kind, _episodes(simulate(np.random.default_rng([seed, number]), TRAIN + round(days * DAY)))


def faulty(repeats: int, seed: int) -> Iterator[tuple[str, str, Records]]:
    """The alerts that last into each fault, on each kind of stream."""
    rng, start = np.random.default_rng([seed, FLEET]), 2 * TRAIN
    for kind, simulate in [*HEALTHY.items()] * repeats:
        values = simulate(rng, start + FAULT)
        sigma = values[:start].std() or 1.0
        for fault, spoil in FAULTS.items():
            episodes = _episodes(np.concatenate([values[:start], spoil(values[start:], sigma)]))
            yield kind, fault, episodes[episodes["end"] >= start]


def _table(header: list[str], rows: dict[str, list[str]]) -> None:
    for cells in (header, ["---"] * len(header), *([name, *cells] for name, cells in rows.items())):
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


@click.command()
@click.option("--streams", default=FLEET)
@click.option("--days", default=1.0, help="After the warm-up.")
@click.option("--repeats", default=10, help="Of each fault on each kind of stream.")
@click.option("--seed", default=0)
def main(streams: int, days: float, repeats: int, seed: int) -> None:
    paged = {kind: dict.fromkeys(FAULTS, 0) for kind in HEALTHY}
    for kind, fault, episodes in faulty(repeats, seed):
        paged[kind][fault] += bool((severity(episodes) == CRITICAL).any())
    _table(
        [f"Paged, of {repeats}", *FAULTS], {kind: [*map(str, row.values())] for kind, row in paged.items()}
    )

    counts = {kind: np.zeros(len(SEVERITIES), int) for kind in HEALTHY}
    for kind, episodes in healthy(streams, days, seed):
        counts[kind] += np.bincount(severity(episodes), minlength=len(SEVERITIES))
    rows = {kind: [f"{count:,}" for count in row] for kind, row in counts.items()}
    daily = sum(counts.values()) * FLEET / (streams * days)
    rows[f"A day, for {FLEET:,} streams"] = [f"{rate:,.1f}" for rate in daily]
    _table([f"Alerts in {streams * round(days * DAY):,} samples", *SEVERITIES], rows)


if __name__ == "__main__":
    main()
