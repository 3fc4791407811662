import numpy as np
import pytest

from monitor.engine.rows import LATE
from monitor.storage import recent
from tests.storage.logs import late, samples


@pytest.mark.parametrize("place", ["file", "recent", "unlogged"])
def test_only_the_same_stream_time_and_raw_value_is_a_repeat(logged, place):
    known = samples([0, 1], 0, 4)
    known.values[2], known.values[4] = np.nan, 0.0
    known = known._replace(readings=np.where(known.streams == 1, 500.0, np.nan))
    known = [known, late((0, 15, 7.0))]
    {"file": logged.checkpoint, "recent": logged.commit, "unlogged": print}[place](*known)
    cases = {
        (0, 30, 3.0): False,
        (0, 30, 3.5): True,
        (0, 31, 3.0): True,
        (2, 30, 3.0): True,
        (0, 10, -np.nan): False,
        (0, 20, -0.0): False,
        (0, 15, 7.0): False,
        (1, 30, 500.0): False,
        (1, 30, 1e6 + 3): True,  # its rate
    }
    new = logged.store.new_among(late(*cases, (0, 31, 3.0)), known * (place == "unlogged"))
    assert new.tolist() == [*cases.values(), False]


def test_rows_of_many_channels_differ_if_one_channel_does(logged):
    logged.define([3], channels=2)
    logged.checkpoint(late((3, 5, 1.0, np.nan)))
    new = logged.store.new_among(late((3, 5, 1.0, np.nan), (3, 5, 1.0, 2.0)), [samples([0], 0, 9)])
    assert new.tolist() == [False, True]


def test_late_rows_go_back_to_the_checkpoint_with_the_others(logged):
    logged.checkpoint(samples([0], 0, 3), late((0, 15, 7.0)))
    logged.commit(late((0, 5, 8.0)))
    assert logged.folder.between("s0", 5, 15)["value"].to_pylist() == [[8.0], [1.0], [7.0]]
    logged.restart()
    assert logged.indices(0) == [LATE, 0, 1, 2]
    assert logged.folder.between("s0", late_only=True)["value"].to_pylist() == [[7.0]]
    assert logged.folder.rows("s0")["index"].to_pylist() == [0, 1, 2]


def test_a_backlog_beside_live_samples_is_checked_without_reading_what_came_before(logged, monkeypatch):
    monkeypatch.setattr(recent, "BLOCK", 8)
    for file in range(5):
        live, backlog = (
            samples([0], 1000 + 4 * file, 1004 + 4 * file),
            late(*[(0, file, v) for v in range(4)]),
        )
        (logged.checkpoint if file < 3 else logged.commit)(live, backlog)
    monkeypatch.setattr(logged.log.shelf, "read", None)
    assert logged.store.new_among(late((0, 5, 0.0), (0, 4, 0.0)), []).tolist() == [True, False]
