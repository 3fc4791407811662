"""The records that keep the catalog in step with the clock and with the scorer."""

import numpy as np

from monitor.detectors.times import SECOND
from monitor.engine import machines
from monitor.engine.catalog import Catalog
from monitor.engine.dispatch import WAITING, WARMING
from monitor.engine.records import Archive, Chore, Sizes, Tick
from monitor.engine.scorer import Scorer
from monitor.engine.silence import overdue

LINGER = 600 * SECOND  # a stream stays in memory so long after its end, since /metrics shows its last alert
MOST_ARCHIVED = 5000  # at a time


def due_chores(catalog: Catalog, scorer: Scorer, tick: Tick) -> list[Chore]:
    """Those that would change something. The caller keeps both from adding or removing streams meanwhile."""
    chores: list[Chore] = []
    admission, numbers = catalog.table["admission"], catalog.table.numbers
    known = np.flatnonzero((numbers >= 0) & (numbers < len(scorer.table.slot_of)))
    known = known[scorer.table.slot_of[numbers[known]] >= 0]
    progress, slots = scorer.table["progress"], scorer.table.slot_of[numbers[known]]
    phases = progress["phase"][slots]
    sizes = np.where(phases == WARMING, 0, np.maximum(8 * progress["size"][slots], 1))
    if len(changed := np.flatnonzero((sizes != admission["state_bytes"][known]) & (phases != WAITING))):
        chores.append(Sizes(numbers[known[changed]].tolist(), sizes[changed].tolist()))
    idle = (admission["expired"] & (tick.now - admission["ended_at"] > LINGER))[known]
    if len(leaving := np.flatnonzero(idle & (phases != WAITING))[:MOST_ARCHIVED]):
        rows = progress[slots[leaving]]
        logged = rows["scored"] == admission["samples"][known[leaving]]
        if logged.any():
            chores.append(Archive(numbers[known[leaving[logged]]].tolist(), rows[logged]))
    if machines.any_due(catalog, tick.now) or any(
        map(np.any, overdue(admission, tick, catalog.rules.expire_after))
    ):
        chores.append(tick)
    return chores
