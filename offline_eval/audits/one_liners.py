"""Wu & Keogh's family of one-line rules: `d > u * movmean(d, k) + c * movstd(d, k) + b`."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from offline_eval.metrics.labels import Floats, Ints

WINDOWS = (5, 15, 45, 135)  # k; each is three of the one before
DEVIATIONS = (0, 0.5, 1, 2, 4)  # c
BLOCK = 2**15  # samples, so that the arrays of a block stay in the processor's cache


def family(difference: Floats, name: str) -> Iterator[tuple[Floats, str]]:
    """`d - u * movmean(d, k) - c * movstd(d, k)`, simplest first, each with its line up to the offset `b`.

    Each overwrites the one before: fresh memory for a long series costs more than the arithmetic.
    """
    signal = np.empty_like(difference)
    bases = {f"abs(diff({name}))": np.abs(difference), f"diff({name})": difference}
    for text, d in bases.items():
        yield d, f"{text} > "
    for text, d in bases.items():
        for k, (mean, deviation) in zip(WINDOWS, _moving(d), strict=True):
            for u, centred in enumerate((d, d - mean)):
                for c in DEVIATIONS[1 - u :]:
                    terms = f"movmean({text}, {k}) + " * u + (f"{c} * movstd({text}, {k}) + " if c else "")
                    np.multiply(deviation, -c, out=signal)
                    signal += centred
                    yield signal, f"{text} > {terms}"


def family_maxima(difference: Floats, name: str, starts: Ints) -> dict[str, Floats]:
    """For each line of the `family`, the highest value from each of these rising `starts` to the next."""
    maxima: dict[str, Floats] = defaultdict(lambda: np.full(len(starts), -np.inf))
    for first in range(starts[0], len(difference), BLOCK):
        before = min(first, WINDOWS[-1] // 2)
        inside = slice(starts.searchsorted(first, "right") - 1, starts.searchsorted(first + BLOCK))
        cuts = np.maximum(starts[inside] - first, 0)
        for signal, text in family(difference[first - before : first + BLOCK + WINDOWS[-1] // 2], name):
            highest = maxima[text][inside]
            np.maximum(highest, np.maximum.reduceat(signal[before:][:BLOCK], cuts), out=highest)
    return maxima


def _moving(d: Floats) -> Iterator[tuple[Floats, Floats]]:
    """The mean and sample deviation in centred windows of each size, which shrink at the ends.

    Sums are built from smaller sums: a running total would carry one huge value's rounding to the end.
    """
    sums = np.pad([np.ones(len(d)), d, d * d], ((0, 0), (WINDOWS[-1] // 2,) * 2))
    part = 1
    for k in WINDOWS:
        width = sums.shape[1] - (k - part)
        parts = [sums[:, offset : offset + width] for offset in range(0, k, part)]
        sums, part = parts[0] + parts[1], k
        for each in parts[2:]:
            sums += each
        count, total, squares = sums[:, (width - len(d)) // 2 :][:, : len(d)]
        mean = total / count
        yield mean, np.sqrt(np.maximum(squares - total * mean, 0) / np.maximum(count - 1, 1))


def with_offset(text: str, low: float, high: float) -> str:
    """A line completed by a short `b` that lies well between two levels.

    >>> with_offset("diff(x) > movmean(diff(x), 5) + ", -3.217, -2.5)
    'diff(x) > movmean(diff(x), 5) - 3'
    """
    middle = (low + high) / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    offset = next(b for b in rounded if abs(b - middle) <= (high - low) / 4)
    return f"{text}{offset!r}".removesuffix(".0").replace("+ -", "- ")
