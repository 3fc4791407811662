"""Engine, journal and log together, without HTTP."""

import asyncio
import shutil
import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import monitor
from monitor.detectors import DETECTORS
from monitor.engine.admission_state import SECOND, TIMED
from monitor.engine.batch import Batch, Run
from monitor.engine.records import Adjust, Delete, End, Relearn, Tick
from monitor.engine.settings import Overrides, Rules
from monitor.shard.clock import Clock
from monitor.shard.errors import UnavailableError
from monitor.shard.shard import open_shard
from monitor.storage import compaction
from monitor.storage.folder import open_folder
from tests.serving import wait_until

TRAIN = 100
RULES = Rules(Overrides(detector="spc", train=TRAIN))


class Bench:
    """A shard that can be stopped at a checkpoint, or without one as in a crash."""

    def __init__(self, folder, runner):
        self.folder, self.run, self.loop = folder, runner.run, runner.get_loop()
        self.start()
        self.submit(RULES)

    def start(self):
        self.shard = open_shard(self.folder, self.loop, Clock())
        self.view = self.shard.view

    def restart(self, crash=False):
        self.shard.close(patience=0 if crash else 60, save=not crash)
        self.start()

    def submit(self, item):
        async def submit():
            return await self.shard.submit(item)

        return self.run(submit())

    def send(self, name, values):
        return self.submit(Run(name, np.array(values, float).reshape(len(values), -1)))

    def checkpoint(self):
        self.shard.drain(60)
        wait_until(lambda: self.shard.checkpoint() or self.shard._checkpointer.unfiled == 0)
        wait_until(lambda: not self.shard._checkpointer.busy)

    def maintain(self):
        self.run(self.shard.maintain(Tick(time.time_ns(), 0)))

    def describe(self, name):
        return self.view.describe(name)

    def scores(self, name):
        self.shard.drain(60)
        return self.view.folder.rows(name)["score"].to_numpy()


@pytest.fixture
def bench(tmp_path):
    with asyncio.Runner() as runner:
        running = Bench(tmp_path, runner)
        yield running
        running.shard.close()


def noise(*shape):
    return np.random.default_rng(1).normal(size=shape)


def expected(values, train=TRAIN, detector="spc"):
    return monitor.score(values, train=train, detector=detector).score


def test_two_thousand_one_row_streams_are_one_call_of_the_detector(bench, monkeypatch):
    from monitor.engine import dispatch

    values, names, calls = noise(130, 2000), [f"s{k}" for k in range(2000)], []
    ones, flags = np.ones(2000, np.int64), np.full(2000, TIMED, np.uint8)
    for step, row in enumerate(values):
        if step == 60:
            bench.checkpoint()
        if step == 110:
            bench.restart(crash=True)
        if step == 129:
            bench.shard.drain(60)
            monkeypatch.setattr(
                dispatch, "judge", lambda *a, k=dispatch.judge: calls.append(len(a[3])) or k(*a)
            )
        batch = Batch.named(time.time_ns(), names, ones, flags, ones * step * SECOND, row.reshape(-1, 1))
        assert bench.submit(batch).accepted == 2000
    for k in (0, 777, 1999):
        assert_array_equal(bench.scores(names[k]), expected(values[:, k]))
    assert calls == [2000]


@pytest.mark.parametrize("seed", range(4))
def test_restarts_and_checkpoints_anywhere_change_no_score_or_alert(bench, seed):
    rng, values = np.random.default_rng(seed), noise(9000, 3)
    bounds = np.sort([4000, *rng.integers(1, 9000, 12), 50, 4050])
    for start, chunk in zip([0, *bounds], np.split(values, bounds), strict=True):
        if start == 4000:
            bench.submit(Relearn("pump"))
        if len(chunk):
            bench.send("pump", chunk)
        [bench.checkpoint, bench.shard.checkpoint, bench.restart, lambda: bench.restart(crash=True)][
            rng.integers(4)
        ]()
    parts = [monitor.score(part, train=TRAIN, detector="spc") for part in np.split(values, [4000])]
    assert_array_equal(bench.scores("pump"), np.concatenate([part.score for part in parts]))
    fired = [
        start + alert.fired for start, part in zip((0, 4000), parts, strict=True) for alert in part.alerts
    ]
    assert [alert["fired"] for alert in bench.view.folder.alerts("pump")] == fired[::-1]
    assert bench.describe("pump")["alerts"] == len(fired)


