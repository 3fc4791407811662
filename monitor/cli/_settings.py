"""The options that choose a detector and set up a stream, shared by every command that takes them."""

import json
import math
from collections.abc import Callable
from typing import Any

import click

DETECTORS = "auto, spc, mlp, matrix_profile, usad, the name of an installed one, or module:Class"


class FiniteRange(click.FloatRange):
    """NaN passes every comparison with a bound, and would reach the service as null."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number

    def _describe_range(self) -> str:
        return "" if self.min is None else super()._describe_range()


def _train(ctx: click.Context, param: click.Parameter, text: str | None) -> int | str | None:
    if text is None or text.isdecimal():
        return None if text is None else int(text)
    from monitor.detectors.times import nanoseconds

    try:
        nanoseconds(text)
    except ValueError as error:
        raise click.BadParameter(f"give a number of samples or a duration; {error}") from None
    return text


def _options(ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    options = {}
    for pair in pairs:
        name, equals, text = map(str.strip, pair.partition("="))
        if not equals or not name.isidentifier():
            raise click.BadParameter(f"write it as NAME=VALUE, such as window=50, not {pair!r}")
        try:
            options[name] = json.loads(text.lower() if text in ("True", "False") else text)
        except ValueError:
            options[name] = text
    return options


train_option = click.option(
    "--train",
    metavar="SAMPLES|DURATION",
    callback=_train,
    show_default="the data set's own, or 1,000 samples or a week, whichever is shorter",
    help="The warm-up, such as 2000 or 7d.",
)
detector_options = click.option(
    "--option",
    "options",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_options,
    help="An option of the detector, such as window=50; may be repeated.",
)
_SETTINGS = [
    click.option("--detector", metavar="NAME", help=f"{DETECTORS}."),
    detector_options,
    train_option,
    click.option(
        "--threshold", type=FiniteRange(0, min_open=True), help="The score at which an alert fires."
    ),
    click.option("--direction", type=click.Choice(["both", "up", "down"]), help="Which deviations count."),
    click.option(
        "--debounce", type=click.IntRange(1), help="Samples over the threshold that it takes to fire."
    ),
    click.option("--min", type=FiniteRange(), help="A value below this raises an alert, whatever its score."),
    click.option("--max", type=FiniteRange(), help="And so does a value above this."),
    click.option(
        "--wraps-at", type=FiniteRange(0, min_open=True), help="For angles: a whole turn, such as 360."
    ),
]


def settings_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options that are settings of a stream."""
    for option in reversed(_SETTINGS):
        command = option(command)
    return command


def given(settings: dict[str, Any]) -> dict[str, Any]:
    """Those of `settings_options` that the user gave."""
    return {name: value for name, value in settings.items() if value not in (None, {})}
