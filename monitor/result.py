"""What `monitor.score` returns."""

import importlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.alerts.alert import Alert
from monitor.alerts.notes import EXPECTED, LOWER, UPPER
from monitor.detectors.inputs import labelled
from monitor.jit.arrays import Floats, Notes

_PARTS = {"expected": EXPECTED, "lower": LOWER, "upper": UPPER}


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """A series' scores, bands and alerts. For pandas' values, they have the same index and column names.

    Attributes:
        score: One for each sample, from it and earlier ones. NaN in the warm-up and where one is missing.
        located: The scores spread back over the windows that gave them. It uses later samples, so it is for
            comparison with offline methods and never for alerts.
        alerts: In order. Their positions count samples from 0, whatever the index.
        train: The warm-up's length: more than was asked for, if too much of that was missing.
        notes: Each sample's kind, onset and blame, for `find_alerts` at another threshold.
        bands: `expected`, `lower` and `upper` as one array of shape `(n, channels, 3)`.
        values: What was scored, as floats of the shape given.
        timestamps: As `datetime64[ns]` in UTC, or None.
        threshold: The score from which a sample was flagged.
        channel_names: The columns' names or positions; for a flat series, its name or "value".
    """

    score: Any
    located: Any
    alerts: list[Alert]
    train: int
    notes: Notes
    bands: Floats
    values: Any
    timestamps: Any
    threshold: float
    channel_names: list[Any]

    def _band(self, part: int) -> Any:
        like = (getattr(self.values, name, None) for name in ("index", "columns"))
        name = getattr(self.values, "name", None) if self.values.ndim == 1 else None
        return labelled(self.bands[:, :, part].reshape(self.values.shape), *like, name=name)  # type: ignore[misc]

    @property
    def expected(self) -> Any:
        """What the detector expected of each value from earlier ones, or NaN. Shaped like the values."""
        return self._band(EXPECTED)

    @property
    def lower(self) -> Any:
        """The lower end of the band in which each value was expected."""
        return self._band(LOWER)

    @property
    def upper(self) -> Any:
        """The upper end of that band."""
        return self._band(UPPER)

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each sample, under the input's index or the timestamps.

        Returns:
            The values under their names; `expected`, `lower` and `upper`, or for several channels
            `flow_expected` and so on; `score`; and `alert` and `severity`, from an alert's firing to its end.
        """
        pandas, names = importlib.import_module("pandas"), self.channel_names
        severity = np.full(len(self.bands), None)
        for alert in self.alerts:
            severity[alert.fired : None if alert.end is None else alert.end + 1] = alert.severity
        ours = [
            (f"{name}_{word}" if len(names) > 1 else word, self.bands[:, channel, part])
            for channel, name in enumerate(names)
            for word, part in _PARTS.items()
        ]
        ours += [("score", np.asarray(self.score)), ("alert", severity.astype(bool)), ("severity", severity)]
        taken = {name for name, _ in ours}
        given = np.asarray(self.values).reshape(self.bands.shape[:2]).T
        columns = [
            *zip((f"{name}_value" if name in taken else name for name in names), given, strict=True),
            *ours,
        ]
        index = getattr(self.values, "index", self.timestamps)
        frame = pandas.DataFrame(dict(enumerate(column for _, column in columns)), index)
        return frame.set_axis([name for name, _ in columns], axis="columns")

    def plot(self, channels: list[Any] | None = None) -> Any:
        """Draw the values in their bands, the score below them, and the alerts across both.

        Args:
            channels: The names or positions of those to draw. By default up to six, those blamed first.

        Returns:
            A Plotly figure, which a notebook shows; elsewhere call its `show` or `write_html`.
        """
        return importlib.import_module("monitor.plotting").figure(self, channels)

    def __repr__(self) -> str:
        samples, channels, _ = self.bands.shape
        return (
            f"Result(samples={samples}, channels={channels}, train={self.train}, alerts={len(self.alerts)})"
        )