def test_a_stream_waits_for_its_fit_in_order_while_others_go_on(bench, monkeypatch):
    fitter, learn = bench.shard._worker._fitter, DETECTORS["mlp"]._learn

    def learn_once_the_shard_stops(*arguments):
        wait_until(lambda: fitter._closed)
        return learn(*arguments)

    monkeypatch.setattr(DETECTORS["mlp"], "_learn", learn_once_the_shard_stops)
    values = noise(900)
    bench.submit(Adjust("slow", {"detector": "mlp", "train": 300}))
    bench.send("slow", values[:500])
    bench.submit(Adjust("slow", {"detector": "spc"}))
    bench.send("slow", values[500:])
    bench.send("quick", values)
    wait_until(lambda: bench.describe("quick")["scored"] == 900)
    assert bench.describe("slow")["scored"] == 300
    bench.shard.checkpoint()
    wait_until(lambda: not bench.shard._checkpointer.busy)
    bench.restart(crash=True)
    assert_array_equal(
        bench.scores("slow"), np.r_[expected(values[:500], 300, "mlp"), expected(values[500:], 300)]
    )


def test_a_stream_deleted_during_its_fit_leaves_no_alerts(bench, monkeypatch):
    release, learn = threading.Event(), DETECTORS["spc"]._learn
    monkeypatch.setattr(DETECTORS["spc"], "_learn", lambda *arguments: release.wait(60) and learn(*arguments))
    bench.send("pump", np.r_[noise(200), 50])
    bench.submit(Delete("pump"))
    wait_until(lambda: bench.view.folder.streams() == [] and bench.view.totals().scored == TRAIN)
    release.set()
    bench.shard.drain(60)
    assert bench.view.alerts(None, False, 0, 10) == ([], 0)


def test_another_process_sees_alerts_without_a_checkpoint(bench):
    with open_folder(bench.folder) as folder:
        for _ in range(2):
            bench.send("pump", np.r_[np.tile([-1, 1], 100), 500])
            bench.shard.drain(60)
        wait_until(lambda: [alert["fired"] for alert in folder.alerts("pump")] == [401, 200])


def test_a_failing_fit_harms_no_other_stream(bench, monkeypatch):
    monkeypatch.setattr(DETECTORS["mlp"], "_learn", lambda *_: 1 / 0)
    bench.submit(Adjust("broken", {"detector": "mlp", "train": 300}))
    for name in ("broken", "sound"):
        bench.send(name, noise(400))
    assert_array_equal(bench.scores("sound"), expected(noise(400)))
    assert np.isnan(bench.scores("broken")).sum() == 400
    assert (bench.describe("broken")["state"], bench.describe("broken")["error"]) == (
        "failed",
        "division by zero",
    )
    bench.submit(Adjust("broken", {"detector": "spc"}))
    bench.send("broken", noise(400))
    assert_array_equal(bench.scores("broken")[400:], expected(noise(400), 300))


def flip_a_bit(path):
    with closing(sqlite3.connect(path)) as db, db:
        (state,) = db.execute("SELECT state FROM snapshots").fetchone()
        db.execute("UPDATE snapshots SET state = ?", (bytes([state[0] ^ 1]) + state[1:],))


def spoil_pages(path):
    path.write_bytes(path.read_bytes()[:8192] + b"\xff" * 8192)


@pytest.mark.parametrize("damage", [flip_a_bit, spoil_pages, lambda path: path.write_bytes(b"junk" * 999)])
def test_a_damaged_snapshot_is_reported_and_rebuilt_from_the_log(bench, damage, caplog):
    values = noise(1000)
    bench.send("pump", values[:600])
    bench.shard.close(60)
    damage(bench.folder / "snapshots.db")
    bench.start()
    bench.send("pump", values[600:900])
    assert_array_equal(bench.scores("pump"), expected(values[:900]))
    assert bench.view.totals().snapshots_damaged == 1
    assert "damaged" in caplog.text
    bench.restart()
    bench.send("pump", values[900:])
    assert_array_equal(bench.scores("pump"), expected(values))


def test_a_damaged_file_of_the_log_is_reported_not_misread(bench):
    bench.send("pump", noise(5000))
    bench.restart()
    (path,) = bench.folder.glob("scores/*/*.parquet")
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    with pytest.raises(OSError, match=f"{path.name} is damaged"):
        bench.scores("pump")


