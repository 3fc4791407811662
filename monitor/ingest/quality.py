"""The quality that a plant's gateway gives each line of line protocol, as a string field or as a tag."""

import re

import numpy as np

from monitor.jit.arrays import Flags, Ints

# OPC's three grades, as in `Bad`, `Bad_SensorFailure` or `StatusBadSensorFailure`.
_GRADE = re.compile(r"(status)?(good|bad|uncertain)", re.IGNORECASE)


def is_grade(tag: str, value: str, key: str) -> bool:
    """Whether a tag grades its line, and so is no part of a name. One such as `quality=1080p` does not."""
    return tag.lower() == key.lower() and _GRADE.match(value) is not None


def bad_rows(body: bytes, starts: Ints, key: str) -> Flags:
    """Which rows have a bad quality, given where the line of each starts.

    >>> bad_rows(b'a v=0,Quality="Bad"\\nb v=1\\nc,quality=bad v=0', np.array([0, 20, 26]), "quality")
    array([ True, False,  True])
    """
    name = re.escape(key.lower().encode())
    pattern = rb'%s=(?<=[ ,]%s=)(?:"[^"\n]{0,1000}?\b)?(?:status)?bad' % (name, name)
    found = np.array([match.start() for match in re.finditer(pattern, body.lower())], np.int64)
    if not len(found):
        return np.zeros(len(starts), np.bool_)
    breaks = np.flatnonzero(np.frombuffer(body, np.uint8) == ord("\n"))
    return np.isin(np.searchsorted(breaks, starts), np.searchsorted(breaks, found))
