"""Cells to yes or no: anomaly labels, and a historian's quality."""

import re

import numpy as np
from numpy.typing import NDArray

from offline_eval.readers.columns import Column, listing
from offline_eval.readers.numerals import MISSING, number
from offline_eval.readers.options import ReadOptions

_LABELS = dict.fromkeys(["", "normal", "no", "ok", "benign", "nominal"], False) | dict.fromkeys(
    ["attack", "yes", "anomaly", "anomalous", "abnormal", "fault", "failure"], True
)
_GOOD = re.compile(r"good.*|ok|valid|true|")
_BAD = re.compile(r"(bad|uncertain|questionable|doubtful|suspect).*|invalid|error|false")
_OPC_DA_GOOD = 0xC0  # both quality bits of the low byte
_OPC_UA_UNCERTAIN = 0x40000000  # the top two bits of a status code are 00 when it is good


def label(cell: str) -> bool | None:
    """Whether a cell says anomalous. SWaT's files spell some labels `A ttack`."""
    value = number(cell, "," if "," in cell else ".")
    if value in (0, 1):
        return bool(value)
    return _LABELS.get(cell.replace(" ", "").casefold())


def labels(column: Column) -> NDArray[np.bool_]:
    return column.translate(label, "is not a label such as 0 and 1, or Normal and Attack")


def holds_label_words(column: Column) -> bool:
    words = {word.replace(" ", "").casefold() for word in column.sample}
    return bool(words) and words <= {"normal", "attack", "anomaly"} and len(column.distinct()[0]) <= 8


def holds_quality_words(column: Column) -> bool:
    return any(word.casefold().startswith(("good", "bad")) for word in column.sample)


def good(column: Column, options: ReadOptions) -> NDArray[np.bool_]:
    """Which rows a quality column vouches for. Uncertain is not good."""
    if options.good_quality:
        wanted = {word.casefold() for word in options.good_quality}
        return column.translate(lambda word: word.casefold() in wanted, "")
    codes = {word: int(code) for word in column.distinct()[0] if (code := _code(word)) is not None}
    found = set(codes.values())
    if any(not 0 <= code < _OPC_UA_UNCERTAIN for code in found):
        good_codes = {code for code in found if 0 <= code < _OPC_UA_UNCERTAIN}
    elif any(code & _OPC_DA_GOOD == _OPC_DA_GOOD for code in found):
        good_codes = {code for code in found if code & _OPC_DA_GOOD == _OPC_DA_GOOD}
    elif column.key == "validity":  # WinCC's
        good_codes = {1}
    elif len(found) <= 1:
        good_codes = found
    else:  # 0 is good in OPC UA and bad in OPC DA
        raise ValueError(
            f"column {column.name!r} has the codes {listing(list(codes))}: "
            "say which are good with --good-quality"
        )
    return column.translate(
        lambda word: codes[word] in good_codes if word in codes else _is_good(word.casefold()),
        "is not a known quality: say which are good with --good-quality",
    )


def _code(word: str) -> int | None:
    if re.fullmatch(r"0x[0-9a-f]+", word, re.IGNORECASE):
        return int(word, 16)
    whole = re.fullmatch(r"(-?\d+)(?:[.,]0*)?", word)
    return int(whole[1]) if whole else None


def _is_good(word: str) -> bool | None:
    if _GOOD.fullmatch(word):
        return True
    return False if _BAD.fullmatch(word) or word in MISSING else None
