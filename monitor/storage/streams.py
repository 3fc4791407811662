"""Streams' definitions. Each version is kept with its step, until a checkpoint covers a newer one."""

import json
import sqlite3
from collections.abc import Sequence

from monitor.engine.definition import Definition
from monitor.incidents.changes import Source
from monitor.storage.codec import decode, encode
from monitor.storage.database import Database, replace_rows

SCHEMA = """
CREATE TABLE definitions (
    number INTEGER, step INTEGER, name TEXT, data BLOB, archived INTEGER, deleted INTEGER,
    PRIMARY KEY (number, step)
);
CREATE INDEX definitions_by_step ON definitions (step);
CREATE INDEX definitions_by_name ON definitions (name)
"""
_NEWEST = "step = (SELECT max(step) FROM definitions other WHERE other.number = definitions.number)"
_ARCHIVED = "archived AND NOT deleted"
_AMONG = "IN (SELECT value FROM json_each(?))"


def changed(db: sqlite3.Connection, after: int, anew: bool) -> dict[int, Source | None]:
    """The streams changed since a step. Those that no longer count are None, or absent if `anew`."""
    counts = "NOT deleted AND (NOT archived OR EXISTS (SELECT 1 FROM alerts WHERE stream = number))"
    query = f"SELECT number, iif({counts}, data, NULL) FROM definitions WHERE step > ? AND {_NEWEST}"
    found = db.execute(query, (after,))
    return {
        number: data and Source.of(decode(data, Definition)) for number, data in found if data or not anew
    }


def matching(words: Sequence[str]) -> tuple[str, list[str]]:
    """The condition that a `name` holds every word in any letter case, and its arguments."""
    return " AND ".join(["1"] + ["instr(casefold(name), ?)"] * len(words)), [w.casefold() for w in words]


class Streams:
    """Answers are as of the latest commit. An archived stream has left the engine, and is only here."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._names: dict[int, str] = {}  # of the streams that are not archived, which every checkpoint needs

    def recover(self, step: int) -> list[Definition]:
        """Drop the versions past `step`, and return the streams that are not archived, by number."""
        with self._database.write() as db:
            db.execute("DELETE FROM definitions WHERE step > ?", (step,))
        streams = self._newest("NOT archived")
        self._names = {stream.number: stream.name for stream in streams}
        return streams

    def write(self, db: sqlite3.Connection, step: int, streams: list[Definition]) -> None:
        versions = [(s.number, step, s.name, encode(s), bool(s.archived), s.deleted) for s in streams]
        replace_rows(db, "definitions", versions)
        for stream in streams:
            self._names[stream.number] = stream.name
            if stream.archived:
                del self._names[stream.number]

    def prune(self, db: sqlite3.Connection, after: int, step: int) -> None:
        """Drop the versions that were replaced between two checkpoints."""
        db.execute(
            """DELETE FROM definitions WHERE rowid IN (
                SELECT old.rowid FROM definitions new CROSS JOIN definitions old
                ON old.number = new.number AND old.step < new.step WHERE new.step > ? AND new.step <= ?)""",
            (after, step),
        )

    def _newest(self, condition: str, *arguments: object, order: str = "number") -> list[Definition]:
        query = f"SELECT data FROM definitions WHERE {condition} AND {_NEWEST} ORDER BY {order}"
        with self._database.read() as db:
            return [decode(data, Definition) for (data,) in db.execute(query, arguments).fetchall()]

    def next_number(self) -> int:
        """The lowest number above those of all streams there ever were."""
        with self._database.read() as db:
            return db.execute("SELECT coalesce(max(number) + 1, 0) FROM definitions").fetchone()[0]

    def by_number(self, numbers: Sequence[int]) -> list[Definition]:
        """Those streams, archived and deleted ones too, in order of number."""
        return self._newest(f"number {_AMONG}", json.dumps(numbers))

    def by_name(self, names: Sequence[str]) -> list[Definition]:
        """Those of the streams that exist, archived or not, in order of number."""
        return self._newest(f"name {_AMONG} AND NOT deleted", json.dumps(names))

    def archived_by_name(self, names: Sequence[str]) -> list[Definition]:
        return self._newest(f"name {_AMONG} AND {_ARCHIVED}", json.dumps(names))

    def archived(self, words: Sequence[str] = (), start: int = 0, limit: int = -1) -> list[Definition]:
        """A page, by name, of the archived streams whose names hold all `words`."""
        condition, arguments = matching(words)
        order = "name LIMIT ? OFFSET ?"
        return self._newest(f"{_ARCHIVED} AND {condition}", *arguments, limit, start, order=order)

    def count_archived(self, words: Sequence[str] = ()) -> int:
        condition, arguments = matching(words)
        query = f"SELECT count(*) FROM definitions WHERE {_ARCHIVED} AND {condition} AND {_NEWEST}"
        with self._database.read() as db:
            return db.execute(query, arguments).fetchone()[0]

    def all_names(self) -> list[str]:
        """Of the streams that exist, in order."""
        query = f"SELECT name FROM definitions WHERE NOT deleted AND {_NEWEST} ORDER BY name"
        with self._database.read() as db:
            return [name for (name,) in db.execute(query).fetchall()]

    def names(self, numbers: list[int]) -> list[str]:
        names = list(map(self._names.get, numbers))
        if None not in names:
            return names  # type: ignore[return-value]
        query = f"SELECT number, name FROM definitions WHERE number {_AMONG}"
        with self._database.read() as db:
            stored = dict(db.execute(query, (json.dumps(numbers),)).fetchall())
        return [stored[number] for number in numbers]
