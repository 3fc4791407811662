"""Splits InfluxDB line protocol into fields. The text is anyone's, so every access is bounds-checked.

measurement,tag=value field=1.5,other="text" 1700000000000000000
└────── series ─────┘
"""

import functools
from typing import Any

import numpy as np

from monitor.engine.counters import NEVER
from monitor.jit.arrays import Bytes, Ints
from monitor.jit.compiler import kernel

checked = kernel(boundscheck=True, _nrt=False)  # nothing is allocated, so references need no counting
inner = functools.partial(checked, no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)

NEWLINE, SPACE, QUOTE, HASH, PLUS, COMMA, MINUS, POINT, ZERO, EQUALS, BACKSLASH = np.frombuffer(
    b'\n "#+,-.0=\\', np.uint8
).astype(np.int64)  # Numba would compile a callee anew for each plain constant
# Sets of bytes, as bits.
BLANKS, SERIES_ENDS, NAME_ENDS, VALUE_ENDS = (
    np.int64(sum(1 << byte for byte in some)) for some in (b" \t\r", b" \n", b"=, \n", b", \t\r\n")
)
EXPONENT, SIGNED, UNSIGNED, TRUE = b"eiut"
LOWER = 0x20  # the bit that makes a letter lower case
TIMED_MARK, UNTIMED_MARK = b"tu"
BOOLEANS = tuple(int.from_bytes(word) for word in b"t T true True TRUE f F false False FALSE".split())
START: Any = np.int64(0)
LATEST = np.iinfo(np.int64).max

# The columns of a field's row: positions in the text, its timestamp, and where its digits end.
SERIES_START, SERIES_END, FIELD_START, FIELD_END, TIME, DIGITS_END, WIDTH = range(7)

SOUND, NO_FIELDS, NO_VALUE, BAD_VALUE, OPEN_STRING, BAD_TIME, FAR_TIME, OVERFLOW = range(8)


@inner
def _at(text: Bytes, at: int) -> int:
    """The text ends in as many line breaks as anyone looks for."""
    position = np.uint64(at)  # unsigned, so that one comparison is the whole check
    return text[position] if position < np.uint64(len(text)) else NEWLINE


@inner
def _is_in(byte: int, bits: int) -> bool:
    return (byte < 64) & (bits >> (byte & 63) & 1 == 1)


@inner
def _skip_sign(text: Bytes, at: int) -> int:
    return at + (_at(text, at) == MINUS or _at(text, at) == PLUS)


@inner
def _skip_blanks(text: Bytes, at: int) -> int:
    while _is_in(_at(text, at), BLANKS):
        at += 1
    return at


@inner
def _skip_digits(text: Bytes, at: int) -> int:
    while ZERO <= _at(text, at) <= ZERO + 9:
        at += 1
    return at


@inner
def _find(text: Bytes, at: int, ends: int) -> int:
    """The next byte of the set that does not follow a backslash, or the end of the line."""
    while True:
        byte = _at(text, at)
        if _is_in(byte, ends) and (byte == NEWLINE or _at(text, at - 1) != BACKSLASH):
            return at
        at += 1


@inner
def _copy(text: Bytes, start: int, end: int, out: Bytes, size: int) -> int:
    source, target = text[start:end], out[size:]
    for at in range(len(source)):
        target[at] = source[at]
    return size + len(source)


@inner
def _string_end(text: Bytes, at: int) -> int:
    """The position after the string that opens at `at`, or -1. A string may hold line breaks."""
    at += 1
    while at < len(text):
        if text[at] == QUOTE:
            return at + 1
        at += 2 if text[at] == BACKSLASH else 1
    return -1


@inner
def _number(text: Bytes, start: int) -> tuple[int, int]:
    """Where the number at `start` ends, without and with an integer's suffix. At `start` if there is none."""
    first = _skip_sign(text, start)
    at = _skip_digits(text, first)
    digits = at - first
    if digits and (_at(text, at) == SIGNED or (_at(text, at) == UNSIGNED and first == start)):
        return at, at + 1
    if _at(text, at) == POINT:
        at = _skip_digits(text, at + 1)
        digits = at - first - 1
    if digits and _at(text, at) | LOWER == EXPONENT:
        first = _skip_sign(text, at + 1)
        at = _skip_digits(text, first)
        digits = at - first
    return (at, at) if digits else (start, start)


@inner
def _boolean_end(text: Bytes, start: int) -> int:
    at, word = start, 0
    while at < start + 6 and _at(text, at) > EQUALS:
        word = word << 8 | int(text[at])
        at += 1
    for known in BOOLEANS:
        if word == known:
            return at
    return start


