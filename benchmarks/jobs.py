"""Simulated sensors, and the jobs that the detectors' benchmarks time."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from monitor.jit.arrays import Floats

TRAIN = 1000
Job = tuple[Callable[[], object], float]


def sensors(samples: int, channels: int = 1) -> Floats:
    random = np.random.default_rng(0)
    load = np.sin(np.arange(samples)[:, None] / 20 + np.arange(channels) % 4)
    return np.squeeze(load + random.normal(0, 0.1, (samples, channels)))


def in_one_chunk(detector: Any, values: Floats) -> Job:
    return partial(detector.update, values), values.size


def one_by_one(function: Callable[[Any], object], samples: Iterable[Any]) -> Job:
    samples = list(samples)
    return lambda: [function(sample) for sample in samples], len(samples)


def multiply_adds(each: int) -> Job:
    """A matrix product in single precision, counted in samples of so many multiply-adds."""
    square = np.ones((512, 512), np.float32)
    return partial(np.matmul, square, square), 512**3 / each
