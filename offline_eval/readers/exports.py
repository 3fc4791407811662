"""Exports that are not one plain table: workbooks, and the answers of InfluxDB and Prometheus."""

import csv
import io
import json
import re
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from offline_eval.readers.columns import Table, numbered
from offline_eval.readers.delimited import read_delimited
from offline_eval.readers.options import ReadOptions

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
INFLUX_HEADER = re.compile(rb"^[^\w\n]*result\W+table\W.*\b_time\b", re.MULTILINE)


def sheets(data: bytes, decimal: str | None = None) -> dict[str, bytes]:
    """Each sheet of a workbook as CSV, by name. Any other file is one sheet without a name."""
    if not data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return {"": data}
    from python_calamine import CalamineError, CalamineWorkbook

    def spell(cell: Any) -> Any:
        return str(cell).removesuffix(".0").replace(".", decimal or ".") if isinstance(cell, float) else cell

    found = {}
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for name in book.sheet_names:
            rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            csv.writer(text := io.StringIO()).writerows(map(spell, row) for row in rows)
            found[name] = text.getvalue().encode()
    except CalamineError as error:
        raise ValueError(f"it cannot be opened as a workbook: {error}") from None
    return {name: content for name, content in found.items() if content} or {"": b""}


def influx(data: bytes, options: ReadOptions) -> Table:
    """Annotated CSV has a header for each block. The columns beside `_time` and `_value` are tags."""
    data = re.sub(rb'(?m)^"?#.*', b"", data)  # the annotations
    starts = [header.start() for header in INFLUX_HEADER.finditer(data)]
    blocks, rows, above = [], [], data.count(b"\n", 0, starts[0])
    for start, stop in pairwise([*starts, len(data)]):
        columns = read_delimited(data[start:stop], options).columns
        blocks.append(pa.table({column.name: column.cells.cast(pa.string()) for column in columns}))
        rows += (above + columns[0].rows).tolist()
        above += data.count(b"\n", start, stop)
    cells = pa.concat_tables(blocks, promote_options="default")
    names = [name for name in cells.column_names if name not in ("result", "table", "_start", "_stop")]
    tags = [name for name in names if "_value" in names and name not in ("_time", "_value")]
    return numbered([(name, cells[name]) for name in names], np.array(rows), tags=tags)


def prometheus(data: bytes) -> Table:
    """The answer to `query_range`. Its series get the names that remote write gives them."""
    try:
        series = json.loads(data)["data"]["result"]
        names = [_series_name(one["metric"]) for one in series]
        tags = np.repeat(np.arange(len(names)), [len(one["values"]) for one in series])
        times, values = np.array([pair for one in series for pair in one["values"]], float).reshape(-1, 2).T
    except (LookupError, TypeError, AttributeError):
        raise ValueError(
            f"it is JSON, but no answer to Prometheus' query_range: {repr(data[:200])[1:]}"
        ) from None
    columns = {"series": pa.array(names, pa.string()).take(tags)} if any(names) else {}
    columns |= {"timestamp": times.round(3), "value": values}
    return numbered([(name, pa.chunked_array([cells])) for name, cells in columns.items()])


def _series_name(labels: dict[str, str]) -> str:
    metric = labels.pop("__name__", "")
    pairs = ",".join(f'{key}="' + re.sub(r'["\\]', r"\\\g<0>", labels[key]) + '"' for key in sorted(labels))
    return f"{metric}{{{pairs}}}" if pairs else metric
