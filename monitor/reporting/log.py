"""The score log, from a data folder or a running service alike."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.jit.arrays import Floats
from offline_eval import Series


class Log(Protocol):
    """Descriptions and alerts are as the HTTP API gives them."""

    def streams(self) -> list[str]: ...
    def describe(self, name: str) -> dict[str, Any]: ...
    def rows(self, name: str, start: int = 0, limit: int | None = None) -> pa.Table: ...
    def alerts(self, stream: str) -> list[dict[str, Any]]: ...


class NotReadyError(ValueError):
    """A stream has too few scores for a report so far."""


@dataclass(frozen=True)
class Generation:
    """What the log holds of a stream's latest generation."""

    series: Series
    scores: Floats
    first: int  # the index of its first sample
    description: dict[str, Any]


def latest_generation(log: Log, name: str) -> Generation:
    description = log.describe(name)
    rows = log.rows(name, description["generation_start"])
    rows = rows.filter(pc.field("generation") == description["generation"])  # another may have just begun
    scores = rows["score"].to_numpy()
    if np.count_nonzero(~np.isnan(scores)) < 2:
        cause = description.get("error") or f"its warm-up takes {description['train']:,} samples"
        raise NotReadyError(f"{name!r} has no scores to report on yet, after {len(rows):,} samples: {cause}")
    names = description["channel_names"]
    series = Series(
        name,
        values=pc.list_flatten(rows["value"]).to_numpy().reshape(len(rows), -1),
        channels=tuple(names) if names else None,
        timestamps=rows["timestamp"].cast(pa.int64()).to_numpy(),
        scores=scores,
    )
    return Generation(series, scores, rows["index"][0].as_py(), description)
