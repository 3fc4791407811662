import csv
import io
import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import monitor
from monitor.cli import main
from monitor.reporting import export
from monitor.storage import scan
from offline_eval.readers import read
from tests.serving import Served
from tests.storage.logs import Logged, late, samples

ROWS = np.random.default_rng(0).normal(size=(1500, 3))
STREAMS = {"=1+1": ROWS[:, :1], "b": ROWS[:1200, 1:2], "pump": ROWS}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("service"), "--detector", "spc") as served:
        for name, rows in STREAMS.items():
            channels = {"channels": ["flow", "heat", "rpm"]} if name == "pump" else {}
            assert served.post(name, rows, **channels).ok
            served.settled(name)
        assert served.put("empty", train=500).ok
        yield served


def exported(*arguments):
    result = CliRunner().invoke(main, ["export", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("source", ["url", "data_dir"])
def test_all_streams_read_back_exactly(service, tmp_path, suffix, source):
    exported(f"--{source.replace('_', '-')}", getattr(service, source), "--out", tmp_path / f"all.{suffix}")
    back = {series.name: series for series in read(tmp_path / f"all.{suffix}")}
    assert back.keys() == STREAMS.keys()
    for name, rows in STREAMS.items():
        np.testing.assert_array_equal(back[name].values, rows)
        np.testing.assert_array_equal(back[name].scores, monitor.score(rows, detector="spc").score)


def test_channels_become_named_columns(service, tmp_path):
    exported("--url", service.url, "--stream", "pump", "--out", tmp_path / "pump.parquet")
    table, result = pq.read_table(tmp_path / "pump.parquet"), monitor.score(ROWS, detector="spc")
    assert table.column_names[4:9] == ["value[flow]", "value[heat]", "value[rpm]", "score", "expected[flow]"]
    np.testing.assert_allclose(table["upper[heat]"], result.upper[:, 1], atol=0.01)


def test_a_name_is_no_formula_in_a_spreadsheet(service):
    rows = list(csv.DictReader(io.StringIO(exported("--url", service.url, "--stream", "=1+1"))))
    assert (len(rows), rows[0]["stream"], float(rows[0]["value"])) == (1500, "'=1+1", ROWS[0, 0])


@pytest.fixture
def logged(tmp_path):
    made = Logged(tmp_path)
    yield made
    made.store.close()


@pytest.mark.parametrize("portion", [7, 50, 10_000])
def test_late_samples_take_their_place_in_time_however_the_log_is_divided(logged, monkeypatch, portion):
    monkeypatch.setattr(scan, "PORTION", portion)
    monkeypatch.setattr(export, "PART", 9)
    logged.define([0, 2], timed=True)
    logged.define([1])
    for start in range(0, 40, 5):
        rows = samples([0, 1, 2], start, start + 5)
        rows.times[rows.indices == 3] = (
            10**6
        )  # a wrong timestamp; for stream 1, a step of the service's clock
        (logged.checkpoint if start < 30 else logged.commit)(rows, late((0, 355 - 10 * start, -1.0)))
    parts = list(export.exported(logged.folder, ["s2", "s1", "s0"], pytest.fail))
    assert max(map(len, parts)) <= 9
    found = pa.concat_tables(parts).to_pandas().groupby("stream")
    in_time = [*range(3), *range(4, 40), 3]
    assert found.get_group("s1")["index"].tolist() == list(range(40))
    assert found.get_group("s2")["index"].tolist() == in_time
    first = found.get_group("s0")
    assert first["timestamp"].is_monotonic_increasing
    assert first["index"].dropna().tolist() == in_time
    assert first[first["index"].isna()]["value"].tolist() == [-1.0] * 8


def test_many_streams_share_each_read_of_a_file(logged, monkeypatch):
    logged.define(range(500))
    logged.checkpoint(samples(range(500), 0, 4))
    reads, read = [], logged.log.shelf.read
    monkeypatch.setattr(logged.log.shelf, "read", lambda *wanted: reads.append(wanted) or read(*wanted))
    (table,) = export.exported(logged.folder, names := logged.folder.streams(), pytest.fail)
    assert (table["stream"].to_pylist()[::4], len(reads)) == (names, 1)


def test_a_damaged_file_is_named_and_the_rest_is_written(logged):
    logged.define([0])
    for start in (0, 5, 10):
        logged.checkpoint(samples([0], start, start + 5))
    (file := logged.files()[1]).write_bytes(b"junk")
    result = CliRunner().invoke(main, ["export", "--data-dir", str(logged.path)], catch_exceptions=False)
    assert [int(row["index"]) for row in csv.DictReader(io.StringIO(result.stdout))] == [
        *range(5),
        *range(10, 15),
    ]
    assert re.search(f"lost.*{file.name}.*5 samples of 's0'", result.stderr)
