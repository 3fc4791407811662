"""A budget of false alerts, as people say it."""

import math
import re
from dataclasses import dataclass

import numpy as np

from offline_eval.metrics.labels import Ints
from offline_eval.metrics.times import without_strays

DAY = 86_400
SECONDS = {
    **dict.fromkeys(["s", "sec", "second"], 1),
    **dict.fromkeys(["min", "minute"], 60),
    **dict.fromkeys(["h", "hr", "hour"], 3600),
    **dict.fromkeys(["d", "day"], DAY),
    **dict.fromkeys(["w", "wk", "week"], 7 * DAY),
    "fortnight": 14 * DAY,
    **dict.fromkeys(["mo", "month"], 2_629_800),
    "quarter": 7_889_400,
    **dict.fromkeys(["y", "yr", "year"], 31_557_600),
}
SAMPLES = ("sample", "point", "row", "reading")
COUNTING = "zero one two three four five six seven eight nine ten eleven twelve"
WORDS = {word: value for value, word in enumerate(COUNTING.split())} | {"a": 1, "once": 1, "twice": 2}
FACTORS = {"hundred": 100, "k": 1000, "thousand": 1000, "million": 10**6}
NUMBER = rf"(?:[1-9]\d{{0,2}}(?:,\d{{3}})+|\d*\.?\d+(?:e[-+]?\d+)?|(?:{'|'.join(WORDS)})\b)"
SPAN = re.compile(
    rf"(?P<count>{NUMBER})? ?(?:(?P<factor>{'|'.join(FACTORS)})\b)? ?"
    rf"(?:(?P<unit>{'|'.join([*SECONDS, *SAMPLES])})(?:(?<=\w\w)s)?)?"
)
BUDGET = re.compile(
    rf"(?:at most )?(?P<alerts>{NUMBER}) ?(?:false )?(?:(?:alert|alarm|positive|page|time)s?)? ?"
    r"(?:/|(?:per|an?|every|each|in)\b) ?(?P<span>.+)"
)


@dataclass(frozen=True)
class Span:
    """So many of a unit of time, or so many samples."""

    count: float
    unit: str

    def samples(self, interval: float | None) -> float:
        """Its length in samples that lie `interval` seconds apart."""
        if self.unit == "sample":
            return self.count
        if interval is None:
            raise ValueError(
                f"to count in {self.unit}s takes timestamps that span a minute or more: count in samples,"
                ' as in "1 per 100000 samples"'
            )
        return self.count * SECONDS[self.unit] / interval


@dataclass(frozen=True)
class Budget:
    """So many false alerts in a span."""

    alerts: float
    span: Span

    @property
    def text(self) -> str:
        span = self.span.unit if self.span.count == 1 else f"{self.span.count:,.12g} {self.span.unit}s"
        return f"{self.alerts:,.12g} false alert{'' if self.alerts == 1 else 's'} per {span}"

    def rate(self, interval: float | None) -> float:
        """False alerts per sample."""
        return self.alerts / self.span.samples(interval)


def parse_span(text: str) -> Span:
    """Read a `text` such as "2 hours", "90min" or "500 samples". A bare number counts samples.

    >>> parse_span("2h")
    Span(count=2.0, unit='hour')
    """
    found = SPAN.fullmatch(_tidy(text))
    if not found or not found[0] or math.isinf(count := _number(found["count"] or "1")):
        raise ValueError(f'cannot read {text!r} as a span: say "2 hours" or "500 samples"')
    seconds = SECONDS.get(found["unit"])
    unit = max((name for name in SECONDS if SECONDS[name] == seconds), key=len, default="sample")
    return Span(count * FACTORS.get(found["factor"], 1), unit)


def parse_budget(text: str) -> Budget:
    """Read a `text` such as "one false alert a week", "1/week" or "2 per 100000 samples".

    >>> parse_budget("one false alert a week").text, parse_budget("2/100k").text
    ('1 false alert per week', '2 false alerts per 100,000 samples')
    """
    found = BUDGET.fullmatch(_tidy(text))
    if not found or not SPAN.fullmatch(found["span"]):
        raise ValueError(
            f'cannot read the budget {text!r}: say "one false alert a week", "1/week"'
            ' or "2 per 100000 samples"'
        )
    budget = Budget(_number(found["alerts"]), parse_span(found["span"]))
    if not (0 < budget.alerts < math.inf and budget.span.count > 0):
        raise ValueError(f"no threshold can promise {text!r}: both figures of a budget must be above 0")
    return budget


def usual_budget(interval: float | None) -> Budget:
    """For those who name none: one false alert a month, if that is one in 1,000 to 100,000 samples.

    >>> [usual_budget(interval).span for interval in (300, 1)]
    [Span(count=1, unit='month'), Span(count=100000, unit='sample')]
    """
    samples = math.inf if interval is None else SECONDS["month"] / interval
    bounded = min(max(samples, 1000), 100_000)
    return Budget(1, Span(1, "month") if bounded == samples else Span(bounded, "sample"))


def _tidy(text: str) -> str:
    return " ".join(text.lower().replace("_", "").split())


def _number(text: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):  # a thousand times more in one country than in another
        raise ValueError(f"{text} can be read in two ways: if the point parts thousands, leave it out")
    return float(WORDS.get(text, text.replace(",", "")))


def sample_interval(timestamps: Ints | None) -> float | None:
    """The mean seconds from one sample to the next, outages aside; None if the timestamps are no clock.

    A file without times that was replayed flat out has timestamps, but they span only moments.

    >>> sample_interval(np.r_[0:1000, 5000:6000] * 15 * 10**9)
    15.0
    """
    if timestamps is None or len(timestamps) < 2:
        return None
    steps = np.diff(np.sort(without_strays(timestamps), kind="stable")) / 1e9
    # Gaps that recur, as nights and weekends do, are part of the calendar. A lone long one is not.
    steps = steps[(steps <= steps.sum() / 10) | (steps <= 10 * steps.mean())]
    return float(steps.mean()) if steps.sum() >= 60 else None
