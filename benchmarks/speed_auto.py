"""`matrix_profile` and `auto` on one channel, through the library, on a simulated sensor."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import stumpy
from river.anomaly import HalfSpaceTrees

import monitor
from benchmarks.jobs import TRAIN, in_one_chunk, multiply_adds, one_by_one, sensors
from benchmarks.timing import Row, rates
from monitor.detectors.auto import detector as auto
from monitor.detectors.auto import ensemble
from monitor.detectors.matrix_profile import detector as matrix_profile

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
    values = sensors(50_000)
    detector = monitor.detector("auto").fit(values[:TRAIN])
    trees = HalfSpaceTrees(seed=0)

    def river(sample: dict[str, float]) -> None:
        trees.score_one(sample)
        trees.learn_one(sample)

    lags = sum(member.share * auto.HISTORY / member.stride for member in ensemble.MEMBERS)
    ours, single, fits, theirs, limit = rates(
        in_one_chunk(detector, values),
        one_by_one(detector.update, values[:20_000].tolist()),
        (partial(monitor.detector("auto").fit, values[:TRAIN]), 1),
        one_by_one(river, [{"value": value} for value in np.clip(values[:5000] / 3 + 0.5, 0, 1).tolist()]),
        multiply_adds(round(3 * lags)),
    )
    peer = "river HalfSpaceTrees"
    yield Row("auto in chunks", peer, "samples/s", ours, theirs, 3, BOUND, limit)
    yield Row("auto, one sample a call", peer, "samples/s", single, theirs, 3, BOUND, limit)
    yield Row("auto, fitting the default warm-up", "0.1 s", "fits/s", fits, 10, 1, BOUND, limit / TRAIN)
