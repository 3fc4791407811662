"""A stream's settings, and the rules that give them."""

import functools
import math
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from monitor.detectors import DEFAULT, DETECTORS, detector
from monitor.detectors.base import Detector, Direction
from monitor.detectors.times import LATEST, SECOND, nanoseconds
from monitor.detectors.warmup import MAX_TRAIN, MAX_WARMUP_VALUES, TRAIN, Warmup
from monitor.engine.bookkeeping import is_bookkeeping
from monitor.engine.names import labels_of, series_name
from monitor.machines.joining import Timing

MAX_HISTORY = 1 << 20
OFF = (False, "off")  # in place of a duration
ALERTING = ("threshold", "debounce", "silence_after", "accept_after", "min", "max")  # they change no score

Option = bool | int | float | str | None


class Overrides(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """Some settings; None leaves one to the layer below."""

    detector: str | None = None
    train: Annotated[int, Meta(ge=1, le=MAX_TRAIN)] | str | None = None
    threshold: Annotated[float, Meta(gt=0)] | None = None
    direction: Direction | None = None
    debounce: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    history: Annotated[int, Meta(ge=1, le=MAX_HISTORY)] | None = None
    counter: bool | None = None
    options: Annotated[dict[str, Option], Meta(max_length=100)] | None = None
    silence_after: Annotated[float, Meta(ge=0)] | str | bool | None = None
    accept_after: Annotated[float, Meta(ge=0)] | str | None = None
    min: float | None = None
    max: float | None = None
    wraps_at: Annotated[float, Meta(gt=0)] | None = None

    def given(self) -> dict[str, Any]:
        return {
            key: value for key in Overrides.__struct_fields__ if (value := getattr(self, key)) is not None
        }


NO_OVERRIDES = Overrides()
HUSHED = Overrides(threshold=1000.0)  # bookkeeping is scored and logged, but should wake no one
MEMBER = Overrides(detector="spc", threshold=1e12)  # of a machine, which alerts in its place


class Settings(Struct, frozen=True, gc=False, cache_hash=True):
    """All of a stream's settings."""

    detector: str = DEFAULT
    train: int | str | None = None  # as `Warmup.of` takes it
    threshold: float = 1.0
    direction: Direction = "both"
    debounce: int = 1
    history: int | None = None
    counter: bool = False  # score the rise per second
    options: tuple[tuple[str, Option], ...] = ()  # the detector's
    silence_after: float | None = None  # seconds; 0 is never, and None goes by the stream's usual wait
    accept_after: float = 604_800.0  # seconds for which a page may outlast its alert
    min: float | None = None
    max: float | None = None
    wraps_at: float | None = None

    def new_detector(self) -> Detector:
        options: dict[str, Any] = {
            "direction": self.direction,
            "history": self.history,
            "wraps_at": self.wraps_at,
        }
        if taken := sorted(dict(self.options).keys() & {"name", *options}):
            raise ValueError(f"{taken[0]} is no option of a detector: set it beside `options`")
        options.update(self.options)
        return detector(self.detector, **options)

    def learns_like(self, other: "Settings") -> bool:
        """Whether what was learned under these settings holds under the others."""
        alerting = {key: getattr(self, key) for key in ALERTING}
        same = msgspec.structs.replace(other, train=self.train, **alerting) == self
        return same and (other.train or TRAIN) == (self.train or TRAIN)

    @functools.lru_cache(1024)  # noqa: B019, since settings are few and small
    def check(self, channels: int = 1) -> None:
        minimum, train = needs(self, channels)[0], Warmup.of(self.train, channels).samples
        if train < minimum:
            raise ValueError(f"{self.detector} needs a warm-up of at least {minimum} samples, not {train}")
        if train * channels > MAX_WARMUP_VALUES:
            raise ValueError(
                f"a warm-up holds at most {MAX_WARMUP_VALUES:,} values, not {train:,} rows of {channels}"
            )
        for key in ("threshold", "min", "max", "wraps_at"):
            if not math.isfinite(getattr(self, key) or 0):
                raise ValueError(f"the {key} must be finite, not {getattr(self, key)}")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min ({self.min:g}) is above max ({self.max:g})")


@functools.lru_cache(1024)
def needs(settings: Settings, channels: int) -> tuple[int, int]:
    """The detector's shortest warm-up, and the most bytes that its state can take."""
    unfitted = settings.new_detector()
    return unfitted.min_warmup, 8 * unfitted.state_size(channels)


def _seconds(duration: float | str | bool) -> float:
    if duration is True:
        raise ValueError('silence_after is a duration like "2h", or false')
    if duration in OFF:
        return 0.0
    return nanoseconds(duration) / SECOND if isinstance(duration, str) else min(duration, LATEST)


def _settled(layers: Iterable[Overrides], counter: bool = False) -> Settings:
    """Later layers win. One that names another detector drops the options of those before it."""
    given: dict[str, Any] = {"counter": counter}
    for layer in map(Overrides.given, layers):
        if "options" in given and layer.get("detector") in (None, given.get("detector", DEFAULT)):
            layer["options"] = given["options"] | layer.get("options", {})
        given.pop("options", None)
        given |= layer
    if "options" in given:
        given["options"] = tuple(sorted(given["options"].items()))
    for key, never in (("silence_after", 0.0), ("accept_after", LATEST)):
        if key in given:
            given[key] = never if given[key] == "never" else _seconds(given[key])
    return _shared(**given)


@functools.lru_cache(1024)
def _shared(**settings: Any) -> Settings:
    """Equal settings as one object, however many streams have them."""
    made = Settings(**settings)
    takes_history = made.detector not in DETECTORS or DETECTORS[made.detector].has_history
    return made if takes_history else msgspec.structs.replace(made, history=None)


class Rule(Overrides, frozen=True):
    """Settings for the streams that meet all of its conditions."""

    stream: str | None = None  # a whole name, letter for letter
    match: str | None = None  # a glob
    labels: dict[str, str] = {}  # globs
    ignore: bool | None = None

    def covers(self, name: str) -> bool:
        if self.stream not in (None, name) or not (self.match is None or fnmatchcase(name, self.match)):
            return False
        labels = labels_of(name) if self.labels else {}
        return all(fnmatchcase(labels.get(key, ""), pattern) for key, pattern in self.labels.items())


class Machine(Struct, frozen=True, forbid_unknown_fields=True):
    """The streams that match and agree in the labels `by` are the channels of one stream."""

    name: str
    match: str  # a glob
    interval: str
    by: tuple[str, ...] = ()
    wait: str = "30s"  # for stragglers, beyond one interval
    hold: str | None = None  # None goes by each sensor's pauses

    def stream_of(self, member: str) -> str | None:
        """The name of the stream that this one is a channel of."""
        labels = labels_of(member) if fnmatchcase(member, self.match) else None
        if labels is None or not labels.keys() >= set(self.by):
            return None
        name = series_name(self.name, ((key, labels[key]) for key in self.by))
        return None if name == member else name

    def timing(self) -> Timing:
        return Timing(
            nanoseconds(self.interval), nanoseconds(self.wait), nanoseconds(self.hold) if self.hold else None
        )


class Rules(Struct, frozen=True, tag=True):
    """The part of the configuration that decides what happens to samples. Later rules win."""

    defaults: Overrides = Overrides()
    rules: tuple[Rule, ...] = ()
    max_streams: int = 100_000
    max_memory: int = 5 << 30  # bytes
    expire_after: float = 3600.0  # seconds
    machines: tuple[Machine, ...] = ()

    def machine_of(self, name: str) -> str | None:
        """The name of the stream that this one is a channel of. The first machine that matches wins."""
        return next(filter(None, (machine.stream_of(name) for machine in self.machines)), None)

    def ignores(self, name: str) -> bool:
        answers = (
            rule.ignore for rule in reversed(self.rules) if rule.ignore is not None and rule.covers(name)
        )
        return next(answers, False)

    def _layers(self, name: str, overrides: Overrides) -> list[tuple[str, Overrides]]:
        rules = [("rule", rule) for rule in self.rules if rule.covers(name)]
        hushed = [("default", HUSHED)] if is_bookkeeping(name) else []
        hushed += [("default", MEMBER)] if self.machines and self.machine_of(name) else []
        return [("default", self.defaults), *hushed, *rules, ("api", overrides)]

    def settings(self, name: str, overrides: Overrides, called_counter: bool = False) -> Settings:
        layers = (layer for _, layer in self._layers(name, overrides) if layer != NO_OVERRIDES)
        return _settled(layers, called_counter)

    def require_available(self, detector: str | None) -> None:
        """Naming a class imports its module, which only the operator may ask for."""
        if (
            detector
            and ":" in detector
            and all(rule.detector != detector for rule in (self.defaults, *self.rules))
        ):
            raise ValueError(
                f"the detector {detector!r} is not available: the configuration must name it first"
            )

    def origins(self, name: str, overrides: Overrides) -> dict[str, str]:
        """Where each of a stream's settings comes from."""
        given = {key: origin for origin, layer in self._layers(name, overrides) for key in layer.given()}
        return dict.fromkeys(Settings.__struct_fields__, "default") | given

    def check(self) -> None:
        _settled([self.defaults]).check()
        for machine in self.machines:
            machine.timing()
        for position, rule in enumerate(self.rules):
            try:
                _settled([self.defaults, rule]).check()
            except ValueError as error:
                raise ValueError(f"rules[{position}]: {error}") from error
