"""Where samples lie: on the local clock if there is one, else by index."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from offline_eval.metrics.labels import Floats, Ints
from offline_eval.metrics.times import without_strays
from offline_eval.report.evaluation import Report


class Clock:
    def __init__(self, report: Report) -> None:
        self._first = report.setup.first
        self._zone = report.setup.timezone
        times = report.series.timestamps
        self._times = None if times is None or report.calibration.interval is None else without_strays(times)

    @property
    def zone(self) -> str | None:
        return None if self._times is None else self._zone

    def positions(self, samples: ArrayLike) -> Floats:
        """For a plot's axis: local milliseconds, or indices."""
        indices = np.asarray(samples, np.int64)
        return (indices + self._first).astype(float) if self._times is None else self._local(indices) / 1e6

    def in_order(self, samples: Ints) -> Ints:
        """These samples by time, since a stream's clock may have stepped back."""
        return samples if self._times is None else samples[np.argsort(self._times[samples], kind="stable")]

    def name(self, sample: int) -> str:
        if self._times is None:
            return f"sample {sample + self._first:,}"
        return str(np.datetime64(self._local(np.array([sample])).item() // 10**9, "s")).replace("T", " ")

    def _local(self, samples: Ints) -> Ints:
        assert self._times is not None
        zoned = pa.array(self._times[samples], pa.timestamp("ns", self._zone))
        return pc.local_timestamp(zoned).cast(pa.int64()).to_numpy()
