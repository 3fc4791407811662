"""A file's bytes to columns: delimited text, Parquet, `.npy`, or what a database answered."""

import gzip
import io
import re

import numpy as np
import pyarrow as pa

from offline_eval.readers import exports
from offline_eval.readers.columns import Table, numbered
from offline_eval.readers.delimited import LONG_ROW, read_delimited
from offline_eval.readers.files import File
from offline_eval.readers.options import ReadOptions
from offline_eval.readers.writer import spread

SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".pq", ".npy", ".csv.gz", ".tsv.gz", *exports.WORKBOOKS)


def read_table(file: File, options: ReadOptions) -> Table:
    return parse_table(file.read(), options)


def parse_table(data: bytes, options: ReadOptions) -> Table:
    if data.startswith(b"\x1f\x8b"):
        data = gzip.decompress(data)
    if data.startswith(b"PAR1"):
        table = _parquet(data)
    elif data.startswith(b"\x93NUMPY"):
        table = _npy(data)
    elif re.match(rb'\s*\{\s*"', data := to_utf8(data, options)):
        table = exports.prometheus(data)
    elif exports.INFLUX_HEADER.search(data[:4096]):
        table = exports.influx(data, options)
    else:
        table = read_delimited(data, options)
    if not table.columns or not len(table.columns[0].rows):
        raise ValueError("it has no rows of data")
    return table


def to_utf8(data: bytes, options: ReadOptions) -> bytes:
    if options.encoding:
        try:
            return data.decode(options.encoding).removeprefix("\ufeff").encode()
        except LookupError as error:
            raise ValueError(str(error)) from None
    if data.isascii():
        return data
    from bs4.dammit import UnicodeDammit

    return (UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup or "").encode()


def _parquet(data: bytes) -> Table:
    from pyarrow import parquet

    table = parquet.ParquetFile(pa.BufferReader(data)).read()
    named: list[tuple[str, pa.ChunkedArray]] = []
    for name, cells in zip(table.column_names, table.columns, strict=True):
        if name.startswith("__index_level_"):  # pandas' index
            name = "timestamp" if pa.types.is_timestamp(cells.type) else "index"
        if pa.types.is_dictionary(cells.type):
            cells = cells.cast(cells.type.value_type)
        if pa.types.is_large_string(cells.type) or pa.types.is_string_view(cells.type):
            cells = cells.cast(pa.string())
        named += spread(name, cells) if pa.types.is_nested(cells.type) else [(name, cells)]
    return numbered(named)


def _npy(data: bytes) -> Table:
    array = np.load(io.BytesIO(data), allow_pickle=False)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.dtype.names and array.ndim == 1:
        return numbered([(name, pa.chunked_array([array[name]])) for name in array.dtype.names])
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf" or not array.size:
        raise ValueError(
            f"it holds {array.dtype} of shape {array.shape}, not numbers as (n,) or (n, channels)"
        )
    channels = array.reshape(len(array) if array.shape[0] > 1 or array.size < LONG_ROW else array.size, -1).T
    return numbered(
        [(str(i + 1), pa.chunked_array([cells])) for i, cells in enumerate(channels)], has_header=False
    )
