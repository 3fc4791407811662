"""What a release stored opens in every later one.

Format 1's code made the archives in `released/` from simulated values, so never make them again.

- `folder-1`: a data folder as `kill -9` left it, and `answers.json`, what the API said just before. Its
  journal has records that no checkpoint covers. Retention has removed the rows of the streams `old-*`.
- `cluster-1`: the same of a cluster's store, with all the messages of its one partition.
- `disordered-1`: folders in which the clock stepped back ten minutes. Values are as in `logs.samples`.
"""

import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from monitor.cluster.reader import StoreReader
from monitor.storage import migration
from monitor.storage.database import FORMAT
from monitor.storage.folder import open_folder
from tests.clustering import Cluster
from tests.remote_writing import HEADERS, body
from tests.serving import Served, wait_until
from tests.storage.logs import Logged, samples

VALUES = np.round(np.sin(np.arange(1200.0) ** 2).reshape(-1, 3), 3)
TIMES = 1_700_000_000 + 60 * np.arange(400)
CHECKPOINTED = {"spc": 300, "requests_total": 150, "new": 0}  # samples; of the others, all
SETTINGS = "detector", "train", "threshold", "debounce", "counter", "channel_names", "marks", "samples"
ALERT = "id", "kind", "severity", "start_time", "fired_time", "end_time", "peak", "outcome"


def unpack(name, folder):
    """Returns the archive's answers, if it has any."""
    shutil.unpack_archive(Path(__file__).parent / "released" / f"{name}-1.zip", folder)
    return json.loads(path.read_text()) if (path := folder / "answers.json").exists() else None


def only(keys, described):
    return {key: described[key] for key in keys}


def assert_holds(log, answers, stops):
    for name, said in answers.items():
        for column in ("values", "scores"):
            logged = log.rows(name)[column.removesuffix("s")].to_pylist()
            assert_array_equal(
                np.ravel(logged), np.array(said["scores"][column][: stops.get(name)], float).ravel()
            )


def assert_goes_on(service, answers):
    assert {stream["id"] for stream in service.get("/v1/streams")["streams"]} == answers.keys()
    for name, said in answers.items():
        assert only(SETTINGS, service.settled(name)) == only(SETTINGS, said["stream"])
        page, stop = service.get(service.path(name, "/scores")), CHECKPOINTED.get(name)
        assert only(["values", "timestamps"], page) == only(["values", "timestamps"], said["scores"])
        assert page["scores"][:stop] == said["scores"]["scores"][:stop]
        assert [only(ALERT, a) for a in service.alerts(name)] == [only(ALERT, a) for a in said["alerts"]]

    def write(*pairs):
        sent = body([("requests_total", [(1000 * int(TIMES[i]), value) for i, value in pairs])])
        assert service.request("POST", "/api/v1/write", data=sent, headers=HEADERS).ok

    write((100, 60_000.0), (155, 93_000.0), (160, 96_000.0))
    assert service.logged("requests_total")[0][159:].tolist() == [10, 10]
    assert service.metric("monitor_samples_late_total") in (0, None)
    for name in answers.keys() - {"requests_total", "warming", "new"}:
        start, channels = answers[name]["stream"]["samples"], answers[name]["stream"]["channels"]
        times = {} if name == "mlp" else {"timestamps": TIMES[start : start + 10].tolist()}
        values = np.full(10, 40) if name == "tank" else VALUES[start : start + 10, :channels]
        assert service.post(name, values, **times).ok
        assert np.isfinite(service.logged(name)[1][-10:]).all(), name
        assert service.stream(name)["generation"] == 0
    assert [alert["fired"] for alert in service.alerts("tank")] == [150, 295]


def test_a_data_folder_opens_whole_and_goes_on(tmp_path):
    answers = unpack("folder", tmp_path)
    assert answers["tank"]["alerts"][-1]["end"] is None
    assert not answers["old-auto"]["scores"]["values"]
    with Served(tmp_path) as service:
        assert_goes_on(service, answers)
        assert "ERROR" not in service.log.read_text()


