"""What is known of a stream apart from its samples."""

from typing import Any

import msgspec

from monitor.detectors.times import SECOND
from monitor.detectors.warmup import TRAIN, Warmup
from monitor.engine.names import labels_of
from monitor.engine.records import Label, Reference
from monitor.engine.settings import Overrides, Settings
from monitor.jit.arrays import Records


class Marked(msgspec.Struct, frozen=True, gc=False):
    start: int
    end: int
    label: Label


class Archived(msgspec.Struct, frozen=True):
    """What an expired stream takes along when it leaves memory: its row of each table."""

    admission: Records
    progress: Records


class Definition(msgspec.Struct, frozen=True, gc=False, tag=True):
    """One version of a stream. A number is never used again, even after its stream is deleted."""

    number: int
    name: str
    settings: Settings
    overrides: Overrides = Overrides()  # those of the settings that were made through the API
    generation: int = 0
    generation_start: int = 0
    channels: int = 0  # none until the first sample
    channel_names: tuple[str, ...] | None = None
    marks: tuple[Marked, ...] = ()
    deleted: bool = False
    timed: bool = False  # whether this generation began with timestamps, which its detector then sees
    archived: Archived | None = None
    reference: Reference | None = None  # what this generation learned from, if not from its first samples

    @property
    def warmup(self) -> Warmup:
        return Warmup.of(self.settings.train, max(self.channels, 1), self.timed)

    def describe(self) -> dict[str, Any]:
        return {
            "id": self.name,
            **msgspec.structs.asdict(self.settings),
            "train": self.settings.train or TRAIN,
            "train_seconds": self.warmup.span / SECOND or None,
            "options": dict(self.settings.options),
            "timed": self.timed,
            "reference": self.reference and {"start": self.reference.start, "end": self.reference.stop - 1},
            "generation": self.generation,
            "generation_start": self.generation_start,
            "channels": self.channels,
            "channel_names": self.channel_names and list(self.channel_names),
            "labels": labels_of(self.name),
            "marks": [msgspec.structs.asdict(mark) for mark in self.marks],
        }
