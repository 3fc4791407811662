"""What every audit returns."""

from dataclasses import dataclass
from typing import Any, Literal

Grade = Literal["sound", "flawed", "unknown"]


@dataclass(frozen=True)
class Finding:
    """A number, a verdict and one plain sentence. `dataclasses.asdict` of it is ready for JSON."""

    title: str
    value: float | None
    verdict: Grade
    sentence: str
    details: dict[str, Any]


def percent(share: float) -> str:
    """
    >>> percent(0.0000234), percent(0.35), percent(1)
    ('0.00234%', '35%', '100%')
    """
    return f"{100 * share:.3g}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
