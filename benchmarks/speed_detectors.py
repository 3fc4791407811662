"""`spc`, `mlp`, `usad` and many-channel `auto` through the library, on simulated sensors."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import numba
import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from river.anomaly import GaussianScorer

import monitor
from benchmarks.jobs import TRAIN, Job, in_one_chunk, multiply_adds, one_by_one, sensors
from benchmarks.timing import Row, rates
from monitor.detectors.driver import NO_BANDS, NO_NOTES
from monitor.detectors.mlp import detector as mlp
from monitor.detectors.mlp.kernel import HIDDEN, WINDOW
from monitor.detectors.times import NO_TIMES
from monitor.detectors.usad.autoencoders import BATCH, STEPS, Autoencoders
from monitor.detectors.usad.detector import widths
from monitor.jit.arrays import Floats

SERVER = 38  # channels of a machine in the Server Machine Dataset,
SERVER_TRAIN = 28_000  # and the rows of its longest training parts


def rows() -> Iterator[Row]:
    yield from _spc()
    yield from _mlp()
    yield from _usad()
    yield from _auto()


def _empty_calls(detector: Any) -> Job:
    """Calls of the compiled kernel with nothing to score."""
    arguments = (np.empty((0, 4), np.int64), np.empty((0, 1)), NO_TIMES, np.empty(0), NO_BANDS, NO_NOTES)
    kernel = type(detector).update_streams
    return one_by_one(lambda _: kernel(*arguments), range(10_000))


def _spc() -> Iterator[Row]:
    values = sensors(1_000_000)
    detector, scorer, series = (
        monitor.detector("spc").fit(values[:TRAIN]),
        GaussianScorer(),
        pd.Series(values),
    )

    def river(value: float) -> None:
        scorer.score_one(None, value)
        scorer.learn_one(None, value)

    def pandas() -> pd.Series:
        return (series - series.expanding().mean().shift()).abs() / (3 * series.expanding().std().shift())

    few, positive = values[:20_000].tolist(), np.abs(values) + 1
    ours, single, by_river, by_pandas, limit, calls = rates(
        in_one_chunk(detector, values),
        one_by_one(detector.update, few),
        one_by_one(river, few),
        (pandas, len(values)),
        (lambda: 1 / np.sqrt(positive), len(values)),
        one_by_one(numba.njit(lambda value: value).compile("float64(float64)"), few),
    )
    bound, peer = "a square root and a division", "river GaussianScorer"
    yield Row("spc in chunks", peer, "samples/s", ours, by_river, 50, bound, limit)
    yield Row("spc in chunks", "pandas expanding", "samples/s", ours, by_pandas, 4, bound, limit)
    yield Row("spc, one sample a call", peer, "samples/s", single, by_river, 2, "an empty kernel call", calls)


def _mlp() -> Iterator[Row]:
    values = sensors(1_000_000)
    windows = np.ascontiguousarray(sliding_window_view(values, WINDOW))
    detector = monitor.detector("mlp").fit(values[:TRAIN])
    model = mlp.train(windows[:TRAIN], values[WINDOW:][:TRAIN])
    ours, theirs, limit, single, their_single, calls = rates(
        in_one_chunk(detector, values),
        (partial(model.predict, windows), len(windows)),
        multiply_adds(HIDDEN * (WINDOW + 1)),
        one_by_one(detector.update, values[:20_000].tolist()),
        one_by_one(model.predict, windows[:300, None]),
        _empty_calls(detector),
    )
    peer = "MLPRegressor.predict"
    yield Row("mlp in chunks", peer, "samples/s", ours, theirs, 10, "multiply-adds", limit)
    yield Row(
        "mlp, one sample a call", peer, "samples/s", single, their_single, 50, "an empty kernel call", calls
    )


def _usad() -> Iterator[Row]:
    values, wide_values = sensors(SERVER_TRAIN, SERVER), sensors(TRAIN, 10 * SERVER)
    start = time.perf_counter()
    detector = monitor.detector("usad").fit(values)
    fitting = len(values) / (time.perf_counter() - start)
    wide = monitor.detector("usad", epochs=1).fit(wide_values)
    model = Autoencoders(widths(5 * SERVER), np.random.default_rng(0))
    windows = sliding_window_view(values.astype(np.float32).ravel(), 5 * SERVER)[::SERVER]

    def plain(window: Floats) -> float:
        once = model.first.forward(model.encoder.forward(window)[-1])[-1]
        twice = model.second.forward(model.encoder.forward(once)[-1])[-1]
        return float(np.linalg.norm(window - once) + np.linalg.norm(window - twice)) / 2

    work = 4 * len(model.encoder.parameters)
    single, theirs, limit, narrow_rate, wide_rate = rates(
        one_by_one(detector.update, values[:2000]),
        one_by_one(plain, windows[:1000]),
        multiply_adds(work),
        in_one_chunk(detector, values[:2000]),
        in_one_chunk(wide, wide_values[:200]),
    )
    path, bound = f"usad, {SERVER} channels", "multiply-adds"
    yield Row(
        f"{path}, one row a call", "the same network in NumPy", "rows/s", single, theirs, 3, bound, limit
    )
    # Each step trains two autoencoders, at about three times the work of scoring.
    ceiling = len(values) * limit / (detector.epochs * STEPS * BATCH * 2 * 3)
    yield Row(f"{path}, training", "a minute", "rows/s", fitting, len(values) / 60, 1, bound, ceiling)
    yield Row(
        f"usad, {10 * SERVER} channels",
        path,
        "values/s",
        wide_rate,
        narrow_rate,
        1 / 3,
        bound,
        SERVER * limit,
    )


def _auto() -> Iterator[Row]:
    jobs = []
    for channels, samples in ((1, 50_000), (SERVER, 2000), (10 * SERVER, 512)):
        values = sensors(TRAIN + samples, channels)
        jobs.append(in_one_chunk(monitor.detector("auto").fit(values[:TRAIN]), values[TRAIN:]))
    one, some, many = rates(*jobs, rounds=3)
    path, bound = f"auto, {SERVER} channels", "auto, one channel"
    yield Row(path, bound, "values/s", some, one, 1 / 1.5, bound, one)
    yield Row(f"auto, {10 * SERVER} channels", path, "values/s", many, some, 1 / 3, bound, one)
