"""Records and checkpoints as MessagePack. Nothing is pickled.

An array is its type, shape and bytes. A table is a map of such columns by name, so it can gain and lose
fields within one format: it is decoded with the fields that were stored, and `with_fields` gives it today's.
"""

import functools
from typing import Any

import cramjam
import msgspec
import numpy as np

from monitor.jit.arrays import Records


def table_of(columns: dict[str, np.ndarray]) -> Records:
    """Equally long columns as one table."""
    dtype = [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
    table = np.empty(len(next(iter(columns.values()))), dtype)
    for name, column in columns.items():
        table[name] = column
    return table


def _pack(array: np.ndarray) -> object:
    if array.dtype.names:
        return {name: _pack(array[name]) for name in array.dtype.names}
    return array.dtype.str, array.shape, array.ravel().view(np.uint8).data


def _unpack(kind: type, packed: Any) -> np.ndarray:
    if isinstance(packed, dict):
        return table_of({name: _unpack(kind, column) for name, column in packed.items()})
    dtype, shape, data = packed
    return np.frombuffer(bytearray(data), dtype).reshape(shape)


def encode(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_pack)


@functools.cache
def _decoder(kind: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind, dec_hook=_unpack)


def decode(data: bytes | memoryview, kind: Any) -> Any:
    return _decoder(kind).decode(data)


def compress(value: object) -> bytes:
    return bytes(cramjam.zstd.compress(encode(value), level=1))


def decompress(data: bytes, kind: Any = Any) -> Any:
    return decode(bytes(cramjam.zstd.decompress(data)), kind)
