"""The alerts in the scorer's table: scores move them on, and the end of a generation closes them."""

import threading

import numpy as np

from monitor.alerts.episode import EPISODE
from monitor.alerts.policy import room
from monitor.engine import dispatch
from monitor.engine.events import Alerts
from monitor.engine.rows import Numbers, Rows
from monitor.engine.table import StreamTable
from monitor.jit.arrays import Ints, Notes, Records

# The policy's own episode, and one whose values are still away; a stream's newest alert, and its newest
# critical one, which a milder one must not hide.
COLUMNS = dict.fromkeys(("episodes", "away", "latest", "critical"), EPISODE)


class _Reused(threading.local):
    """Room for the most alerts that a step could have. Little is touched, but mapping it is slow."""

    changed = np.empty(0, EPISODE)


_reused = _Reused()


def _changed(table: StreamTable, streams: Numbers, episodes: Records) -> list[Alerts]:
    if not len(streams):
        return []
    dispatch.keep_newest(table["latest"], table["critical"], table.slot_of[streams], episodes)
    return [Alerts(streams, episodes)]


def judge(table: StreamTable, rows: Rows, jobs: Ints, notes: Notes) -> list[Alerts]:
    """The alerts that these jobs' scores open, prolong or close."""
    if len(_reused.changed) < (most := 2 * room.py_func(rows.size) + 3 * len(jobs)):
        _reused.changed = np.empty(most, EPISODE)
    changed, owners = _reused.changed, np.empty(most, np.int32)
    tables = table["progress"], table["episodes"], table["away"], table.slot_of
    columns = rows.streams, rows.indices, rows.times, rows.values, rows.scores, rows.bands
    count = dispatch.judge(*tables, jobs, *columns, notes, changed, owners)
    return _changed(table, owners[:count].copy(), changed[:count].copy()) if count else []


def interrupt(table: StreamTable, number: int, at: int = 0) -> list[Alerts]:
    """Close an open alert that no further score can, and stop waiting for an earlier one's values."""
    slot, closed = table.slot_of[number], []
    episode, away = table["episodes"][slot], table["away"][slot]
    if episode["watching"]:
        episode["watching"] = away["away"] = False
        away["back_at"] = at or away["end_at"]
        closed.append(away.copy())
    if episode["open"]:
        episode["open"] = False
        closed.append(episode.copy())
        closed[-1]["interrupted"] = True
        episode["end"] += 1
    episode["above"] = 0
    return _changed(table, np.full(len(closed), number, np.int32), np.array(closed, EPISODE))


def lasting(table: StreamTable, column: str, flag: str) -> Alerts:
    numbers = table.where(table[column][flag])
    return Alerts(numbers, table.rows(column, numbers))


def in_use(table: StreamTable, column: str, numbers: Numbers) -> Ints:
    """The positions of those of these streams whose episode in a column still matters."""
    episodes = table[column]
    used = episodes["away"] if column == "away" else (episodes["above"] > 0) | (episodes["end"] > 0)
    return np.flatnonzero(used[table.slot_of[numbers]])
