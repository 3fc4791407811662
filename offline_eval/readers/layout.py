"""Where the table lies in a text file: its delimiter, its header, and its first row of data."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, islice, takewhile, zip_longest

from offline_eval.readers.columns import NAMES, key
from offline_eval.readers.dates import is_time
from offline_eval.readers.numerals import is_missing, is_number
from offline_eval.readers.options import ReadOptions

_KNOWN = {name for names in NAMES.values() for name in names} | {"start", "end", "from", "to"}
_ROWS = 150  # looked at; the title and notes above a table must be fewer than half as many


@dataclass(frozen=True)
class Layout:
    delimiter: str
    names: list[str] | None
    skip: int  # rows above the data
    body: list[list[str]]  # some rows of data, all of one width


def split(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)


def is_blank(row: list[str]) -> bool:
    """An empty row, a comment, Excel's `sep=`, or the fence around a pasted table."""
    return not any(map(str.strip, row)) or row[0].startswith(("# ", "```", "sep="))


def find_layout(head: str, options: ReadOptions) -> Layout:
    delimiter = _delimiter(head, options)
    rows = [[cell.strip() for cell in row] for row in islice(split(head, delimiter), _ROWS)]
    if delimiter == " ":  # which parts a comment's mark from its first word
        rows = [[" ".join(row[:2]), *row[2:]] if row[:1] == ["#"] else row for row in rows]
    filled = [row for row in rows if not is_blank(row)]
    if not filled:
        raise ValueError("it is empty")
    lower = filled[len(filled) // 2 :][-20:]
    width = max(map(len, lower))
    padded = [row + [""] * (width - len(row)) for row in rows]
    kinds = _kinds([row + [""] * (width - len(row)) for row in lower], options)
    fits = list(takewhile(_is_no_data, (_fit(row, kinds, options) for row in padded)))
    first = len(fits)
    header: int | None
    if _numbers_columns(padded[first : first + 2]):
        header, first = first, first + 1
    elif first and len(names := _uncommented(rows[first - 1])) == width > 1:
        header, rows[first - 1] = first - 1, names
    else:
        header = _header(padded[:first], kinds, fits)
    skip = 0 if header is None else header + 1
    while skip < first and _is_remark(padded[skip], fits[skip], header is not None):
        skip += 1
    heading = None if header is None else _joined(rows[:skip], header)
    width = max(width, len(heading or ()))
    return Layout(delimiter, heading, skip, [row + [""] * (width - len(row)) for row in lower])


def _delimiter(head: str, options: ReadOptions) -> str:
    if options.delimiter:
        delimiter = {"\\t": "\t", "tab": "\t"}.get(options.delimiter, options.delimiter)
        if len(delimiter) != 1:
            raise ValueError(f"the delimiter must be one character, not {delimiter!r}")
        return delimiter
    if told := re.match(r'"?sep=(.)', head):
        return told[1]
    lines = [line for line in head.splitlines()[:_ROWS] if not is_blank([line])]
    lower = lines[len(lines) // 2 :][-20:]
    for delimiter in "\t;|,":
        rows = list(split("\n".join(lower), delimiter))
        if 2 * sum(len(row) > 1 for row in rows) > len(rows) or (delimiter == "," and "," in "".join(lower)):
            return delimiter if delimiter != "," else _comma(lines, options)
    cells = [line.split() for line in lower]
    is_one_time = all(
        is_time(line) and not any(map(is_number, row[1:])) for line, row in zip(lower, cells, strict=True)
    )
    if not is_one_time and all(
        len(row) > 1 and all(_kind(cell, options) != "text" for cell in row) for row in cells
    ):
        return " "
    return ","


def _comma(lines: list[str], options: ReadOptions) -> str:
    """Lines like `12,5` are two columns, or one with a decimal comma, which `;` keeps whole."""
    words = [line for line in lines if not re.match(r"\s*-?\d", line) and not is_missing(line, options)]
    figures = [line for line in lines if line not in words and not is_missing(line, options)]
    if not figures or not all(re.fullmatch(r"\s*-?\d+(\.\d{3})*(,\d+)?\s*", line) for line in figures):
        return ","
    if options.decimal == "," or (words and "," not in words[-1]):
        return ";"
    if words or options.decimal or any("." in line for line in figures):
        return ","
    raise ValueError(
        f"{figures[0]!r} is one number or two: give --decimal , or --delimiter , or add a header"
    )


def _kind(cell: str, options: ReadOptions) -> str | None:
    if is_missing(cell, options):
        return None
    return "number" if is_number(cell) else "time" if is_time(cell) else "text"


def _kinds(rows: list[list[str]], options: ReadOptions) -> list[str | None]:
    """What most cells of each column are; in a short file the header is among them, so text loses a tie."""
    counts = [
        Counter(filter(None, (_kind(cell, options) for cell in cells))) for cells in zip(*rows, strict=True)
    ]
    return [max(("number", "time", "text"), key=count.__getitem__) if count else None for count in counts]


def _fit(row: list[str], kinds: list[str | None], options: ReadOptions) -> list[bool | None]:
    """For each column of numbers or times, whether this row's cell belongs in it; None for an empty cell."""
    return [
        _kind(cell, options) in (kind, None) if cell.strip("-") else None
        for cell, kind in zip(row, kinds, strict=False)
        if kind in ("number", "time")
    ]


def _is_no_data(fit: list[bool | None]) -> bool:
    return not any(fit) or False in fit


def _uncommented(row: list[str]) -> list[str]:
    """The names in a header that is written as a comment, as NumPy does; none if the row is no comment."""
    if not row or not f"{row[0]} ".startswith("# "):
        return []
    return [name for name in (row[0].lstrip("# "), *row[1:]) if name]


def _numbers_columns(rows: list[list[str]]) -> bool:
    """Whether the first row is pandas' header for columns without names: 0, 1, 2 and so on."""
    if len(rows) < 2 or len(rows[0]) < 2:
        return False
    names = rows[0][1:] if not rows[0][0] else rows[0]
    return names == [str(i) for i in range(len(names))] and not all(map(str.isdigit, rows[1]))


def _header(above: list[list[str]], kinds: list[str | None], fits: list[list[bool | None]]) -> int | None:
    """The row above the data that names its columns best. Titles, groups and units name fewer."""
    ranks = {}
    block = 0
    for position, row in enumerate(above):
        block += is_blank(row)
        known = sum(key(cell) in _KNOWN for cell in row)
        names = {cell for cell in row if cell and not is_time(cell)}
        over_times = any(kind == "time" and not is_time(cell) for cell, kind in zip(row, kinds, strict=False))
        wide_enough = 2 * (1 + sum(map(bool, row[1:]))) > sum(map(bool, kinds))
        if not is_blank(row) and wide_enough and (known or over_times or not any(fits[position])):
            ranks[position] = (not any(fits[position]), known, len(names), block, -position)
    return max(ranks, key=ranks.__getitem__, default=None)


def _joined(rows: list[list[str]], header: int) -> list[str]:
    """The header's names, joined with groups above them, and with any row that tells more of them apart."""
    names = rows[header]
    for step in (-1, 1):
        neighbours = takewhile(lambda row: not is_blank(row), rows[header::step][1:])
        for distance, row in enumerate(neighbours):
            upper, lower = (row, names) if step < 0 else (names, row)
            # A merged cell is saved only once, at its left.
            merged: Iterator[str] = accumulate(upper, lambda left, cell: cell or left)
            pairs = islice(zip_longest(merged, lower, fillvalue=""), len(names))
            longer = ["/".join(filter(None, dict.fromkeys(pair))) if pair[1] else "" for pair in pairs]
            longer = [
                old if not new or (key(old) in _KNOWN and names.count(old) == 1) else new
                for old, new in zip(names, longer, strict=True)
            ]
            is_groups = (step, distance) == (-1, 0) and not row[0] and len(set(row)) > 2
            if is_groups or len({*longer[1:], ""}) > len({*names[1:], ""}):
                names = longer
    return names


def _is_remark(row: list[str], fit: list[bool | None], under_header: bool) -> bool:
    """Whether a row just above the data is a title or units. In doubt it is data, and any fault is named."""
    if is_blank(row) or not under_header:
        return is_blank(row) or not any(fit)
    if any(fit) and any(is_number(cell) or is_time(cell) for cell in row):
        return False
    return len(fit) > 1 or any(re.search(r"^[(\[]|[°%/]", cell) and cell[0] != "#" for cell in row)
