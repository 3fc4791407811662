from contextlib import closing

import numpy as np

from monitor.engine.definition import Definition
from monitor.engine.settings import Settings
from monitor.storage.snapshots import Snapshot, Snapshots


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