def test_a_log_older_than_its_journal_is_refused(bench, tmp_path_factory):
    bench.shard.close()
    backup = shutil.copy(bench.folder / "log.db", tmp_path_factory.mktemp("backup"))
    bench.start()
    bench.send("pump", noise(10))
    bench.shard.close()
    shutil.copy(backup, bench.folder)
    with pytest.raises(ValueError, match="restore the data folder as a whole"):
        bench.start()
    assert list(bench.folder.glob("scores/*/*.parquet"))


def test_a_full_disk_refuses_samples_until_there_is_room(bench):
    journal = bench.shard._journal._database._writer
    journal.execute("PRAGMA max_page_count = 10")
    with pytest.raises(UnavailableError, match="full"):
        bench.send("pump", noise(50_000))
    journal.execute("PRAGMA max_page_count = 100000")
    bench.send("pump", noise(50_000))
    assert_array_equal(bench.scores("pump"), expected(noise(50_000)))


def test_a_failed_checkpoint_loses_no_row_or_alert(bench, monkeypatch):
    values = noise(6000)
    bench.send("pump", values[:3000])
    bench.shard.drain(60)
    with monkeypatch.context() as patch:
        patch.setattr(bench.view.folder.store.log, "swap", lambda *_: 1 / 0)
        bench.shard.checkpoint()
        wait_until(lambda: bench.shard._checkpointer.trouble and not bench.shard._checkpointer.busy)
    bench.send("pump", values[3000:])
    bench.checkpoint()
    bench.restart(crash=True)
    assert_array_equal(bench.scores("pump"), expected(values))
    assert len(bench.view.folder.alerts("pump")) == bench.describe("pump")["alerts"] > 0


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:999])])
def test_the_journal_keeps_rows_that_vanished_before_their_checkpoint(bench, damage):
    bench.send("pump", noise(500))
    bench.shard.drain(60)
    damage(*bench.folder.glob("recent/*"))
    bench.shard.checkpoint()
    assert ".rows" in wait_until(lambda: bench.shard._checkpointer.trouble)
    bench.restart()
    assert_array_equal(bench.scores("pump"), expected(noise(500)))


def test_an_expired_stream_keeps_its_log_and_goes_on_where_it_was(bench):
    values = noise(600)
    bench.send("pump", values[:300])
    bench.submit(End("pump", time.time_ns() - 7200 * SECOND))
    bench.maintain()
    bench.checkpoint()
    assert bench.describe("pump")["state"] == "expired"
    assert (bench.view.active, bench.shard._scorer._states) == (0, {})
    bench.send("pump", values[300:])
    assert_array_equal(bench.scores("pump"), expected(values))
    assert bench.view.active == 1


def test_small_files_are_merged_without_changing_a_row(bench, monkeypatch):
    monkeypatch.setattr(compaction, "PART", 333)
    values = noise(3, compaction.FAN_IN + 1, 200)
    for step in range(values.shape[1]):
        for k in range(3):
            bench.send(f"s{k}", values[k, step])
        bench.checkpoint()
    bench.maintain()
    wait_until(lambda: len(list(bench.folder.glob("scores/*/*"))) == 2)
    for k in range(3):
        assert_array_equal(bench.scores(f"s{k}"), expected(values[k].ravel()))


def test_retention_removes_old_rows_but_none_that_a_stream_needs(bench):
    values = noise(900)
    bench.send("scoring", values[:600])
    bench.send("warming", values[:50])
    bench.send("ended", values[:300])
    bench.submit(End("ended", 0))
    bench.checkpoint()
    bench.shard.retention = 0.01
    wait_until(lambda: bench.maintain() or len(bench.scores("scoring")) + len(bench.scores("ended")) == 0)
    bench.restart(crash=True)
    bench.send("scoring", values[600:])
    bench.send("warming", values[50:])
    assert_array_equal(bench.scores("scoring"), expected(values)[600:])
    assert_array_equal(bench.scores("warming"), expected(values))
    assert bench.view.folder.rows("scoring", 0, 5)["index"].to_pylist() == [600, 601, 602, 603, 604]
    bench.send("ended", [1])
    wait_until(lambda: bench.maintain() or bench.describe("ended")["generation"] == 1)
