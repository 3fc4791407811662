"""Label files: a label for each sample, ranges of indices, NAB's windows, or a maintenance log."""

import json
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import numpy as np
import pyarrow as pa

from offline_eval.metrics.labels import Mask
from offline_eval.readers import flags
from offline_eval.readers.columns import NAMES, Column, Table, matches
from offline_eval.readers.exports import sheets
from offline_eval.readers.files import File, blaming, files_under
from offline_eval.readers.incidents import Incident, has_ranges, incidents, is_switch, spans
from offline_eval.readers.options import ReadOptions
from offline_eval.readers.streams import streams
from offline_eval.readers.tables import parse_table, to_utf8
from offline_eval.readers.times import Rows
from offline_eval.series import Series

logger = logging.getLogger(__name__)

_RANGE = rb"[ \t]*(\d+)[ \t]*(?:-|\.\.|to|\xe2\x80\x93)[ \t]*(\d+)[ \t]*"


@dataclass(frozen=True)
class LabelFile:
    file: File
    incidents: list[Incident] = field(default_factory=list)
    by_sample: list[Series] = field(default_factory=list)  # each named by a pattern of streams

    def of(self, series: Series, first: int = 0) -> tuple[Mask, Mask]:
        """Which samples are anomalous, and which lie in planned stops and are to be left out.

        `first` is the index that the series' first sample has in its stream.
        """
        labels, excluded = np.zeros((2, len(series)), bool)
        own = [incident for incident in self.incidents if _names(incident.pattern, series.name)]
        with blaming(self.file):
            for known in self.by_sample:
                if known.name in ("*", series.name):
                    labels |= _aligned(known, series, first)
            for incident, samples in zip(own, _samples(own, series, first), strict=True):
                (excluded if incident.planned else labels)[samples] = True
        if own and not labels.any() and not excluded.any():
            logger.warning("None of the rows of %s falls within the samples of %r", self.file, series.name)
        return labels & ~excluded, excluded

    def notes(self, series: Series, first: int = 0) -> dict[int, str]:
        """What a maintenance log says of each of the series' incidents, by its first sample."""
        own = [i for i in self.incidents if i.note and not i.planned and _names(i.pattern, series.name)]
        positions = np.arange(len(series))
        covered = zip(own, (positions[rows] for rows in _samples(own, series, first)), strict=True)
        return {int(rows.min()): incident.note for incident, rows in covered if len(rows)}


def read_labels(path: str | Path, options: ReadOptions | None = None) -> LabelFile:
    """Reads a file of labels. Of the options, it heeds those about times and the label column."""
    given = options or ReadOptions()
    options = ReadOptions(
        timezone=given.timezone, repeated_hour=given.repeated_hour, date_order=given.date_order
    )
    files = files_under(Path(path))
    if len(files) != 1:
        raise ValueError(f"{path}: labels come in one file, not {len(files)}")
    with blaming(file := files[0]):
        sheet, data = next(iter(sheets(file.read()).items()))
        if file.path.suffix.lower() == ".json":
            return LabelFile(file, _windows(json.loads(data), options))
        if file.path.suffix.lower() not in (".npy", ".parquet", ".pq", ".gz"):
            data = data if sheet else to_utf8(data, given)
            options = replace(options, encoding="utf-8")
        if re.match(_RANGE + rb"([\r\n]|$)", data.lstrip()):
            data = re.sub(_RANGE, rb"\1\t\2", data)
        if re.match(rb"\s*\d+,\d+\s", data + b"\n"):  # a range, never a number with a decimal comma
            options = replace(options, delimiter=",")
        table = parse_table(data, options)
        if column := _label_column(table, given):
            table.note("a label for each sample", [column.name])
            found = LabelFile(file, by_sample=_by_sample(table, column, options))
        else:
            found = LabelFile(file, incidents(table, options))
    table.log_notes(file.path.name + (sheet and f", sheet {sheet!r}"))
    return found


