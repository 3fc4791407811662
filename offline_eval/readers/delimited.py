"""Delimited text to columns. Arrow does the parsing, and converts as it goes wherever that is safe."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from functools import reduce
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from offline_eval.readers.columns import NAMES, Column, Table, key
from offline_eval.readers.layout import Layout, find_layout, is_blank, split
from offline_eval.readers.numerals import MISSING, is_number, telling_mark
from offline_eval.readers.options import ReadOptions
from offline_eval.readers.writer import unescape

LONG_ROW = 20  # so many numbers, alone in a file, are a series and not one sample
_HEAD = 1 << 18  # bytes in which to look for the layout
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[:.\d]*(Z|[-+]\d\d:?\d\d)?")
_CODE = re.compile(r"0\d+|\d{11,}")  # digits that would not come back from a float as they were
_TOTAL = re.compile(r"(grand)?totals?|sum(me)?|gesamt|average|avg|mean|mittelwert|(min|max)(imum)?|count")
# Arrow compares these letter for letter. Any other spelling is found later, at more cost, and is named.
_GAPS = sorted(
    {spell(word) for word in MISSING if "!" not in word for spell in (str.title, str.upper, str.lower)}
)


def read_delimited(data: bytes, options: ReadOptions) -> Table:
    """The table in UTF-8 text, without its empty rows and columns."""
    head = data[:_HEAD].decode(errors="ignore")
    if "\0" in head or head.lstrip().startswith(("{", "<")):
        raise ValueError("it is not a table in CSV, TSV, Parquet, .xlsx or .npy")
    if re.match(rf" *([-+\d.eE]+[,; \t]+){{{LONG_ROW}}}", head) and not re.search(rb"[\r\n]\s*\S", data):
        return read_delimited(re.sub(rb"[,;\s]+", b"\n", data.strip()), options)
    try:
        layout = find_layout(head if len(data) <= _HEAD else head[: max(map(head.rfind, "\r\n"))], options)
        cells = _cells(data, layout, options)
    except csv.Error as error:
        raise ValueError(f"it is not a table: {error}; is a quote left open?") from None
    rows = np.arange(layout.skip + 1, layout.skip + 1 + len(cells))
    if (filled := _filled(cells)) is not None:
        cells, rows = cells.filter(filled), rows[filled.to_numpy()]
    names, header = _names(layout, cells.num_columns), layout.names or []
    table = Table([], any(name and not name.isdigit() for name in header), layout.delimiter)
    remarks = list(_totals(cells))
    if key(names[0]) == "varname":  # WinCC logs its own stops and faults as tags like $RT_OFF$
        remarks += pc.indices_nonzero(pc.starts_with(cells[0], "$RT_")).to_pylist()
    if remarks:
        table.note("rows left out", sorted(rows[remarks].tolist()))
        cells, rows = cells.take(np.delete(np.arange(len(rows)), remarks)), np.delete(rows, remarks)
    has_quotes = b'"' in data
    for position, (name, column) in enumerate(zip(names, cells.columns, strict=True)):
        column = Column(name, column, rows)
        if column.is_text and has_quotes:
            _refuse_open_quote(column, layout)
        if position >= len(header or layout.body[0]):
            longer = rows[column.cells.is_valid().to_numpy()].tolist() if column.sample else []
            if len(longer) > max(len(rows) / 10, 1) and any(map(is_number, column.sample)):
                raise ValueError(
                    f"row {longer[0]} has more cells than the header, as many do: is a name missing?"
                )
            table.note("extra cells left out of rows", longer)
        elif (header and header[position]) or column.sample:
            table.columns.append(column)
    return table


def _totals(cells: pa.Table) -> Iterator[int]:
    """The rows at the end that begin with a word like Total, unless it is a tag that rows above have too."""
    for position in reversed(range(1, len(cells))):
        column = next(column for column in cells.columns if column[position].is_valid)
        word = column[position].cast(pa.string()).as_py()
        if not _TOTAL.fullmatch(key(word)) or pc.index(column, word).as_py() < position:
            return
        yield position


def _cells(data: bytes, layout: Layout, options: ReadOptions) -> pa.Table:
    """Parses in the fastest way that the file allows. Every row of the file gives one row."""
    names = [str(position) for position in range(len(layout.body[0]))]
    as_text = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()),
        null_values=[""],
        strings_can_be_null=True,
        quoted_strings_can_be_null=len(names) > 1,  # alone in a row, "" is pandas' missing value
        check_utf8=False,
    )
    # A small file gains nothing from conversion, and as text its cells can be quoted in errors as they are.
    for convert in [_converting(layout, options), as_text] if len(data) > _HEAD else [as_text]:
        try:
            cells = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=names, skip_rows_after_names=layout.skip),
                pyarrow.csv.ParseOptions(delimiter=layout.delimiter, ignore_empty_lines=False),
                convert,
            )
        except pa.ArrowInvalid:
            continue
        return cells if convert is as_text else pa.table(list(map(_empty_as_null, cells.columns)), names)
    return _ragged(data.decode(), layout)


def _converting(layout: Layout, options: ReadOptions) -> pyarrow.csv.ConvertOptions:
    """Converts the columns that look plain in the first rows. Counted times and tags keep their digits."""
    mark = options.decimal or telling_mark([cell for row in layout.body for cell in row])
    mark = mark or ("." if layout.delimiter == "," else None)
    textual = {
        *NAMES["time"],
        *NAMES["tag"],
        *map(key, filter(None, (options.time_column, options.tag_column))),
    }
    types = []
    for name, cells in zip(_names(layout, len(layout.body[0])), zip(*layout.body, strict=True), strict=True):
        is_code = key(name) in textual or key(name).endswith("id")
        is_code |= key(name) not in NAMES["value"] and any(map(_CODE.fullmatch, cells))
        if iso := _ISO.fullmatch(cells[0]):
            types.append(pa.timestamp("ns", "UTC" if iso[1] else None))
        elif mark and not is_code and any(cell[-1:].isdigit() and is_number(cell) for cell in cells):
            types.append(pa.float64())
        else:
            types.append(pa.string())
    return pyarrow.csv.ConvertOptions(
        column_types={str(position): kind for position, kind in enumerate(types)},
        # Among numbers alone, a row of gaps would pass for an empty row.
        null_values=[""] if set(types) <= {pa.float64()} else _GAPS,
        quoted_strings_can_be_null=len(types) > 1,
        decimal_point=mark or ".",
        check_utf8=False,
    )


def _empty_as_null(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_string(cells.type) and pc.any(empty := pc.equal(pc.binary_length(cells), 0)).as_py():
        return pc.if_else(empty, None, cells)
    return cells


def _ragged(text: str, layout: Layout) -> pa.Table:
    """Rows of unequal length, which Arrow refuses. Cells past the usual ones share one more column."""
    width = len(layout.body[0])
    rows = [
        [] if is_blank(row) else [*row[:width], *[""] * (width - len(row)), "".join(row[width:]).strip()]
        for row in islice(split(text, layout.delimiter), layout.skip, None)
    ]
    columns = [pa.array([(row and row[i]) or None for row in rows], pa.string()) for i in range(width + 1)]
    return pa.table(columns, list(map(str, range(width + 1))))


def _filled(cells: pa.Table) -> pa.ChunkedArray | None:
    """Which rows hold anything, or None if all do."""
    filled = []
    for column in sorted(cells.columns, key=lambda column: pa.types.is_string(column.type)):
        present = column.is_valid()
        if pa.types.is_string(column.type):
            blank = pc.or_(pc.utf8_is_space(column), pc.starts_with(column, "```"))
            present = pc.fill_null(pc.invert(blank), False)
        if pc.all(present).as_py():
            return None
        filled.append(present)
    return reduce(pc.or_, filled)


def _refuse_open_quote(column: Column, layout: Layout) -> None:
    """A quote that is never closed takes the rows below it into its cell, and they would be lost unseen."""
    # Two more lines that start with a digit, or one with all the cells of a row.
    rows = (
        rf"(\n\d.*){{2}}|\n(.*\x{{{ord(layout.delimiter):x}}}){{{min(max(len(layout.body[0]) - 1, 2), 20)}}}"
    )
    if pc.any(pc.match_substring(column.cells, "\n")).as_py():
        position = pc.index(pc.match_substring_regex(column.cells, rows), True).as_py()
        if position >= 0:
            raise column.error(position, "holds whole rows: is a quote left open?")


def _names(layout: Layout, width: int) -> list[str]:
    """A different name for each column: its number from 1, where the header gives none."""
    names = [unescape(name) for name in layout.names or []]
    if names and not names[0]:
        names[0] = "index"  # as pandas and R leave it
    names += [""] * (width - len(names))
    counts = Counter(names)
    return [
        str(i) if not name else f"{name} ({i})" if counts[name] > 1 else name
        for i, name in enumerate(names, 1)
    ]
