"""Records and images as MessagePack, arrays included. Nothing is pickled."""

import functools
from typing import Any

import msgspec
import numpy as np

from monitor.alerts.policy import EPISODE
from monitor.engine.admission_state import GATE, RECEIPT
from monitor.engine.dispatch import PROGRESS

# A table is stored with its whole layout, so one from another layout is never misread.
_TABLES = {str(dtype.descr): dtype for dtype in (GATE, RECEIPT, PROGRESS, EPISODE)}


def _pack(array: np.ndarray) -> tuple[str, tuple[int, ...], memoryview]:
    layout = str(array.dtype.descr) if array.dtype.names else array.dtype.str
    return layout, array.shape, array.reshape(-1).view(np.uint8).data


def _unpack(_type: type, packed: tuple[str, list[int], bytes]) -> np.ndarray:
    layout, shape, data = packed
    return np.frombuffer(bytearray(data), _TABLES.get(layout, layout)).reshape(shape)


def encode(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_pack)


@functools.cache
def _decoder(kind: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind, dec_hook=_unpack)


def decode(data: bytes, kind: Any) -> Any:
    return _decoder(kind).decode(data)
