import csv

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from offline_eval.readers import read, write_table

NAMES = ["=1+1", "'=1+1", "-5", "@x", "007", 'a"b\n', "a,b;c", "température/1", "<script>", "NaN"]


def logged(name, values, generation=0):
    values = np.array(values, float)
    return pa.table(
        {
            "stream": [name] * len(values),
            "index": np.arange(len(values)),
            "generation": [generation] * len(values),
            "timestamp": pa.array(10**18 + np.arange(len(values)), pa.timestamp("ns", "UTC")),
            "value": values.tolist(),
            "score": values[:, 0] / 3,
        }
    )


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet"])
def test_what_is_written_reads_back_exactly(tmp_path, suffix):
    values = {name: [[np.nan] * (1 + i % 3), [0.1 * (i + 1)] * (1 + i % 3)] for i, name in enumerate(NAMES)}
    write_table(tmp_path / f"t{suffix}", (logged(name, rows) for name, rows in values.items()))
    found = read(tmp_path / f"t{suffix}")
    assert [series.name for series in found] == NAMES
    for series in found:
        assert_array_equal(series.values, values[series.name], strict=True)
        assert_array_equal(series.scores, series.values[:, 0] / 3)
        assert series.timestamps.tolist() == [10**18, 10**18 + 1]


def test_generations_are_never_mixed(tmp_path):
    write_table(tmp_path / "t.csv", [logged("pump", [[1], [2]]), logged("pump", [[3]], generation=1)])
    found = {series.name: series.values.tolist() for series in read(tmp_path / "t.csv")}
    assert found == {"pump": [[3]], "pump (generation 0)": [[1], [2]]}


def test_no_text_becomes_a_formula_and_numbers_stay_numbers(tmp_path):
    write_table(tmp_path / "t.csv", {"+name": ["=1+1", "\tx", "plain"], "x": [-1.5, np.nan, 2]})
    rows = list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))
    assert rows == [["'+name", "x"], ["'=1+1", "-1.5"], ["'\tx", ""], ["plain", "2"]]


def test_a_failure_leaves_the_earlier_file_as_it_was(tmp_path):
    def parts():
        yield pa.table({"x": [1]})
        raise OSError("lost the service")

    (tmp_path / "t.csv").write_text("earlier")
    with pytest.raises(OSError, match="lost the service"):
        write_table(tmp_path / "t.csv", parts())
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("t.csv", "earlier")]


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"\.csv, \.tsv or \.parquet"):
        write_table(tmp_path / "t.xlsx", {"x": [1]})


def test_times_are_written_in_utc_to_the_nanosecond(tmp_path):
    write_table(
        tmp_path / "t.csv", {"t": pa.array([10**18 + 1, None], pa.timestamp("ns", "UTC")), "x": [1, 2]}
    )
    assert (tmp_path / "t.csv").read_text().splitlines()[1:] == ["2001-09-09 01:46:40.000000001Z,1", ",2"]
