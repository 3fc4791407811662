"""`matrix_profile` and `auto` on one channel, through the library, on a simulated sensor."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

import numpy as np
import stumpy
from river.anomaly import HalfSpaceTrees

import monitor
from benchmarks.jobs import TRAIN, in_one_chunk, multiply_adds, one_by_one, sensors
from benchmarks.timing import Row, rates
from monitor.detectors.matrix_profile import detector as matrix_profile
from monitor.jit.arrays import Floats

WINDOW = 64
BOUND = "multiply-adds"


def rows() -> Iterator[Row]:
    yield from _matrix_profile()
    yield from _auto()


def _matrix_profile() -> Iterator[Row]:
    values, history = sensors(100_000), matrix_profile.HISTORY
    detector = monitor.detector("matrix_profile", window=WINDOW, normalize=True).fit(values[:history])
    stream = stumpy.stumpi(values[:history], WINDOW, egress=True)
    ours, single, theirs, limit = rates(
        in_one_chunk(detector, values),
        one_by_one(detector.update, values[:20_000].tolist()),
        one_by_one(stream.update, values[history:][:1000].tolist()),
        multiply_adds(2 * 4 * history),  # four for each lag, in double precision
    )
    peer = "stumpy.stumpi"
    yield Row("matrix_profile in chunks", peer, "samples/s", ours, theirs, 80, BOUND, limit)
    yield Row("matrix_profile, one sample a call", peer, "samples/s", single, theirs, 15, BOUND, limit)


def _auto() -> Iterator[Row]:
    trees, peer = HalfSpaceTrees(seed=0), "river HalfSpaceTrees"

    def river(sample: dict[str, float]) -> None:
        trees.score_one(sample)
        trees.learn_one(sample)

    minutes = np.arange(100_000)
    traffic = np.sin(minutes * 2 * np.pi / 1440) + np.random.default_rng(0).normal(0, 0.1, len(minutes))
    seconds = 1.7e9 + 60.0 * minutes
    for kind, values, times, targets in (
        ("a metric", traffic, seconds, (30, 8)),
        ("a waveform", sensors(50_000), None, (3, 3)),
    ):
        warmup = values[:TRAIN], None if times is None else times[:TRAIN]
        chunked, single = (monitor.detector("auto").fit(*warmup) for _ in range(2))
        ours, one, fits, theirs = rates(
            (partial(_go_on, chunked.update, values, times, count()), len(values)),
            (partial(_go_on, partial(_each, single.update), values[:20_000], times, count()), 20_000),
            (partial(monitor.detector("auto").fit, *warmup), 1),
            one_by_one(
                river, [{"value": value} for value in np.clip(values[:5000] / 3 + 0.5, 0, 1).tolist()]
            ),
        )
        yield Row(f"auto on {kind}, in chunks", peer, "samples/s", ours, theirs, targets[0])
        yield Row(f"auto on {kind}, one sample a call", peer, "samples/s", one, theirs, targets[1])
        yield Row(f"auto on {kind}, fitting the default warm-up", "0.1 s", "fits/s", fits, 10, 1)


def _go_on(
    update: Callable[..., object], values: Floats, seconds: Floats | None, rounds: Iterator[int]
) -> None:
    """Each round comes after the last in time."""
    later = 60 * (TRAIN + next(rounds) * len(values))
    update(values, None if seconds is None else seconds[: len(values)] + later)


def _each(update: Callable[..., float], values: Floats, seconds: Floats | None) -> list[float]:
    return list(map(update, values.tolist(), *([] if seconds is None else [seconds.tolist()])))
