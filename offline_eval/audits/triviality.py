"""Does one line of code flag every event and nothing else?"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np

from offline_eval.audits.finding import Finding, Grade, counted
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

    def levels(self, signals: Floats, starts: Ints | None = None) -> tuple[Floats, Floats]:
        """For each row of `signals`, the highest value far from every event, and the highest near each.

        With `starts`, a row holds just the highest value of the stretch from each of those samples.
        """
        first, past, forbidden = self.first, self.past, self.forbidden
        if starts is not None:
            first, past, forbidden = starts.searchsorted(first), starts.searchsorted(past), forbidden[starts]
        bounds = np.minimum(np.column_stack([first, past]).ravel(), len(forbidden) - 1)
        peaks = np.maximum.reduceat(signals, bounds, axis=-1)[..., ::2]
        peaks = np.where(past == len(forbidden), np.maximum(peaks, signals[..., -1:]), peaks)
        return signals.max(axis=-1, where=forbidden, initial=-np.inf), np.where(first < past, peaks, -np.inf)

    def stretches(self) -> Ints:
        """Where the stretches begin that no bound of an event divides, however the labels are placed."""
        changes = np.flatnonzero(np.diff(self.forbidden)) + 1
        bounds = np.concatenate([[0], changes, self.first, self.past])
        return np.unique((bounds - self.shifts[:, None]) % len(self.forbidden))

    def best_lines(self, maxima: dict[str, Floats], starts: Ints, rounding: float) -> Iterator[Line]:
        """The best `b` needs no search: it lies just above everything that must not be flagged."""
        signals = np.array(list(maxima.values()))
        (ceilings, peaks), *moved = (self._rolled(signals, starts, shift) for shift in self.shifts)
        solved = np.transpose([(near > far[:, None] + rounding).all(axis=1) for far, near in moved]).tolist()
        for text, ceiling, near, lucky in zip(maxima, ceilings.tolist(), peaks, solved, strict=True):
            found = near[near > ceiling + rounding]
            line = with_offset(text, ceiling, float(found.min())) if len(found) else ""
            yield Line(line, len(found), frozenset(compress(DECOYS, lucky)))

    def _rolled(self, signals: Floats, starts: Ints, shift: int) -> tuple[Floats, Floats]:
        """The `levels` once the signals are rolled by `shift`."""
        starts = (starts + shift) % len(self.forbidden)
        turn = -np.argmin(starts)
        return self.levels(np.roll(signals, turn, axis=1), np.roll(starts, turn))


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
    verdict, sentence = _graded(best, events, len(lines), lucky)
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
    rounding = ROUNDING * float(target.levels(np.abs(difference[target.warmup :]))[0])
    starts = target.stretches()
    yield from target.best_lines(family_maxima(difference, name, target.warmup + starts), starts, rounding)


def _graded(best: Line, events: int, tried: int, lucky: int) -> tuple[Grade, str]:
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
