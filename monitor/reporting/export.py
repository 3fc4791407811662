"""The score log as one table, a part at a time."""

import json
from collections.abc import Callable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from monitor.reporting.log import Log

PART = 250_000  # values
_LATE = -1  # a late sample's index and generation in the log


def exported(log: Log, names: Sequence[str], lost: Callable[[str], None]) -> Iterator[pa.Table]:
    """Every logged row of these streams, late ones too. `lost` is told once of each file that is damaged.

    The value and the band have a column for each channel, or are lists if the streams' channels differ.
    """
    described = log.describe_all(names)
    shapes = {
        (each["channels"], tuple(each["channel_names"] or ())) for each in described if each["channels"]
    }
    width = max((width for width, _ in shapes), default=1)
    suffixes = None
    if width == 1:
        suffixes = [""]
    elif len(shapes) == 1:
        suffixes = [f"[{channel}]" for channel in shapes.pop()[1] or range(width)]
    told: set[str] = set()
    for table in log.samples([each["id"] for each in described if each["channels"]]):
        for loss in sorted(set(json.loads(table.schema.metadata[b"lost"])) - told):
            told.add(loss)
            lost(loss)
        for batch in table.to_batches(max(PART // width, 1)):
            if len(batch):
                yield _laid_out(batch, suffixes)


def _laid_out(batch: pa.RecordBatch, suffixes: list[str] | None) -> pa.Table:
    columns = {}
    for name, cells in zip(batch.schema.names, batch.columns, strict=True):
        if name in ("index", "generation"):
            columns[name] = pc.if_else(pc.equal(cells, _LATE), None, cells)
        elif suffixes and pa.types.is_list(cells.type):
            channels = cells.flatten().to_numpy().reshape(len(cells), len(suffixes)).T
            columns |= {name + suffix: column for suffix, column in zip(suffixes, channels, strict=True)}
        else:
            columns[name] = cells
    return pa.table(columns)
