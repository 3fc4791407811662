"""A table's columns as read, before they are given a meaning, and the names that give them one."""

import logging
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

logger = logging.getLogger(__name__)

# Column names as `key` spells them, the likeliest first.
NAMES = {
    role: names.split()
    for role, names in {
        "time": "timestamp datetime time date ts timeutc timestamputc datetimeutc localtime eventtime "
        "timestamps unixtime epoch timems timestampms tstamp zeitstempel datum zeit",
        "value": "value values val reading varvalue wert",
        "label": "label labels anomaly isanomaly anomalylabel normalattack attack isattack groundtruth",
        "score": "score scores anomalyscore",
        "tag": "stream streamid tag tagname tagid host instance device deviceid asset machine series "
        "seriesid sensor sensorid sensorname point pointname varname entityid statisticid "
        "measurement field metric signal variable channel name",
        "quality": "opcquality quality qualitycode dataquality validity",
        "other": "unnamed0 id row record changepoint unit units note notes comment comments description",
        "own": "index generation expected lower upper reading alert",  # special in our own exports alone
    }.items()
}


@dataclass(frozen=True)
class Column:
    name: str
    cells: pa.ChunkedArray
    rows: NDArray[np.intp]  # each cell's row in the file, from 1, as an editor or a spreadsheet counts

    @cached_property
    def key(self) -> str:
        return key(self.name)

    @property
    def is_text(self) -> bool:
        return bool(pa.types.is_string(self.cells.type))

    @cached_property
    def _contiguous(self) -> pa.Array:
        """Arrow would join the chunks anew for each `take`, of which there is one for each tag."""
        return self.cells.combine_chunks()

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        return self.cells.dictionary_encode(null_encoding="encode").combine_chunks()

    def take(self, positions: NDArray[np.intp]) -> "Column":
        return replace(
            self, cells=pa.chunked_array([self._contiguous.take(positions)]), rows=self.rows[positions]
        )

    def error(self, position: int | np.integer, problem: str) -> ValueError:
        cell = self.cells[int(position)].cast(pa.string()).as_py()
        if pa.types.is_timestamp(self.cells.type) and cell:  # converted, and spelled to the nanosecond
            cell = re.sub(r"\.0+(?!\d)", "", cell)
        shown = "an empty cell" if cell in (None, "") else repr(cell[:60])
        return ValueError(f"row {self.rows[position]}, column {self.name!r}: {shown} {problem}")

    def distinct(self, padding: str | None = None) -> tuple[list[str], NDArray[np.int32]]:
        """The different cells as text, in order of appearance, and which of them each cell is."""
        words = self._encoded.dictionary.cast(pa.string()).to_pylist()
        return [(word or "").strip(padding) for word in words], self._encoded.indices.to_numpy()

    def translate(self, meaning: Callable[[str], Any], problem: str) -> NDArray[Any]:
        """The meaning of each cell, worked out once for each spelling. A meaning of None is an error."""
        words, codes = self.distinct()
        meanings = [meaning(word) for word in words]
        if None in meanings:
            raise self.error(np.argmax(codes == meanings.index(None)), problem)
        return np.array(meanings)[codes]

    @cached_property
    def sample(self) -> list[str]:
        """The first cells that hold anything, as text."""
        first = self.cells[:50]
        cells = (pc.drop_null(self.cells)[:50] if first.null_count else first).cast(pa.string()).to_pylist()
        return [cell.strip() for cell in cells if cell.strip()]


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    has_header: bool = True  # without one, the columns are named 1, 2, ...
    delimiter: str | None = None
    tags: Sequence[str] = ()  # the columns that name a row's stream, where the format says so
    notes: dict[str, list[Any]] = field(default_factory=dict)  # what was inferred, by topic

    def note(self, topic: str, items: Iterable[Any]) -> None:
        self.notes.setdefault(topic, []).extend(items)

    def note_roles(self, roles: Mapping[str, Iterable[Column | None]]) -> None:
        for role, columns in roles.items():
            self.note(role, [column.name for column in columns if column])

    def log_notes(self, source: str) -> None:
        """Says in one line how the table was read: as a warning if any of it was left out."""
        notes = [f"{topic}: {listing(list(dict.fromkeys(of)))}" for topic, of in self.notes.items() if of]
        level = logging.WARNING if any("left out" in note for note in notes) else logging.INFO
        rows = self.columns[0].rows
        logger.log(level, "Read %s, rows %d to %d; %s", source, rows[0], rows[-1], "; ".join(notes))

    def named(self, name: str) -> Column:
        """The column that a user means by `name`."""
        for spell in (str, key):
            for column in self.columns:
                if spell(column.name) == spell(name):
                    return column
        raise ValueError(f"no column is named {name!r}; there are {listing([c.name for c in self.columns])}")

    def first(self, keys: list[str]) -> Column | None:
        """The column whose name comes first among `keys`."""
        return next((column for wanted in keys for column in self.columns if column.key == wanted), None)


def numbered(named: list[tuple[str, pa.ChunkedArray]], rows: Any = None, **fields: Any) -> Table:
    """A table whose rows count from 1, unless their numbers are given."""
    rows = np.arange(1, len(named[0][1]) + 1) if rows is None and named else rows
    return Table([Column(name, cells, rows) for name, cells in named], **fields)


def key(name: str) -> str:
    """A name without its letter case, punctuation and unit.

    >>> key(" Time_Stamp (UTC)")
    'timestamp'
    """
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", name.casefold())


def matches(name: str, pattern: str) -> bool:
    """Whether a name is the pattern itself, as `flow [m3/h]` may be, or fits it as a glob."""
    name, pattern = name.casefold(), pattern.strip().casefold()
    return name == pattern or fnmatchcase(name, pattern)


def listing(names: list[Any]) -> str:
    return ", ".join(map(repr, names[:12])) + (f" and {len(names) - 12} more" if len(names) > 12 else "")
