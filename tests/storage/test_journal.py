import sqlite3
from contextlib import closing

import pytest

from monitor.engine.records import Relearn
from monitor.storage import journal
from monitor.storage.journal import SqliteJournal


def opened(path, after=0):
    """A journal, and the positions that it has applied."""
    made, applied = SqliteJournal(path), []
    made.follow(after, lambda position, _: applied.append(position))
    return made, applied


def kept(path):
    with closing(sqlite3.connect(path)) as db:
        return [position for (position,) in db.execute("SELECT position FROM records WHERE data NOT NULL")]


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "SLICE", 1000)
    return tmp_path / "journal.db"


def test_covered_records_go_a_slice_at_a_time_and_no_others(path):
    writer, _ = opened(path)
    for _ in range(10):
        writer.append([Relearn("x" * 500)])
    writer.trim(7)
    oldest = []
    for _ in range(5):
        writer.append([Relearn("x")])
        oldest.append(kept(path)[0])
    assert oldest == [3, 5, 7, 8, 8]
    writer.trim(12)
    writer.close()
    assert kept(path) == [13, 14, 15]
    reader, applied = opened(path, 12)
    reader.close()
    assert applied == [13, 14, 15]


@pytest.mark.parametrize("size", [10, 900, 5000])
def test_deletion_keeps_up_with_appends_of_any_size(path, size):
    writer, applied = opened(path)
    for _ in range(100):
        writer.append([Relearn("x" * size)] * 2)
        if applied[-1] % 20 == 0:
            writer.trim(applied[-1])
        assert len(kept(path)) <= 20
    writer.close()
