"""The history of alerts, one row for each, rewritten as it grows and closes."""

import sqlite3
from itertools import repeat
from operator import itemgetter

import numpy as np

from monitor.alerts.notes import BLAMED, SILENT
from monitor.alerts.policy import EPISODE
from monitor.engine.events import Alerts
from monitor.storage.database import replace_rows

SCHEMA = """
CREATE TABLE alerts (
    stream INTEGER, silent INTEGER, step INTEGER, written REAL, blame BLOB, fired INTEGER, start INTEGER,
    "end" INTEGER, fired_at INTEGER, end_at INTEGER, above INTEGER, evidence INTEGER, peak REAL,
    threshold REAL, kind INTEGER, adapted INTEGER, interrupted INTEGER, open INTEGER,
    PRIMARY KEY (stream, fired, silent)
) WITHOUT ROWID;
CREATE INDEX alerts_by_time ON alerts (fired_at)
"""
_FIELDS = (
    "fired",
    "start",
    "end",
    "fired_at",
    "end_at",
    "above",
    "evidence",
    "peak",
    "threshold",
    "kind",
    "adapted",
    "interrupted",
    "open",
)


def _values(column: np.ndarray) -> list[object]:
    """For each `bool`, sqlite3 would look for an adapter."""
    return (column.view(np.uint8) if column.dtype == bool else column).tolist()


def write(db: sqlite3.Connection, now: float, changes: list[tuple[int, Alerts]]) -> None:
    """Write what some steps changed, in their order."""
    steps, changed = zip(*changes, strict=True)
    episodes = np.concatenate([alerts.episodes for alerts in changed], dtype=EPISODE)
    rows = zip(
        np.concatenate([alerts.streams for alerts in changed]).tolist(),
        _values(episodes["kind"] == SILENT),
        np.repeat(steps, [len(alerts.streams) for alerts in changed]).tolist(),
        repeat(now),
        episodes["blame"].astype("<i2").view(f"V{2 * BLAMED}").ravel().tolist(),
        *(_values(episodes[field]) for field in _FIELDS),
    )
    replace_rows(db, "alerts", sorted(rows, key=itemgetter(0)))  # by stream, so each page is visited once


def read(db: sqlite3.Connection, stream: int | None, start: int = 0, limit: int = -1) -> tuple[Alerts, int]:
    """A page of one stream's alerts or of all, newest first, and how many there are."""
    where, order = (
        ("", "fired_at DESC") if stream is None else ("WHERE stream = :stream", "fired DESC, silent DESC")
    )
    arguments = {"stream": stream, "start": start, "limit": limit}
    fields = ", ".join(f'"{field}"' for field in _FIELDS)
    query = f"SELECT stream, blame, {fields} FROM alerts {where} ORDER BY {order} LIMIT :limit OFFSET :start"
    found = db.execute(query, arguments).fetchall()
    alerts = Alerts(np.array([row[0] for row in found], np.int32), np.zeros(len(found), EPISODE))
    if found:
        _, blame, *columns = zip(*found, strict=True)
        alerts.episodes["blame"] = np.frombuffer(b"".join(blame), "<i2").reshape(len(found), -1)
        for field, column in zip(_FIELDS, columns, strict=True):
            alerts.episodes[field] = np.array(column, EPISODE[field])  # SQLite keeps NaN as NULL
    return alerts, db.execute(f"SELECT count(*) FROM alerts {where}", arguments).fetchone()[0]
