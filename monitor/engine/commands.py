"""Applies the journal's records to the catalog."""

import logging

import msgspec
import numpy as np

from monitor.engine import lifecycle, machines
from monitor.engine.admission import Outcome, admit
from monitor.engine.batch import Batch
from monitor.engine.catalog import Catalog
from monitor.engine.definition import Definition, Marked
from monitor.engine.events import Ending
from monitor.engine.records import (
    Accept,
    Adjust,
    Archive,
    Delete,
    End,
    Mark,
    Memo,
    Record,
    Relearn,
    Sizes,
    Tick,
)
from monitor.engine.settings import Overrides, Rules

log = logging.getLogger(__name__)

MAX_MARKS = 1000
SHOWN = 10  # streams that cannot follow new rules


def apply(catalog: Catalog, record: Record) -> Outcome | None:
    """Carry out a record, or raise and change nothing. It depends on the records before it alone."""
    match record:
        case Batch():
            before, outcome = len(catalog.events), admit(catalog, record)
            if catalog.rules.machines:
                machines.join(catalog, catalog.events[before:], record.received)
            return outcome
        case Rules():
            _configure(catalog, record)
        case Tick():
            machines.flush(catalog, list(catalog.joints), record.now)
            lifecycle.tick(catalog, record)
        case Sizes():
            lifecycle.resize(catalog, record)
        case Archive():
            lifecycle.archive(catalog, record)
        case Memo(changes=changes):
            catalog.memos = {key: note for key, note in (catalog.memos | changes).items() if note is not None}
        case Adjust():
            _adjust(catalog, record)
        case Relearn(name=name, reference=reference):
            catalog.change(catalog.find(name), relearn=True, reference=reference)
        case End(name=name, received=now):
            number = catalog.find(name).number
            catalog.row(number)["longest"] = 0  # the wait until it returns is none of its usual ones
            lifecycle.end(catalog, np.array([number], np.int32), now)
        case Accept(name=name, received=now):
            catalog.events.append(Ending([catalog.find(name).number], now))
        case Mark():
            _mark(catalog, record)
        case Delete(name=name):
            stream = catalog.find(name)
            catalog.remove(Definition(stream.number, name, stream.settings, deleted=True))
            catalog.joints.pop(name, None)
    return None


def _adjust(catalog: Catalog, adjust: Adjust) -> None:
    catalog.rules.require_available(adjust.changes.get("detector"))
    if stream := catalog.recall(adjust.name):
        kept = stream.overrides.given()
        if adjust.changes.get("detector", stream.settings.detector) != stream.settings.detector:
            kept.pop("options", None)
        catalog.change(stream, overrides=msgspec.convert(kept | adjust.changes, Overrides))
    else:
        catalog.create(adjust.name, msgspec.convert(adjust.changes, Overrides))


def _mark(catalog: Catalog, mark: Mark) -> None:
    stream = catalog.find(mark.name)
    samples = catalog.row(stream.number)["samples"]
    if not 0 <= mark.start <= mark.end < samples:
        raise ValueError(f"{mark.start} to {mark.end} is no range among the stream's {samples} samples")
    marks = [other for other in stream.marks if (other.start, other.end) != (mark.start, mark.end)]
    if mark.label:
        marks.append(Marked(mark.start, mark.end, mark.label))
    if len(marks) > MAX_MARKS:
        raise ValueError(f"a stream has at most {MAX_MARKS:,} marks")
    catalog.change(stream, marks=tuple(sorted(marks, key=lambda marked: marked.start)))


def _configure(catalog: Catalog, rules: Rules) -> None:
    """Follow new rules. A stream that cannot keeps its settings."""
    catalog.rules, catalog.admitting = rules, dict(catalog.numbers)
    catalog.ignored.clear()
    catalog.joints = {
        name: joint
        for name, joint in catalog.joints.items()
        if {*map(rules.machine_of, joint.members)} == {name}
    }
    problems = 0
    for name, number in catalog.numbers.items():
        try:
            catalog.change(catalog.definitions[number])
        except ValueError as error:
            if (problems := problems + 1) <= SHOWN:
                log.warning("%r keeps its settings: %s", name, error)
        if rules.machines:
            catalog.row(number)["member"] = bool(rules.machine_of(name))
        if catalog.ignores(name):
            del catalog.admitting[name]
            if not (row := catalog.row(number))["ended"]:
                lifecycle.end(catalog, np.array([number], np.int32), int(row["arrived"]))
    catalog.revision += 1
