"""The history of alerts: a row for each, rewritten as it grows and closes, with a column for each field."""

import sqlite3
from collections.abc import Sequence
from itertools import repeat
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from monitor.alerts.episode import EPISODE
from monitor.alerts.notes import SILENT
from monitor.engine.events import Alerts
from monitor.engine.rows import with_fields
from monitor.jit.arrays import Records
from monitor.storage.database import replace_rows
from monitor.storage.streams import matching

SCHEMA = """
CREATE TABLE alerts (
    stream INTEGER, silent INTEGER, step INTEGER, written REAL, fired INTEGER, fired_at INTEGER,
    open INTEGER, PRIMARY KEY (stream, fired, silent)
) WITHOUT ROWID;
CREATE INDEX alerts_by_time ON alerts (fired_at);
CREATE INDEX open_alerts ON alerts (fired_at) WHERE open;
CREATE INDEX alerts_by_step ON alerts (step)
"""
_FIELDS = EPISODE.names or ()
_STORED = np.dtype([("stream", "i4"), *((field, EPISODE[field]) for field in _FIELDS)])


class AlertFilter(NamedTuple):
    """Conditions that an alert must all meet."""

    severities: Sequence[int] = ()  # one of these, if any are given
    since: int | None = None  # Unix nanoseconds: it was open at some moment from `since` to `until`
    until: int | None = None
    words: Sequence[str] = ()  # its stream's name holds each, in any letter case
    active: bool = False  # it is open


EVERY = AlertFilter()


def _quoted(fields: Sequence[str]) -> str:
    return ", ".join(f'"{field}"' for field in fields)


def _columns(db: sqlite3.Connection) -> set[str]:
    return {name for (name,) in db.execute("SELECT name FROM pragma_table_info('alerts')")}


def add_columns(db: sqlite3.Connection) -> None:
    """Give the table the fields that it lacks. They are zero in the alerts that it has."""
    for field in sorted(set(_FIELDS) - _columns(db)):
        default = f"x'{bytes(EPISODE[field].itemsize).hex()}'" if EPISODE[field].shape else 0
        db.execute(f'ALTER TABLE alerts ADD COLUMN "{field}" DEFAULT {default}')


def _cells(column: np.ndarray) -> list[object]:
    if column.ndim > 1:
        return np.ascontiguousarray(column).view(f"V{column[0].nbytes}").ravel().tolist()
    # For each `bool`, sqlite3 would look for an adapter.
    return (column.view(np.uint8) if column.dtype == bool else column).tolist()


def _column(cells: tuple, dtype: np.dtype) -> np.ndarray:
    """SQLite keeps NaN as NULL, and NumPy turns None back into NaN."""
    return np.frombuffer(b"".join(cells), dtype) if dtype.shape else np.array(cells, dtype)


def write(db: sqlite3.Connection, now: float, changes: list[tuple[int, Alerts]]) -> None:
    """Write what some steps changed, in their order."""
    steps, changed = zip(*changes, strict=True)
    episodes = np.concatenate([alerts.episodes for alerts in changed], dtype=EPISODE)
    if not len(episodes):
        return
    rows = zip(
        np.concatenate([alerts.streams for alerts in changed]).tolist(),
        _cells(episodes["kind"] == SILENT),
        np.repeat(steps, [len(alerts.streams) for alerts in changed]).tolist(),
        repeat(now),
        *(_cells(episodes[field]) for field in _FIELDS),
    )
    table = f"alerts (stream, silent, step, written, {_quoted(_FIELDS)})"
    replace_rows(db, table, sorted(rows, key=itemgetter(0)))  # by stream, so each page is visited once


def _where(stream: int | None, wanted: AlertFilter) -> tuple[str, list[object]]:
    conditions = {"stream = ?": stream, "(open OR end_at >= ?)": wanted.since, "fired_at <= ?": wanted.until}
    clauses = [clause for clause, argument in conditions.items() if argument is not None]
    arguments: list[object] = [argument for argument in conditions.values() if argument is not None]
    if wanted.severities:
        clauses.append(f"severity IN ({', '.join('?' * len(wanted.severities))})")
        arguments += wanted.severities
    if wanted.words:
        condition, words = matching(wanted.words)
        clauses.append(f"stream IN (SELECT number FROM definitions WHERE {condition})")
        arguments += words
    return " AND ".join([*clauses, "open" if wanted.active else "1"]), arguments


def select(db: sqlite3.Connection, dtype: np.dtype, rest: str, arguments: Sequence[object]) -> Records:
    """The columns that `dtype` names, of the alerts that the `rest` of a query gives."""
    fields, parts = sorted(_columns(db).intersection(dtype.names or ())), [np.zeros(0, dtype)]
    found = db.execute(f"SELECT {_quoted(fields)} FROM alerts {rest}", arguments)
    while rows := found.fetchmany(4096):
        parts.append(part := np.zeros(len(rows), dtype))
        for field, cells in zip(fields, zip(*rows, strict=True), strict=True):
            part[field] = _column(cells, dtype[field])
    return np.concatenate(parts)


def read(
    db: sqlite3.Connection, stream: int | None, start: int, limit: int, wanted: AlertFilter
) -> tuple[Alerts, int]:
    """A page of one stream's alerts or of all, newest first, and how many there are."""
    where, arguments = _where(stream, wanted)
    order = "fired_at DESC" if stream is None else "fired DESC, silent DESC"
    found = select(
        db, _STORED, f"WHERE {where} ORDER BY {order} LIMIT ? OFFSET ?", [*arguments, limit, start]
    )
    alerts = Alerts(found["stream"].copy(), with_fields(found, EPISODE))
    return alerts, db.execute(f"SELECT count(*) FROM alerts WHERE {where}", arguments).fetchone()[0]
