"""Reads Unix seconds from their digits, of which a float would keep too few for nanoseconds."""

from monitor.detectors.times import LATEST, SECOND
from monitor.jit.arrays import Bytes, Ints
from monitor.jit.compiler import kernel

SPACE, COMMA, MINUS, POINT, ZERO, NINE, OPEN, CLOSE = b" ,-.09[]"
# Today's seconds, printed from a float, have up to seven decimals, and the seventh is only its rounding.
TODAY, FLOAT_DECIMALS, MICROSECOND = 1 << 29, 7, 1000


@kernel(_nrt=False)
def read_seconds(text: Bytes, times: Ints) -> int:
    """Fill `times` with nanoseconds from valid JSON, and return how many there are.

    Returns -1 unless the text is an array of numbers without exponents, each within `LATEST` of zero.
    """
    if text[0] != OPEN:
        return -1
    count, sign, whole, fraction, decimals = 0, 0, 0, 0, -1
    for at in range(1, len(text)):
        byte = int(text[at])
        if ZERO <= byte <= NINE:
            sign = sign or 1
            if decimals < 0:
                whole = whole * 10 + byte - ZERO
                if whole > LATEST:
                    return -1
            elif decimals < 10:
                fraction, decimals = fraction * 10 + byte - ZERO, decimals + 1
        elif byte == POINT:
            decimals = 0
        elif byte == MINUS:
            sign = -1
        elif byte == COMMA or byte == CLOSE:  # noqa: SIM109
            for _ in range(max(decimals, 0), 10):
                fraction *= 10
            if whole >= TODAY and decimals == FLOAT_DECIMALS:
                fraction = (fraction + 5 * MICROSECOND) // (10 * MICROSECOND) * 10 * MICROSECOND
            times[count] = sign * (whole * SECOND + (fraction + 5) // 10)
            count, sign, whole, fraction, decimals = count + abs(sign), 0, 0, 0, -1
        elif byte > SPACE:
            return -1
    return count
