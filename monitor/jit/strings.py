"""Byte strings that lie end to end in one array."""

from monitor.jit.arrays import Bytes, Ints
from monitor.jit.compiler import kernel


@kernel(_nrt=False)
def join(text: Bytes, starts: Ints, stops: Ints, joined: Bytes) -> int:
    """Copy the strings `text[start:stop]` one after another, and return their length."""
    size = 0
    for string in range(len(starts)):
        source, target = text[starts[string] : stops[string]], joined[size:]
        for at in range(len(source)):
            target[at] = source[at]
        size += len(source)
    return size
