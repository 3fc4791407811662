"""Does one line of code flag every event and nothing else?"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from offline_eval.audits.finding import Finding, Verdict, counted
from offline_eval.audits.one_liners import family_maxima, with_offset
from offline_eval.baselines import standardised
from offline_eval.metrics.events import TOLERANCE
from offline_eval.metrics.labels import Floats, Ints, Mask, cover, event_ranges

ROUNDING = 1e-6  # a lead smaller than this share of the normal differences may be rounding error
# Of so many lines, one may hit a wide target by luck. So each is also tried on labels that are wrong: moved
# round the series by these shares of its length.
DECOYS = (0.2, 0.4, 0.6, 0.8)


@dataclass(frozen=True)
class Line:
    text: str = ""
    events: int = 0  # that it flags, while flagging nothing else
    decoys: frozenset[float] = frozenset()  # that it solves, with another offset


class Target:
    """Where a line may flag and where it may not, among the samples after the warm-up that a channel has."""

    def __init__(self, samples: Ints, labels: Mask, train: int) -> None:
        self.warmup = int(np.searchsorted(samples, train))
        samples = samples[self.warmup :]
        starts, ends = event_ranges(labels)
        self.forbidden = ~cover(starts - TOLERANCE, ends + TOLERANCE, len(labels))[samples]
        self.first = np.searchsorted(samples, starts[ends >= train] - TOLERANCE)
        self.past = np.searchsorted(samples, ends[ends >= train] + TOLERANCE, "right")
        self.shifts = np.array([int(share * len(samples)) for share in (0, *DECOYS)])

    def levels(self, signal: Floats, starts: Ints | None = None) -> tuple[float, Floats]:
        """The highest value far from every event, and the highest near each.

        With `starts`, the signal holds just the highest value of the stretch from each of those samples.
        """
        first, past, forbidden = self.first, self.past, self.forbidden
        if starts is not None:
            first, past, forbidden = starts.searchsorted(first), starts.searchsorted(past), forbidden[starts]
        bounds = np.minimum(np.column_stack([first, past]).ravel(), len(signal) - 1)
        peaks = np.maximum.reduceat(signal, bounds)[::2]
        peaks = np.where(past == len(signal), np.maximum(peaks, signal[-1]), peaks)
        ceiling = float(signal.max(where=forbidden, initial=-np.inf))
        return ceiling, np.where(first < past, peaks, -np.inf)

    def stretches(self) -> Ints:
        """Where the stretches begin that no bound of an event divides, however the labels are placed."""
        changes = np.flatnonzero(np.diff(self.forbidden)) + 1
        bounds = np.concatenate([[0], changes, self.first, self.past])
        return np.unique((bounds - self.shifts[:, None]) % len(self.forbidden))

    def best_line(self, maxima: Floats, starts: Ints, text: str, rounding: float) -> Line:
        """The best `b` needs no search: it lies just above everything that must not be flagged."""
        (ceiling, peaks), *moved = (self._flagged(maxima, starts, shift, rounding) for shift in self.shifts)
        decoys = frozenset(
            share for share, (_, found) in zip(DECOYS, moved, strict=True) if len(found) == len(self.first)
        )
        return Line(with_offset(text, ceiling, float(peaks.min())) if len(peaks) else "", len(peaks), decoys)

    def _flagged(self, maxima: Floats, starts: Ints, shift: int, rounding: float) -> tuple[float, Floats]:
        """The ceiling and the events' peaks above it, once the signal is rolled by `shift`."""
        top = np.argmax(maxima)
        if self.forbidden[(starts[top] + shift) % len(self.forbidden)]:
            return maxima[top], np.empty(0)
        starts = (starts + shift) % len(self.forbidden)
        turn = -np.argmin(starts)
        ceiling, peaks = self.levels(np.roll(maxima, turn), np.roll(starts, turn))
        return ceiling, peaks[peaks > ceiling + rounding]


def triviality(values: Floats, labels: Mask, train: int, channels: tuple[str, ...] | None = None) -> Finding:
    """The largest share of the events after the warm-up that one line flags, with no false alarm."""
    lines = [
        line
        for index, channel in enumerate(values.T)
        for line in _lines(channel, _name(index, values.shape[1], channels), labels, train)
    ]
    events = len(event_ranges(labels[train:])[0])
    best = max(lines, key=lambda line: line.events, default=Line())
    lucky = len({decoy for line in lines for decoy in line.decoys})
    verdict, sentence = _verdict(best, events, len(lines), lucky)
    details = {
        "line": best.text if verdict == "flawed" else None,
        "best_line": best.text or None,
        "flagged": best.events,
        "events": events,
        "lines_tried": len(lines),
        "decoys_solved": lucky / len(DECOYS),
    }
    return Finding("Triviality", best.events / events if lines else None, verdict, sentence, details)


def _name(index: int, count: int, channels: tuple[str, ...] | None) -> str:
    return "x" if count == 1 else f"x[{channels[index]!r}]" if channels else f"x[:, {index}]"


def _lines(channel: Floats, name: str, labels: Mask, train: int) -> Iterator[Line]:
    """Every line for one channel, simplest first. Missing samples are stepped over."""
    samples = np.flatnonzero(np.isfinite(channel))
    x, target = channel[samples], Target(samples, labels, train)
    if not target.forbidden[1:].any():
        return
    ceiling, peaks = target.levels(np.abs(standardised(x))[target.warmup :])
    yield Line(f"abs({name} - mean({name})) > 3 * std({name})", int(np.sum(peaks > 3)) if ceiling <= 3 else 0)
    # The bound keeps squares finite; a difference that large stands out all the same.
    difference, target = np.diff(np.clip(x, -1e150, 1e150)), Target(samples[1:], labels, train)
    rounding = ROUNDING * target.levels(np.abs(difference[target.warmup :]))[0]
    starts = target.stretches()
    for text, maxima in family_maxima(difference, name, target.warmup + starts).items():
        yield target.best_line(maxima, starts, text, rounding)


def _verdict(best: Line, events: int, tried: int, lucky: int) -> tuple[Verdict, str]:
    if not tried:
        return (
            "unknown",
            f"No line could be tried: that takes values over {TOLERANCE} samples from any event.",
        )
    if best.events == events:
        luck = f" (perhaps by luck: other lines solve {lucky} of {len(DECOYS)} wrong placings of the labels)"
        return "flawed", (
            f"One line, {best.text}, flags every event and nothing else{luck if lucky else ''}:"
            " a good figure proves little."
        )
    most = f" (the best flags {best.events:,} of {events:,})" if best.events else ""
    return "sound", (
        f"None of {counted(tried, 'one-line rule')} flags every event and nothing else{most},"
        " so a good figure takes more than that."
    )