@inner
def _value(text: Bytes, start: int, digits: Bytes, size: int) -> tuple[int, int]:
    """Append a number's digits, or a boolean's 0 or 1. Returns where the value ends, and the new size."""
    last, end = _number(text, start)
    if end > start:
        return end, _copy(text, start, last, digits, size)
    digits[size] = ZERO + (_at(text, start) | LOWER == TRUE)
    return _boolean_end(text, start), size + 1


@inner
def _timestamp(text: Bytes, at: int, unit: int) -> tuple[int, int, Any]:
    """The rest of a line after its fields: a fault, the position reached, and nanoseconds or NEVER."""
    at = _skip_blanks(text, at)
    if _at(text, at) == NEWLINE:
        return SOUND, at, NEVER
    negative = text[at] == MINUS
    first = end = at + negative
    time = np.uint64(0)
    while ZERO <= _at(text, end) <= ZERO + 9:
        time = time * np.uint64(10) + np.uint64(_at(text, end) - ZERO)
        end += 1
    at = _skip_blanks(text, end)
    if end == first or _at(text, at) != NEWLINE:
        return BAD_TIME, at, 0
    if end - first > 19 or time > np.uint64(LATEST // unit):
        return FAR_TIME, at, 0
    return SOUND, at, np.int64(time) * (-unit if negative else unit)


@inner
def _fields(text: Bytes, at: int, rows: Ints, count: int, digits: Bytes) -> tuple[int, int, int, int]:
    """Append the fields from `at` on. Returns a fault, the position reached, the count and the strings."""
    strings = 0
    while True:
        equals = _find(text, at, NAME_ENDS)
        if equals == at or _at(text, equals) != EQUALS:
            return NO_VALUE, at, count, strings
        if _at(text, equals + 1) == QUOTE:
            end = _string_end(text, equals + 1)
            if end < 0:
                return OPEN_STRING, at, count, strings
            strings += 1
        elif count == len(rows):
            return OVERFLOW, at, count, strings
        else:
            end, size = _value(text, equals + 1, digits, rows[count - 1, DIGITS_END] if count else 0)
            rows[count, FIELD_START], rows[count, FIELD_END], rows[count, DIGITS_END] = at, equals, size
            count += 1
        after = _at(text, end)
        if end == equals + 1 or not _is_in(after, VALUE_ENDS):
            return BAD_VALUE, end, count, strings
        if after != COMMA:
            return SOUND, end, count, strings
        at = end + 1


@checked
def scan(text: Bytes, unit: int, rows: Ints, digits: Bytes, faults: Ints) -> tuple[int, int, int]:
    """Fill a row for each numeric field of each sound line, and `faults` with the first (fault, position)s.

    `unit` is the timestamps' in nanoseconds, and `digits` is as long as the text. Returns the numbers of
    rows, string fields and faulty lines; the first is beyond `rows` if those are too few.
    """
    at = count = strings = faulty = START
    while at < len(text):
        start = at = _skip_blanks(text, at)
        if _at(text, at) != NEWLINE and text[at] != HASH:
            at = end = _find(text, at, SERIES_ENDS)
            fault, more, quoted, time = NO_FIELDS, count, 0, 0
            if _at(text, end) == SPACE:
                fault, at, more, quoted = _fields(text, _skip_blanks(text, end), rows, count, digits)
            if fault == OVERFLOW:
                return len(rows) + 1, strings, faulty
            if fault == SOUND:
                fault, at, time = _timestamp(text, at, unit)
            if fault == SOUND:
                for row in range(count, more):
                    rows[row, SERIES_START], rows[row, SERIES_END], rows[row, TIME] = start, end, time
                count = more
                strings += quoted
            else:
                if faulty < len(faults):
                    faults[faulty, 0], faults[faulty, 1] = fault, start
                faulty += 1
        while _at(text, at) != NEWLINE:
            at += 1
        at += 1
    return count, strings, faulty


@checked
def spell(text: Bytes, rows: Ints, keys: Bytes) -> None:
    """Write a key for each row: its series, a space, its field, and a mark for whether it has a time."""
    size = START
    for row in range(len(rows)):
        size = _copy(text, rows[row, SERIES_START], rows[row, SERIES_END] + 1, keys, size)
        size = _copy(text, rows[row, FIELD_START], rows[row, FIELD_END], keys, size)
        keys[size] = UNTIMED_MARK if rows[row, TIME] == NEVER else TIMED_MARK
        size += 1