def test_a_cluster_opens_whole_and_goes_on(broker, tmp_path):
    from monitor.cluster.kafka import Kafka

    answers = unpack("cluster", tmp_path)
    with StoreReader(str(tmp_path / "store")) as reader:
        assert_holds(reader, only(answers.keys() - {"new"}, answers), CHECKPOINTED)
    with Cluster(tmp_path, broker.address, partitions=1) as cluster:
        topic = Kafka(broker.address, cluster.name, {}).prepare(1)
        messages = msgspec.msgpack.decode((tmp_path / "journal.msgpack").read_bytes())
        cluster.produce((each["key"], each["value"], {"headers": each["headers"]}) for each in messages)
        manifest = tmp_path / "store" / "cluster.json"
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"journal": topic[0]}))
        node = cluster.add()
        cluster.balanced()
        wait_until(lambda: node.stream("spc")["samples"] == 330)
        assert_goes_on(node, answers)
        assert json.loads(manifest.read_text())["format"] == FORMAT


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
@pytest.mark.parametrize("upgraded", [False, True])
def test_a_read_only_backup_is_read(upgraded):
    with tempfile.TemporaryDirectory() as name:
        answers = unpack("folder", backup := Path(name))
        with open_folder(backup / "data") as folder:
            assert_holds(folder, answers, {})
        if upgraded:
            Logged(backup / "data").store.close()
            del answers["new"]
        for path in [backup, *backup.rglob("*")]:
            path.chmod(0o555)
        user = os.geteuid()
        os.seteuid(user or 65534)  # root may write anywhere
        try:
            with open_folder(backup / "data") as folder:
                assert_holds(folder, answers, CHECKPOINTED if upgraded else {})
                assert folder.alerts("tank")[-1]["fired"] == 150
        finally:
            os.seteuid(user)


def test_an_upgrade_that_breaks_off_changes_nothing(tmp_path, monkeypatch):
    answers = unpack("folder", tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(migration, "_upgrade_definitions", None)
        with pytest.raises(TypeError):
            Logged(tmp_path / "data")
    with open_folder(tmp_path / "data") as folder:
        assert_holds(folder, answers, {})


@pytest.mark.parametrize(("name", "size"), [("unmerged", 18), ("merged-once", 60), ("merged-twice", 780)])
def test_a_folder_that_a_step_of_the_clock_disordered_is_repaired(tmp_path, name, size):
    unpack("disordered", tmp_path)
    logged = Logged(tmp_path / name)
    assert logged.indices(1) == list(range(size))
    stamps = [(logged.log.extents(file).firsts.max(), file.newest) for file in logged.log.segments()]
    assert [stamp for _, stamp in sorted(stamps)] == sorted(stamp for _, stamp in stamps)
    for index in range(size, size + 16):
        logged.checkpoint(samples([0, 1, 2], index, index + 1))
    assert logged.store.merge(np.inf)
    assert logged.indices(2) == list(range(size + 16))
    logged.store.close()


def test_a_file_that_is_missing_at_the_upgrade_is_read_once_it_is_back(tmp_path):
    answers = unpack("folder", tmp_path)
    (scores := tmp_path / "data" / "scores").rename(tmp_path / "away")
    Logged(tmp_path / "data").store.close()
    (tmp_path / "away").rename(scores)
    with open_folder(tmp_path / "data") as folder:
        assert_holds(folder, only(answers.keys() - {"new"}, answers), CHECKPOINTED)


def test_a_newer_format_is_refused(tmp_path):
    Logged(tmp_path).store.close()
    with closing(sqlite3.connect(tmp_path / "log.db")) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    with pytest.raises(ValueError, match=f"has format {FORMAT + 1}"):
        open_folder(tmp_path)
