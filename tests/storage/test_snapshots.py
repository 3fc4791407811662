from contextlib import closing

import numpy as np

from monitor.engine.definition import Definition
from monitor.engine.settings import Settings
from monitor.storage.snapshots import Snapshot, Snapshots


def test_a_table_with_spoilt_pages_is_reported_and_replaced(tmp_path):
    with closing(Snapshots(path := tmp_path / "snapshots.db")) as snapshots:
        snapshots.save([Snapshot(0, 0, 50, np.ones(9))])
    path.write_bytes(path.read_bytes()[:8192] + b"junk" * 2048)
    with closing(Snapshots(path)) as snapshots:
        assert (snapshots.positions(), snapshots.positions(), snapshots.damaged) == ([], [], 1)
        snapshots.save([Snapshot(0, 0, 60, np.ones(9))])
        assert snapshots.positions() == [(0, 0, 60)]


def test_the_named_arrays_of_a_users_detector_come_back_as_they_were(tmp_path):
    arrays = {
        "seen": np.array(7),
        "trees": np.arange(6, dtype="f4").reshape(2, 3).T,
        "none": np.empty((0, 2), bool),
    }
    with closing(Snapshots(tmp_path / "snapshots.db")) as snapshots:
        snapshots.save([Snapshot(4, 0, 50, arrays)])
        stream = Definition(4, "pump", Settings())
        assert snapshots.restore(stream, 49) is None
        back = snapshots.restore(stream, 50).state
    assert back.keys() == arrays.keys()
    for name, array in arrays.items():
        np.testing.assert_array_equal(back[name], array, strict=True)
