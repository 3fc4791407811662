"""Takes the score log's database from format 1 to format 2.

It works on what was stored, as plain maps and columns, and not on today's classes. Journal records need no
migration, in SQLite or in Kafka: a field that was added since has a default.
"""

import ast
import sqlite3
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype

from monitor.storage import clock, late, repair
from monitor.storage.codec import compress, decode, decompress, encode, table_of
from monitor.storage.segments import Shelf

Columns = dict[str, np.ndarray]

_NEVER = np.iinfo(np.int64).min
_SILENT = 8  # a kind of alert
_AT_PEAK = ("observed", "expected", "lower", "upper")


def _columns(packed: list[Any]) -> Columns:
    """Format 1 stored a table as NumPy's description of its layout, and its bytes."""
    layout, _, data = packed
    table = np.frombuffer(data, descr_to_dtype(ast.literal_eval(layout)))
    return {name: table[name] for name in table.dtype.names or ()}


def _admission(old: Columns) -> Columns:
    """Each stream's admission state. A field that is not returned reads as zero."""
    never = np.full(len(old["samples"]), _NEVER)
    return old | {"earlier_time": never, "ended_at": old["arrived"], "pages": old["silent_since"] > 0}


def _progress(old: Columns, admission: Columns) -> Columns:
    unknown = np.full(len(old["position"]), np.nan)
    return old | {
        "timed": admission["last_time"] != _NEVER,
        "value": unknown,
        "accept_after": np.full(len(unknown), 604_800 * 10**9),
    }


def _episodes(old: Columns) -> Columns:
    """Format 1 worked out an alert's severity when it was read, and did not know when it turned critical."""
    critical = (old["evidence"] >= 100) | (old["kind"] == _SILENT)
    fired = old["fired_at"] != 0
    warning = fired & ((old["peak"] / 2 >= old["threshold"]) | (old["above"] >= 100))
    return (
        old
        | dict.fromkeys(_AT_PEAK, np.full(len(critical), np.nan))
        | {
            "severity": np.where(critical, 2, warning),
            "paged": np.where(critical, old["fired"], -1),
            "paged_at": np.where(critical, old["fired_at"], 0),
        }
    )


def _definition(old: dict[str, Any], admission: Columns) -> dict[str, Any]:
    number = old["number"]
    known = number < len(admission["last_time"])  # or else the journal's tail defines it again
    return old | {"timed": bool(known and admission["last_time"][number] != _NEVER)}


def _checkpoint(old: dict[str, Any], admission: Columns) -> dict[str, Any]:
    scorer = old["scorer"]
    scorer["numbers"] = numbers = np.arange(len(admission["samples"]), dtype=np.int32)
    scorer["columns"] = {"progress": table_of(_progress(_columns(scorer.pop("progress")), admission))}
    for name in ("episodes", "latest", "critical"):
        scorer["columns"][name] = table_of(_episodes(_columns(scorer.pop(name))))
    for name in ("parked", "behind"):
        scorer[name] = [
            _definition(event, admission) if isinstance(event, dict) and "number" in event else event
            for event in scorer[name]
        ]
    del old["gates"]
    return old | {"catalog": [old.pop("rules"), numbers, table_of(_admission(admission))]}


def _upgrade_alerts(db: sqlite3.Connection) -> None:
    """As `_episodes` does."""
    db.execute("CREATE INDEX open_alerts ON alerts (fired_at) WHERE open")
    db.execute("CREATE INDEX alerts_by_step ON alerts (step)")
    for column in ("severity", "paged", "paged_at", *_AT_PEAK):
        db.execute(f'ALTER TABLE alerts ADD COLUMN "{column}"')
    db.execute(
        """UPDATE alerts SET severity = CASE WHEN evidence >= 100 OR silent THEN 2
            WHEN peak / 2 >= threshold OR above >= 100 THEN 1 ELSE 0 END"""
    )
    db.execute(
        "UPDATE alerts SET paged = iif(severity = 2, fired, -1), paged_at = iif(severity = 2, fired_at, 0)"
    )


def _upgrade_definitions(db: sqlite3.Connection, admission: Columns) -> None:
    for column in ("archived", "deleted"):
        db.execute(f"ALTER TABLE definitions ADD COLUMN {column} INTEGER DEFAULT 0")
    db.execute(late.SCHEMA)
    for row, data in db.execute("SELECT rowid, data FROM definitions").fetchall():
        old = decode(data, Any)
        new, number = _definition(old, admission), old["number"]
        db.execute(
            "UPDATE definitions SET data = ?, deleted = ? WHERE rowid = ?", (encode(new), old["deleted"], row)
        )
        if old["settings"]["counter"] and number < len(admission["samples"]):
            db.execute(
                "REPLACE INTO without_readings VALUES (?, ?)", (number, int(admission["samples"][number]))
            )


def upgrade_log(db: sqlite3.Connection, shelf: Shelf) -> None:
    _upgrade_alerts(db)
    admission: Columns = dict.fromkeys(("samples", "last_time"), np.empty(0))
    logged = np.empty(0, np.int64)
    for (data,) in db.execute("SELECT data FROM checkpoint").fetchall():
        old = decompress(data)
        admission = _columns(old["gates"])
        logged = _columns(old["scorer"]["progress"])["position"]
        db.execute("UPDATE checkpoint SET data = ?", (compress(_checkpoint(old, admission)),))
    repair.survey_files(db, shelf, logged)
    _upgrade_definitions(db, admission)
    db.execute(clock.SCHEMA)
    db.execute(  # it goes on from the wall clock's last stamp
        """INSERT INTO clock SELECT stamp, stamp
        FROM (SELECT newest AS stamp FROM files UNION ALL SELECT written FROM alerts)
        ORDER BY 1 DESC LIMIT 1"""
    )
