"""Streams fall silent, end, expire and leave memory."""

import msgspec
import numpy as np

from monitor.engine.catalog import Catalog
from monitor.engine.definition import Archived
from monitor.engine.events import Alerts, Ending, Expiry
from monitor.engine.records import Archive, Sizes, Tick
from monitor.engine.rows import Numbers
from monitor.engine.silence import overdue, silent_alerts
from monitor.jit.arrays import Ints


def open_silences(catalog: Catalog, numbers: Numbers | None = None) -> Alerts:
    if numbers is None:
        numbers = catalog.table.where(catalog.table["admission"]["silent_since"] > 0)
    rows = catalog.table.rows("admission", numbers)
    return silent_alerts(numbers, rows, rows["samples"])


def close_silences(
    catalog: Catalog, numbers: Numbers, samples: Ints, now: int, interrupted: bool = False
) -> None:
    """Close what `silent` alerts these streams raised after so many samples."""
    table, slots = catalog.table["admission"], catalog.table.slot_of[numbers]
    silent = table["silent_since"][slots] > 0
    if silent.any():
        closed = silent_alerts(numbers[silent], table[slots[silent]], samples[silent], closed_at=now)
        closed.episodes["interrupted"] = interrupted
        catalog.events.append(closed)
        table["silent_since"][slots] = table["pages"][slots] = 0


def end(catalog: Catalog, numbers: Numbers, now: int) -> None:
    if len(numbers):
        table, slots = catalog.table["admission"], catalog.table.slot_of[numbers]
        close_silences(catalog, numbers, table["samples"][slots], now, interrupted=True)
        table["ended"][slots], table["ended_at"][slots] = True, now
        catalog.events.append(Ending(numbers.tolist(), now))


def tick(catalog: Catalog, clock: Tick) -> None:
    table, where = catalog.table["admission"], catalog.table.where
    due = overdue(table, clock, catalog.rules.expire_after)
    table["arrived"][due.ahead] = clock.now
    end(catalog, where(due.given_up), clock.now)
    table["silent_since"][due.silent] = clock.now
    table["pages"] |= due.paging
    for chosen, new in ((due.silent, True), (due.paging & ~due.silent, False)):
        if chosen.any():
            catalog.events.append(open_silences(catalog, where(chosen))._replace(new=new))
    if expired := where(due.expired).tolist():
        for number in expired:
            catalog.count(number, -1)
        table["expired"] |= due.expired
        catalog.events.append(Expiry(expired))


def resize(catalog: Catalog, sizes: Sizes) -> None:
    for number, size in zip(sizes.streams, sizes.sizes, strict=True):
        if number in catalog.table:
            catalog.count(number, -1)
            catalog.row(number)["state_bytes"] = size
            catalog.count(number, +1)


def archive(catalog: Catalog, leaving: Archive) -> None:
    for position, number in enumerate(leaving.streams):
        if stream := catalog.definitions.get(number):
            row, progress = catalog.table.rows("admission", np.array([number])), leaving.progress[[position]]
            unchanged = (row["samples"], row["start"]) == (progress["position"], progress["start"])
            if row["expired"] and unchanged:
                catalog.remove(msgspec.structs.replace(stream, archived=Archived(row, progress)))
