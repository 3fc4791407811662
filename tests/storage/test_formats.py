"""What a release stored opens in every later one.

`format-1.zip` is a data folder as `kill -9` left it, after the requests in `fill`: a checkpoint, a Parquet
file, snapshots, and a tail in the journal. Never make it again. For a new format, add its own with
`python -m tests.storage.test_formats`.
"""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import monitor
from monitor.storage.database import FORMAT
from monitor.storage.folder import open_folder
from tests.serving import Served

HERE = Path(__file__).parent
VALUES = np.sin(np.arange(1200.0) ** 2).reshape(-1, 2)
VALUES[[200, 400], 1] = 20


def fill(service):
    service.put("pump", detector="spc", train=100, threshold=1.5)
    service.put("line", detector="auto", train=100, history=128)
    service.post("pump", VALUES[:300], timestamps=list(range(300)), channels=["flow", "heat"])
    service.post("line", VALUES[:300, 0])
    service.request("PUT", service.path("pump", "/marks"), json={"start": 200, "end": 200, "label": "real"})
    service.stop()
    service.start()
    service.post("pump", VALUES[300:500], timestamps=list(range(300, 500)))
    service.put("pump", debounce=2)


@pytest.mark.parametrize("version", [1])
def test_a_folder_of_each_format_opens_whole_and_goes_on(tmp_path, version):
    shutil.unpack_archive(HERE / f"format-{version}.zip", tmp_path / "data")
    with Served(tmp_path) as service:
        assert service.post("pump", VALUES[499:], timestamps=list(range(499, 600))).json()["skipped"] == 1
        pump = service.stream("pump")
        assert (pump["threshold"], pump["debounce"], pump["channel_names"]) == (1.5, 2, ["flow", "heat"])
        assert pump["marks"] == [{"start": 200, "end": 200, "label": "real"}]
        values, scores = service.logged("pump")
        assert_allclose(values, VALUES)
        assert_allclose(scores, monitor.score(VALUES, train=100, detector="spc").score)
        alerts = service.alerts("pump")
        assert [(a["fired_time"], a["blame"][0]["name"]) for a in alerts] == [(200, "heat"), (400, "heat")]
        service.post("line", [*VALUES[300:400, 0], 50])
        assert_array_equal(np.isnan(service.logged("line")[1]), np.arange(401) < 100)
        assert service.alerts("line")[-1]["fired"] == 400


def test_a_newer_format_is_refused(tmp_path):
    shutil.unpack_archive(HERE / "format-1.zip", tmp_path)
    with closing(sqlite3.connect(tmp_path / "log.db")) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    with pytest.raises(ValueError, match=f"has format {FORMAT + 1}"):
        open_folder(tmp_path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with Served(folder) as running:
            fill(running)
        shutil.make_archive(HERE / f"format-{FORMAT}", "zip", running.data_dir)