def _label_column(table: Table, options: ReadOptions) -> Column | None:
    if has_ranges(table):
        return None
    candidates = [column for column in table.columns if column.name == options.label_column]
    last = None if is_switch(table.columns[-1]) else table.columns[-1]
    for column in filter(None, [*candidates, table.first(NAMES["label"]), last]):
        if 2 * sum(flags.label(cell) is not None for cell in column.sample) > len(column.sample):
            return column
    return None


def _by_sample(table: Table, column: Column, options: ReadOptions) -> list[Series]:
    """Reads the labels as any table is read, so that tags, times and order mean what they mean in data."""
    value = replace(column, name="value", cells=pa.chunked_array([flags.labels(column).astype(float)]))
    keys = (*NAMES["time"], *NAMES["tag"])
    rest = [other for other in table.columns if other is not column and other.key in keys]
    return streams(
        replace(table, columns=[*rest, value], notes={}), "*", replace(options, columns=("value",))
    )


def _windows(content: object, options: ReadOptions) -> list[Incident]:
    """NAB's form: for each file a list of `[start, end]`, or of single times. One bare list will do too."""
    found = []
    for name, windows in content.items() if isinstance(content, dict) else [("*", content)]:
        pairs = [w if isinstance(w, list) else [w, w] for w in windows] if isinstance(windows, list) else [[]]
        if any(len(pair) != 2 for pair in pairs):
            raise ValueError(f"{name!r} must be a list of [start, end] pairs")
        rows = np.arange(1, len(pairs) + 1)
        start, end = (
            Column(name, pa.chunked_array([[str(pair[side]) for pair in pairs]], pa.string()), rows)
            for side in (0, 1)
        )
        edges = spans(start, replace(end, name="its end"), options) if pairs else []
        found += [Incident(*span, row, name) for row, span in enumerate(edges, 1)]
    return found


def _names(pattern: str, stream: str) -> bool:
    """Whether a row is about a stream. It may list several, or give a file's path as NAB does."""
    if pattern.endswith(".csv") and stream in (PurePosixPath(pattern).stem, pattern.removesuffix(".csv")):
        return True
    return any(matches(stream, part) for part in (pattern, *re.split(r"[;,]", pattern)))


def _aligned(known: Series, series: Series, first: int) -> Mask:
    labels = known.values[:, 0] > 0
    theirs, ours = known.timestamps, series.timestamps
    if theirs is not None and ours is not None and not np.array_equal(theirs[first:], ours):
        if np.isin(theirs, ours).any():
            return np.isin(ours, theirs[labels])
        if len(labels) != first + len(series):
            raise ValueError(f"none of its times is that of a sample of {series.name!r}")
    if len(labels) != first + len(series):
        raise ValueError(
            f"it has {len(labels)} labels, but {series.name!r} has {first + len(series)} samples"
        )
    return labels[first:]


def _samples(own: list[Incident], series: Series, first: int) -> Iterator[Rows]:
    """The samples of each incident. A logged stream's times can step back, so they are sorted first."""
    times = series.timestamps if any(incident.in_time for incident in own) else None
    order = np.argsort([] if times is None else times, kind="stable")
    for incident in own:
        if not incident.in_time:
            if incident.end >= first + len(series):
                raise ValueError(
                    f"row {incident.row}: the range {incident.start} to {incident.end} lies past the end of "
                    f"{series.name!r}, whose last index is {first + len(series) - 1}"
                )
            yield slice(max(incident.start - first, 0), max(incident.end + 1 - first, 0))
        elif times is None:
            raise ValueError(f"row {incident.row} gives a time, but {series.name!r} has no timestamps")
        else:
            start, stop = np.searchsorted(times, [incident.start, incident.end + 1], sorter=order)
            # An incident between two samples shows in the next one.
            yield order[start : max(stop, start + 1) if start and not incident.planned else stop]
