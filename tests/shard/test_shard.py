"""Engine, journal and log together, without HTTP."""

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
from monitor.detectors.times import SECOND
from monitor.engine import commands
from monitor.engine.admission_state import TIMED
from monitor.engine.batch import Batch, Run
from monitor.engine.records import Adjust, Delete, End, Relearn
from monitor.shard.compactor import PINNED
from monitor.shard.errors import UnavailableError, UnconfirmedError
from monitor.storage import compaction
from monitor.storage.alerts import EVERY
from monitor.storage.folder import open_folder
from tests.serving import wait_until
from tests.shard.bench import TRAIN, expected, noise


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
                dispatch, "judge", lambda *a, k=dispatch.judge: calls.append(len(a[4])) or k(*a)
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
    assert bench.view.alerts(None, EVERY, 0, 10) == ([], 0)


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
    assert len(bench.scores("pump")) == 0
    assert bench.view.totals().files_damaged == 1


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
    assert "recent" in wait_until(lambda: bench.shard._checkpointer.trouble)
    bench.restart()
    assert_array_equal(bench.scores("pump"), expected(noise(500)))


@pytest.mark.parametrize("crash", [False, True])
def test_an_expired_stream_leaves_memory_and_resumes_from_a_snapshot_though_its_rows_are_gone(bench, crash):
    values = noise(600)
    bench.send("pump", values[:300])
    bench.checkpoint()
    bench.restart(crash)
    bench.shard.retention = 3600
    bench.submit(End("pump", bench.clock.now()))
    bench.pass_time(until=lambda: not bench.view.names() and len(bench.scores("pump")) == 0)
    assert bench.describe("pump")["state"] == "expired"
    assert (bench.view.totals().memory, bench.shard._scorer._states) == (0, {})
    bench.restart(crash=True)
    bench.send("pump", values[300:])
    assert_array_equal(bench.scores("pump"), expected(values)[300:])
    assert (bench.view.active, bench.describe("pump")["generation"]) == (1, 0)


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
    bench.shard.retention = 3600
    bench.pass_time(until=lambda: len(bench.scores("scoring")) == 0, ticks=False)
    bench.restart(crash=True)
    bench.send("scoring", values[600:])
    bench.send("warming", values[50:])
    assert_array_equal(bench.scores("scoring"), expected(values)[600:])
    assert_array_equal(bench.scores("warming"), expected(values))
    assert bench.view.folder.rows("scoring", 0, 5)["index"].to_pylist() == [600, 601, 602, 603, 604]


def test_a_warm_up_keeps_its_rows_for_a_bounded_time_and_then_does_with_the_rest(bench):
    values = noise(300)
    bench.send("pump", values[:30])
    bench.checkpoint()
    bench.shard.retention = 3600
    bench.ahead += PINNED
    bench.pass_time(until=lambda: len(bench.scores("pump")) == 0, ticks=False)
    bench.send("pump", values[30:])
    assert_array_equal(bench.scores("pump"), expected(values[30:], TRAIN - 30))


def test_a_snapshot_that_could_not_be_saved_is_saved_by_the_next_checkpoint(bench, monkeypatch):
    snapshots = bench.shard._snapshotter._snapshots
    bench.send("pump", noise(3000))
    bench.shard.drain(60)
    with monkeypatch.context() as patch:
        patch.setattr(snapshots, "save", lambda *_: 1 / 0)
        bench.checkpoint()
    assert snapshots.positions() == []
    bench.checkpoint()
    assert snapshots.positions() == [(0, 0, 3000)]


def test_snapshots_that_are_newer_than_a_copied_folder_go_to_no_other_stream(bench, tmp_path_factory):
    bench.shard.close()
    copy = shutil.copytree(bench.folder, tmp_path_factory.mktemp("copy") / "data")
    bench.start()
    bench.send("first", 100 * noise(200))
    bench.shard.close(60)
    shutil.copy(bench.folder / "snapshots.db", copy)
    bench.folder = copy
    bench.start()
    bench.send("second", noise(300))
    bench.checkpoint()
    bench.restart(crash=True)
    bench.send("second", noise(400)[300:])
    assert_array_equal(bench.scores("second"), expected(noise(400)))


def test_a_request_that_cannot_be_journalled_fails_no_other_in_its_commit(bench):
    good, bad, command = bench.submit_together(
        Run("good", np.ones((1, 1))), Run("\ud800", np.ones((1, 1))), Adjust("other", {"train": 1 << 70})
    )
    assert good[0].accepted == bench.describe("good")["samples"] == 1
    assert isinstance(bad, ValueError) and isinstance(command, Exception)


def test_a_fault_in_applying_a_batch_is_blamed_on_no_request_and_stops_no_other_record(bench, monkeypatch):
    monkeypatch.setattr(commands, "admit", lambda *_: int("a fault of ours"))
    run, command = bench.submit_together(Run("pump", np.ones((1, 1))), Adjust("other", {}))
    assert (type(run), command) == (UnconfirmedError, None)
    assert bench.view.names() == ["other"]


def test_a_warming_stream_tells_how_far_it_has_come(bench):
    bench.send("pump", noise(TRAIN // 2))
    bench.send("quantile", np.full(2 * TRAIN, np.nan))
    bench.shard.drain(60)
    assert bench.describe("pump")["warmup"] == {"samples": TRAIN // 2, "seconds": None, "progress": 0.5}
    assert bench.describe("quantile")["warmup"]["progress"] == 0
