"""Writes tables as CSV, TSV or Parquet, in a form that is safe in a spreadsheet and that reads back."""

import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA = r"'*[=+\-@\t\r]"
_DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": ",", "": ","}


def write_table(path: str | Path, tables: pa.Table | Mapping[str, Any] | Iterable[pa.Table]) -> None:
    """Writes a table, or parts with the same columns, in the format that the suffix names.

    The path `-` is CSV on standard output. A file appears whole or not at all.
    """
    path = Path(path)
    check_suffix(path)
    parts: Iterator[pa.Table] = iter([pa.table(tables)] if isinstance(tables, pa.Table | Mapping) else tables)
    if (first := next(parts, None)) is None:
        raise ValueError(f"there is nothing to write to {path}")
    with opened(path) as sink:
        if delimiter := _DELIMITERS.get(path.suffix.lower()):
            _write_text(sink, chain([first], parts), first.schema, delimiter)
        else:
            _write_parquet(sink, chain([first], parts), first.schema)


def check_suffix(path: str | Path) -> None:
    """Refuses a format that cannot be written, so that a command can ask before it does the work."""
    if Path(path).suffix.lower() not in (*_DELIMITERS, ".parquet", ".pq"):
        raise ValueError(f"{path}: the name of a table must end in .csv, .tsv or .parquet")


def unescape(text: str) -> str:
    return re.sub(f"^'({_FORMULA})", r"\1", text)


def spread(name: str, lists: pa.ChunkedArray, width: int | None = None) -> list[tuple[str, pa.ChunkedArray]]:
    """A column of rows as a column for each channel: `value[0]`, `value[1]`, or just `value` for one."""
    width = width or _width(lists)
    padded = pc.list_slice(lists, 0, width, return_fixed_size_list=True)
    return [(f"{name}[{i}]" if width > 1 else name, pc.list_element(padded, i)) for i in range(width)]


def _width(lists: pa.ChunkedArray) -> int:
    return pc.max(pc.list_value_length(lists)).as_py() or 1


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    if str(path) == "-":
        yield sys.stdout.buffer
    elif path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        with path.open("wb") as sink:
            yield sink
    else:
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name}.{os.getpid()}")
        try:
            with partial.open("wb") as sink:
                yield sink
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def _write_parquet(sink: BinaryIO, parts: Iterable[pa.Table], schema: pa.Schema) -> None:
    from pyarrow import parquet

    text = [field.name for field in schema if pa.types.is_string(field.type)]
    with parquet.ParquetWriter(sink, schema, use_dictionary=text) as writer:
        for part in parts:
            writer.write_table(part)


def _write_text(sink: BinaryIO, parts: Iterable[pa.Table], schema: pa.Schema, delimiter: str) -> None:
    widths = {field.name: 1 for field in schema if pa.types.is_nested(field.type)}
    with tempfile.TemporaryFile() as spool:
        if widths:  # the header depends on the widest stream, which may come last
            with pa.ipc.new_stream(spool, schema) as spooled:
                for part in parts:
                    widths = {name: max(width, _width(part[name])) for name, width in widths.items()}
                    spooled.write_table(part)
            spool.seek(0)
            parts = (pa.table(batch) for batch in pa.ipc.open_stream(spool))
        # Times are written as text, but need no quotes.
        bare = all(pa.types.is_primitive(field.type) for field in schema)
        style = pyarrow.csv.WriteOptions(
            delimiter=delimiter, batch_size=16_384, quoting_style="none" if bare else "needed"
        )
        with pyarrow.csv.CSVWriter(
            sink, _flat(schema.empty_table(), widths).schema, write_options=style
        ) as writer:
            for part in parts:
                writer.write_table(_flat(part, widths))


def _flat(table: pa.Table, widths: dict[str, int]) -> pa.Table:
    named: list[tuple[str, pa.ChunkedArray]] = []
    for name, cells in zip(table.column_names, table.columns, strict=True):
        named += spread(name, cells, widths[name]) if name in widths else [(name, cells)]
    return pa.table(
        [_cells(cells) for _, cells in named], _cells(pa.array([n for n, _ in named])).to_pylist()
    )


def _cells(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(cells.type):
        return pc.if_else(pc.is_nan(cells), None, cells)
    if getattr(cells.type, "tz", None) == "UTC":  # Arrow spells a time in a zone twenty times as slowly
        return pc.binary_join_element_wise(
            cells.cast(pa.timestamp(cells.type.unit)).cast(pa.string()), "Z", ""
        )
    if pa.types.is_dictionary(cells.type):
        return _cells(cells.cast(cells.type.value_type))
    is_text = pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)
    if is_text and any(re.match(_FORMULA, text or "") for text in pc.unique(cells).to_pylist()):
        return pc.replace_substring_regex(cells, f"^({_FORMULA})", r"'\1")
    return cells
