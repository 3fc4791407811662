"""The reader's options, shared by every command that reads files."""

from __future__ import annotations

import contextlib
import functools
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from offline_eval.readers.options import ReadOptions, Samples

_OPTIONS: list[tuple[tuple[str, ...], dict[str, Any], str]] = [
    (("--only",), {"multiple": True, "metavar": "PATTERN"}, "Read only the series whose names match."),
    (("--column", "columns"), {"multiple": True, "metavar": "PATTERN"}, "Take values from these columns."),
    (("--time-column",), {"metavar": "NAME"}, "The column of times."),
    (("--label-column",), {"metavar": "NAME"}, "The column of labels."),
    (("--score-column",), {"metavar": "NAME"}, "The column of another tool's scores."),
    (("--tag-column",), {"metavar": "NAME"}, "The column that names each row's stream."),
    (("--quality-column",), {"metavar": "NAME"}, "The column that says whether a value is good."),
    (("--multichannel",), {"is_flag": True}, "Read a table's columns or tags as channels of one stream."),
    (
        ("--group", "groups"),
        {"multiple": True, "metavar": "NAME=PATTERN,..."},
        "Read the matching columns or tags as channels of the stream NAME.",
    ),
    (("--interval",), {"metavar": "DURATION"}, "Put a stream's channels on a grid of this step, such as 1m."),
    (("--missing",), {"multiple": True, "metavar": "TEXT"}, "One more spelling of a missing value."),
    (("--good-quality",), {"multiple": True, "metavar": "TEXT"}, "A quality that means good."),
    (("--timezone",), {"metavar": "ZONE"}, "The zone of local times, such as Europe/Berlin; else UTC."),
    (
        ("--repeated-hour",),
        {"type": click.Choice(["first", "second"])},
        "Which is meant where the clocks went back and the rows' order does not tell.",
    ),
    (("--date-order",), {"type": click.Choice(["dmy", "mdy", "ymd"])}, "How to read a date like 01/02/24."),
    (("--decimal",), {"type": click.Choice([".", ","])}, "How to read a number like 1,234."),
    (("--delimiter",), {"metavar": "CHARACTER"}, "What separates the cells."),
    (("--encoding",), {"metavar": "NAME"}, "The text's encoding, such as cp1250."),
    (("--ucr-from-zero",), {"is_flag": True}, "Count the positions in UCR file names from 0, not 1."),
]


def for_scoring(reading: ReadOptions) -> ReadOptions:
    """To a command that makes scores of its own, a column named `score` is a signal like any other."""
    return replace(reading, score_column=reading.score_column or "")


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options to a command, which gets them as one `ReadOptions` in its argument `reading`."""

    @functools.wraps(command)
    def gathered(**arguments: Any) -> Any:
        from offline_eval.readers import ReadOptions

        arguments["grid"] = _on_grid
        fields = {name: arguments.pop(name) for name in ReadOptions.__dataclass_fields__}
        with _showing_notes():
            return command(reading=ReadOptions(**fields), **arguments)

    decorated: Callable[..., Any] = gathered
    for names, settings, help_ in reversed(_OPTIONS):
        decorated = click.option(*names, help=help_, **settings)(decorated)
    return decorated


def _on_grid(sensors: Sequence[Samples], interval: str | None) -> Samples:
    import numpy as np

    from monitor.machines.grid import on_grid

    times, values = on_grid(sensors, interval)
    step = np.diff(times).min() / 1e9 if len(times) > 1 else 0
    click.echo(
        f"Joined {len(sensors)} channels in {len(times):,} rows, {step:g} s apart (see --interval)", err=True
    )
    return times, values


@contextlib.contextmanager
def _showing_notes() -> Iterator[None]:
    """The readers log a line of what they inferred from each file, so that a misread is seen."""
    logger, handler = logging.getLogger("offline_eval.readers"), logging.StreamHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)
