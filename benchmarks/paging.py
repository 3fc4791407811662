"""How often healthy simulated streams page.

    python -m benchmarks.paging [--streams 10000] [--days 1] [--seed 0]

Settings are the defaults. Each stream has timestamps, at steps of 15 s, 1 or 5 minutes. Its first nine days,
in which it meets its first weekend, are counted apart from the days after them. Every critical alert counts
as a page, though Alertmanager would group some.
"""

from collections import Counter

import click
import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from benchmarks.scenarios import ROWS, Scenario
from benchmarks.scenarios.clock import DAY, STEPS, Clock
from benchmarks.scenarios.rows import Build, Stream, healthy
from monitor.jit.arrays import Floats
from offline_eval.parallel import in_threads

FLEET = 10_000
LEARNING = 9  # days


def _lasting(shocks: Floats, memory: float) -> Floats:
    return lfilter([1], [1, -memory], shocks)


def _cycle(rng: Generator, clock: Clock, period: float) -> Floats:
    return np.sin(2 * np.pi * (clock.seconds / period + rng.random()))


NOISES: dict[str, Stream] = {
    "Gaussian": lambda rng, clock: rng.normal(50, 1, len(clock)),
    "Wandering (AR 0.95)": lambda rng, clock: 50 + _lasting(rng.normal(size=len(clock)), 0.95),
    "Daily cycle": lambda rng, clock: rng.normal(50 + 10 * _cycle(rng, clock, DAY)),
    "Short cycle": lambda rng, clock: rng.normal(
        50 + 3 * _cycle(rng, clock, rng.uniform(20, 250) * clock.step)
    ),
    "Counts": lambda rng, clock: 1.0 * rng.poisson(rng.uniform(1, 50), len(clock)),
    "Rare counts": lambda rng, clock: 1.0 * rng.poisson(10 ** rng.uniform(-3.5, -1), len(clock)),
    "Student's t, 3 degrees": lambda rng, clock: 50 + rng.standard_t(3, len(clock)),
    "Log-normal, sigma 1": lambda rng, clock: rng.lognormal(0, 1, len(clock)),
    "Pareto, index 1.5": lambda rng, clock: rng.pareto(1.5, len(clock)),
    "Lasting t(3) shocks (AR 0.7)": lambda rng, clock: 50 + _lasting(rng.standard_t(3, len(clock)), 0.7),
}
KINDS: dict[str, Build] = {name: healthy(noise) for name, noise in NOISES.items()}
KINDS |= ROWS["healthy"] | ROWS["routine"] | {"free-space": ROWS["constant"]["free-space"]}


def stream(number: int, days: float, seed: int) -> tuple[str, Scenario]:
    """The kinds of stream take turns, and so do the steps."""
    turn, place = divmod(number, len(KINDS))
    kind, rng = list(KINDS)[place], np.random.default_rng([seed, number])
    return kind, KINDS[kind](rng, Clock.draw(rng, STEPS[turn % len(STEPS)], LEARNING + days))


@click.command()
@click.option("--streams", default=FLEET)
@click.option("--days", default=1.0, help=f"After the first {LEARNING}.")
@click.option("--seed", default=0)
@click.option("--jobs", type=int, show_default="all cores")
def main(streams: int, days: float, seed: int, jobs: int | None) -> None:
    def count(number: int) -> Counter[tuple[str, str]]:
        kind, scenario = stream(number, days, seed)
        later = scenario.pages >= LEARNING * DAY
        alerts = np.count_nonzero(scenario.firings >= LEARNING * DAY)
        return Counter({(kind, "early"): sum(~later), (kind, "pages"): sum(later), (kind, "alerts"): alerts})

    counts: Counter[tuple[str, str]] = Counter()
    for outcome in in_threads(count, range(streams), jobs):
        counts += outcome()
    columns = {"early": LEARNING, "pages": days, "alerts": days}
    print(f"| {streams:,} streams | Pages in {LEARNING} days | Pages in {days:g} more | Alerts in those |")
    print("| --- | --- | --- | --- |")
    for kind in KINDS:
        print(f"| {kind} | {' | '.join(f'{counts[kind, column]:,}' for column in columns)} |")
    daily = (sum(counts[kind, column] for kind in KINDS) / span for column, span in columns.items())
    print(f"| A day, for {FLEET:,} streams | {' | '.join(f'{n * FLEET / streams:,.1f}' for n in daily)} |")


if __name__ == "__main__":
    main()
