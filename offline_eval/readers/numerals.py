"""Cells to numbers, however the decimals, thousands and gaps are spelled."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from offline_eval.readers.columns import Column, Table
from offline_eval.readers.options import ReadOptions

_GAPS = "|-|--|---|?|na|n/a|#n/a|nan|null|none|<na>|\\n|missing|undefined|unknown|unavailable"
_STATES = (  # what historians write in place of a value
    "bad|bad input|bad data|bad quality|no data|no sample|no result|i/o timeout|comm fail|scan off|shutdown|"
    "intf shut|pt created|calc failed|configure|not connect|out of serv|over range|under range|arc off-line|"
    "unit down"
)
_ERRORS = "#div/0!|#value!|#ref!|#num!|#name?|#null!|#spill!|#calc!|#error!|#wert!|#bezug!|#zahl!|#nv"
MISSING = frozenset(f"{_GAPS}|{_STATES}|{_ERRORS}".split("|"))
SWITCHES = {"true": 1.0, "on": 1.0, "open": 1.0, "false": 0.0, "off": 0.0, "closed": 0.0}

_SPELLED = {
    decimal: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}([{thousands} '\u2019]\d{{3}})+)([{decimal}]\d*)?(e[-+]?\d+)?"
        r"|[-+]?inf(inity)?"
    )
    for decimal, thousands in (".,", ",.")
}
_PLAIN = r"^[-+]?\d+([%s]\d*)?([eE][-+]?\d+)?$"
_ORDINARY = re.compile(_PLAIN % ".,")
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]*( ?[%°]| [^\d\s])\S{0,5}")
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # a thousand times more in one country than in another


def number(cell: str, decimal: str) -> float | None:
    """What one cell says, NaN for a gap, or None if it is no number.

    >>> number("1.234,5", ","), number("Bad Input", "."), number("12 bar", ".")
    (1234.5, nan, None)
    """
    text = unicodedata.normalize("NFKC", cell).strip().casefold().replace("\N{MINUS SIGN}", "-")
    if text in MISSING:
        return math.nan
    if not _SPELLED[decimal].fullmatch(text):
        return SWITCHES.get(text)
    try:
        return float(re.sub(rf"[^\w+\-{decimal}]", "", text).replace(",", "."))
    except ValueError:
        return None


def is_number(cell: str) -> bool:
    if _ORDINARY.fullmatch(cell):
        return True
    return any(value is not None and not math.isnan(value) for value in (number(cell, d) for d in ".,"))


def is_missing(cell: str, options: ReadOptions) -> bool:
    text = cell.strip().casefold()
    return text in MISSING or any(text == word.casefold() for word in options.missing)


def holds_numbers(column: Column, options: ReadOptions) -> bool:
    """Whether a column is a signal, perhaps a dead or dirty one, and not remarks."""
    if not column.is_text:
        return not pa.types.is_temporal(column.cells.type)
    if any(is_number(cell) or _WITH_UNIT.fullmatch(cell) for cell in column.sample):
        return True
    words = [word for word in column.distinct()[0] if not is_missing(word, options)]
    return not words or any(map(is_number, words[:10_000]))


def without_states(column: Column, groups: Iterable[NDArray[np.intp]], options: ReadOptions) -> Column:
    """Empties the rows of each tag that holds words, such as a thermostat's `heat`, and never a number."""

    def is_signal(cells: list[str]) -> bool:
        words = [cell for cell in cells if not is_missing(cell, options) and cell.casefold() not in SWITCHES]
        return not words or any(map(is_number, words))

    kept = np.ones(len(column.rows), bool)
    for rows in groups:
        kept[rows] = is_signal((own := column.take(rows)).sample) or is_signal(own.distinct()[0])
    return replace(column, cells=pc.if_else(kept, column.cells, None))


def without_unit(column: Column, options: ReadOptions) -> Column:
    """A column like `60.7%` or `122 MiB` as bare numbers. Grafana changes the unit with a number's size."""
    first = next((cell for cell in column.sample if not is_missing(cell, options)), "")
    if not (found := _WITH_UNIT.fullmatch(first)):
        return column
    unit, cells = first[found.start(1) :].strip(), pc.utf8_trim_whitespace(column.cells)
    has_unit = pc.fill_null(pc.ends_with(cells, unit), True)
    if len(others := np.flatnonzero(~has_unit.to_numpy())):
        column.take(others).translate(
            lambda cell: is_missing(cell, options) or None,
            f"is not in {unit}, as the first value is: export the numbers without formatting",
        )
    bare = pc.utf8_rtrim_whitespace(pc.utf8_slice_codeunits(cells, 0, -len(unit)))
    return replace(column, cells=pc.if_else(has_unit, bare, cells))


def decimal_mark(table: Table, columns: list[Column], options: ReadOptions) -> str:
    """The decimal mark of a table: the one that its first telling cell has."""
    if options.decimal:
        return options.decimal
    doubtful = []
    for column in (column for column in columns if column.is_text):
        if mark := telling_mark(column.sample):
            return mark
        cells = pc.utf8_trim_whitespace(column.cells)
        either = pc.match_substring_regex(cells, _EITHER)
        marked = pc.and_not(pc.match_substring_regex(cells, r"\d[.,]"), either)
        if mark := telling_mark(cells.filter(marked)[:200].to_pylist()):
            return mark
        if (position := pc.index(either, True).as_py()) >= 0:
            doubtful.append((column, position, pc.any(pc.match_substring_regex(cells, r"^-?\d+$")).as_py()))
    mark = "."
    for column, position, has_whole_numbers in doubtful:
        mark = "," if "," in column.cells[position].as_py() else "."
        # Three decimals in every cell are a format; 998 beside 1.002 may well be a count passing a thousand.
        if has_whole_numbers if table.delimiter == ";" else mark == ",":
            raise column.error(position, "can be read in two ways: give --decimal . or --decimal ,")
    return mark


def telling_mark(cells: list[str]) -> str | None:
    """The decimal mark of the first cell that is a number with only one of the two."""
    for cell in cells:
        marks = [mark for mark in ".," if number(cell, mark) is not None]
        if len(marks) == 1:
            return marks[0]
    return None


def numbers(column: Column, decimal: str, options: ReadOptions) -> NDArray[np.float64]:
    """A column's values, NaN where missing. Any other cell is an error that names its row and column."""
    values = _parsed(column, decimal, options) if column.is_text else _cast(column)
    if codes := [code for word in options.missing if (code := number(word, decimal)) is not None]:
        return np.where(np.isin(values, codes), np.nan, values)  # such as -9999
    return values


def _cast(column: Column) -> NDArray[np.float64]:
    try:
        return column.cells.cast(pa.float64(), safe=False).to_numpy()
    except pa.ArrowNotImplementedError:
        raise ValueError(f"column {column.name!r} holds {column.cells.type}, not numbers") from None


def _parsed(column: Column, decimal: str, options: ReadOptions) -> NDArray[np.float64]:
    """Arrow converts the plain cells; each spelling among the rest is looked at once."""
    cells = pc.ascii_trim_whitespace(column.cells)
    plain = pc.match_substring_regex(cells, _PLAIN % decimal)
    cells = pc.if_else(plain, cells, None)
    if decimal == ",":
        cells = pc.replace_substring(cells, ",", ".")
    values = _cast(replace(column, cells=cells)).copy()
    if len(odd := np.flatnonzero(~pc.fill_null(plain, True).to_numpy())):
        values[odd] = column.take(odd).translate(
            lambda cell: math.nan if is_missing(cell, options) else number(cell, decimal),
            "is not a number (if it stands for a missing value, give it to --missing)",
        )
    return values
