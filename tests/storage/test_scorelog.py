import errno
import time

import numpy as np
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from monitor.engine.rows import LATE, Rows
from monitor.storage import compaction, directory, recent, scorelog, segments
from monitor.storage.compaction import FAN_IN
from monitor.storage.extents import Ranges, Times, in_order
from tests.storage.logs import late, samples

ALL = [0, 1, 2]


@pytest.fixture
def small_groups(monkeypatch):
    monkeypatch.setattr(segments, "GROUP_VALUES", 1024)
    monkeypatch.setattr(recent, "BLOCK", 64)
    monkeypatch.setattr(directory, "BLOCK", 2)
    monkeypatch.setattr(compaction, "PART", 1500)


def fill(logged, files, length=10):
    for file in range(files):
        logged.checkpoint(samples(ALL, length * file, length * (file + 1)))


@pytest.mark.usefixtures("small_groups")
def test_any_selection_is_that_of_a_plain_filter(logged):
    random, written = np.random.default_rng(0), []
    for file in range(FAN_IN + 4):
        rows = samples(ALL, 150 * file, 150 * (file + 1))
        rows.times[random.integers(rows.size)] = random.integers(-(10**6), 10**6)
        extra = late(*((random.integers(3), random.integers(30_000), random.random()) for _ in range(9)))
        written += rows, extra
        logged.time += 1
        (logged.checkpoint if file < FAN_IN + 2 else logged.commit)(rows, extra)
    assert logged.store.merge(np.inf)
    every = in_order(Rows.join(written))
    for _ in range(60):
        streams = np.flatnonzero(random.integers(2, size=3)).astype(np.int32)
        starts, stops = np.sort(random.integers(-1500, 3300, (2, 3)).clip(LATE), axis=0)
        stops = stops.clip(0)
        ends = np.sort(random.choice(31_000, 2 * random.integers(1, 4), replace=False))
        times = Times(ends[::2], ends[1::2]) if random.integers(2) else None
        wanted = np.isin(every.streams, streams)
        wanted &= (starts[every.streams] <= every.indices) & (every.indices < stops[every.streams])
        if times:
            wanted &= ((times.since <= every.times[:, None]) & (every.times[:, None] <= times.until)).any(1)
        found = logged.log.read(1, Ranges(streams, starts[streams], stops[streams]), times)
        for ours, theirs in zip(found[:6], every.pick(wanted), strict=False):
            assert_array_equal(ours, theirs)


def test_steps_of_the_wall_clock_change_nothing(logged, monkeypatch):
    for file, step in enumerate(np.random.default_rng(0).normal(size=FAN_IN) * 1e8):
        monkeypatch.setattr(time, "time", lambda step=step: 1.8e9 + step)
        logged.checkpoint(samples(ALL, 10 * file, 10 * file + 10))
        logged.restart()
        logged.store.apply_retention(60, np.full(3, 10**9))
    assert logged.indices(1) == list(range(10 * FAN_IN))
    assert logged.store.merge(np.inf)
    assert logged.indices(1) == list(range(10 * FAN_IN))


@pytest.mark.parametrize(("stopped", "kept"), [(30, 10), (100, 0), (-100, 10), (1e9, 10)])
def test_the_time_between_two_runs_counts_unless_the_clock_is_plainly_wrong(
    logged, monkeypatch, stopped, kept
):
    fill(logged, 1)
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + stopped)
    logged.restart()
    logged.store.apply_retention(60, np.full(3, 10**9))
    assert len(logged.indices(0)) == kept


@pytest.mark.parametrize(("length", "codec"), [(100, "ZSTD"), (1000, "LZ4")])
def test_files_are_packed_hard_unless_under_load_and_values_stay_exact(logged, monkeypatch, length, codec):
    monkeypatch.setattr(scorelog, "BUSY", 1000)
    rows = samples(ALL, 0, length).by_stream()
    rows.values[:] = np.random.default_rng(0).integers(-(2**63), 2**63 - 1, (rows.size, 1)).view(float)
    logged.checkpoint(rows)
    assert pq.read_metadata(logged.files()[0]).row_group(0).column(5).compression == codec
    assert logged.log.read(1, Ranges.of(ALL)).values.tobytes() == rows.values.tobytes()


def test_a_stream_that_needs_its_old_rows_keeps_only_its_own(logged):
    logged.checkpoint(samples([0], 0, 90), samples([1], 0, 1), late((0, 5, 1.0)))
    logged.checkpoint(samples([0], 90, 100), samples([1], 1, 100))
    logged.time = 50
    logged.checkpoint(samples([0, 1], 100, 110))
    logged.time = 70
    assert logged.store.apply_retention(60, np.array([0, 200, 0])).tolist() == [0]
    assert (logged.indices(0), logged.indices(1)) == (list(range(110)), list(range(100, 110)))
    logged.restart()
    logged.time = 111
    assert logged.store.apply_retention(60, np.array([105, 200, 0])).tolist() == [0]
    assert (logged.indices(0), logged.indices(1)) == (list(range(105, 110)), [])
    assert [*logged.path.rglob("*.parquet")] == logged.files()


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(("level", "scale"), [(0, 1), (1e9, 1), (0, 1e-9), (-1e200, 1e195), (7.1, 0)])
def test_a_band_is_kept_to_a_small_share_of_its_width_and_all_else_exactly(logged, channels, level, scale):
    logged.define([3], channels)
    noise = np.random.default_rng(0).normal(size=(500, channels))
    bands = level + scale * (noise[:, :, None] + [0, -3, 4])
    bands[:9], bands[9, :, 1] = np.nan, -np.inf
    readings = noise[:, 0].copy() if channels == 1 else np.empty(0)
    rows = samples([3], 0, 500, channels)._replace(
        values=level + scale * noise, bands=bands, readings=readings
    )
    logged.commit(rows)
    before = logged.log.read(channels, Ranges.of([3]))
    logged.checkpoint()
    after = logged.log.read(channels, Ranges.of([3]))
    np.testing.assert_allclose(after.bands, bands, rtol=0, atol=7 * scale / 4096)
    assert_array_equal(before.bands, after.bands)
    assert_array_equal(after.values, rows.values)
    assert_array_equal(after.readings, readings)
    assert_array_equal(
        np.ravel(pq.read_table(logged.files()[0])["upper"].to_pylist()), after.bands[..., 2].flat
    )


@pytest.mark.parametrize("fault", ["missing", "cut short", "empty"])
def test_a_damaged_file_is_reported_once_and_costs_only_its_rows(logged, caplog, fault):
    fill(logged, FAN_IN + 1)
    data = (file := logged.files()[2]).read_bytes()
    file.unlink() if fault == "missing" else file.write_bytes(data[: 700 * (fault == "cut short")])
    logged.restart()
    assert logged.folder.rows("s1", 22, 2)["index"].to_pylist() == [30, 31]
    assert [logged.store.merge(np.inf) for _ in range(3)] == [True, False, False]
    assert logged.indices(1) == [*range(20), *range(30, 10 * FAN_IN + 10)]
    (report,) = caplog.messages
    assert file.name in report
    assert "30 samples of 's0', 's1', 's2'" in report
    assert len(logged.log.damaged) == 1
    file.write_bytes(data)
    assert logged.indices(1) == list(range(10 * FAN_IN + 10))
    logged.time = 100
    logged.store.merge(np.inf)
    assert not logged.log.damaged
    logged.store.apply_retention(60, np.full(3, 10**9))
    assert (logged.files(), logged.log.damaged) == ([], {})


@pytest.mark.usefixtures("small_groups")
def test_a_damaged_page_costs_only_its_row_group_and_is_not_merged_away(logged):
    fill(logged, FAN_IN, 1024)
    file = logged.files()[0]
    column = pq.read_metadata(file).row_group(1).column(5)
    with file.open("r+b") as sink:
        sink.seek(column.data_page_offset + column.total_compressed_size - 20)
        sink.write(b"junk")
    logged.store.merge(np.inf)
    assert len(logged.files()) == len([*logged.path.glob("scores/*/*")]) == FAN_IN
    assert logged.log.read(1, Ranges.of(ALL)).size == 3 * 1024 * FAN_IN - 1024
    assert len(logged.log.damaged) == 1


def test_an_error_that_may_pass_is_raised_to_a_strict_reader_and_then_forgotten(logged, monkeypatch):
    fill(logged, 1)

    def fail(*_):
        raise OSError(errno.EIO, "Input/output error")

    with monkeypatch.context() as patch:
        patch.setattr(logged.log.shelf, "_read_groups", fail)
        with pytest.raises(OSError, match="Input/output"):
            logged.log.read(1, Ranges.of([0]), strict=True)
        assert (logged.indices(0), len(logged.log.damaged)) == ([], 1)
    logged.store.merge(np.inf)
    assert (logged.indices(0), logged.log.damaged) == (list(range(10)), {})


def test_a_file_that_is_merged_during_a_read_is_no_damage(logged, monkeypatch):
    fill(logged, FAN_IN)

    def overtaken(*arguments):
        monkeypatch.undo()
        logged.store.merge(np.inf)
        return logged.log.shelf.read(*arguments)

    monkeypatch.setattr(logged.log.shelf, "read", overtaken)
    assert (logged.indices(0), logged.log.damaged) == (list(range(10 * FAN_IN)), {})
