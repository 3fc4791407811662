"""A file as people save it reads as the clean one does, or the error names the cause."""

import gzip
import io

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pyarrow import parquet

from offline_eval.readers import ReadOptions, read
from offline_eval.readers.numerals import number

HEADER = "time,flow,temp °C\n"
ROWS = "2024-01-31 10:00:00,1234.5,-2\n2024-01-31 10:01:00,,20.25\n2024-01-31 10:02:00,7,21\n"
CLEAN = HEADER + ROWS
SEMICOLONS = CLEAN.replace(",", ";")

SAVED = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "no last line end": CLEAN.strip(),
    "semicolons": SEMICOLONS,
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1234.5", '"1234,5"').replace("20.25", '"20,25"'),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "thousands spaces": SEMICOLONS.replace(".", ",").replace("1234", "1\N{NO-BREAK SPACE}234"),
    "minus sign": CLEAN.replace(",-2", ",\N{MINUS SIGN}2"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "separator line": "sep=;\n" + SEMICOLONS,
    "title": "Plant 7, boiler house\n\n" + CLEAN,
    "export details": "Exported,2024-02-01,\nInterval,60,\n,,\n" + CLEAN,
    "group names": ",Boiler,Boiler\n" + CLEAN,
    "units": HEADER + "-,m3/h,degC\n" + ROWS,
    "empty rows": CLEAN.replace("-2\n", "-2\n\n,,\n   \n") + ",,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": HEADER + ROWS.replace("\n", ",\n"),
    "upper case": "TIME ,flow , temp °C\n" + ROWS,
    "pandas index": "," + HEADER + "".join(f"{i},{row}\n" for i, row in enumerate(ROWS.splitlines())),
    "remarks": "".join(
        f"{row},{note}\n" for row, note in zip(CLEAN.splitlines(), ["who", "Al", "", "Bo"], strict=True)
    ),
    "newest first": HEADER + "".join(reversed(ROWS.splitlines(keepends=True))),
    "date apart from time": "Date," + CLEAN.replace("31 ", "31,"),
    "header as a comment": "# " + CLEAN,
    "error cell": CLEAN.replace(",,", ",#DIV/0!,"),
    "totals": CLEAN + "\nTotal:,1241.5,39\nAverage,620.75,13\n",
    "total in the second column": "Date," + CLEAN.replace("31 ", "31,") + ",Sum,1241.5,39\n",
    "one cell more": CLEAN.replace("20.25", "20.25,checked"),
    "one number more": CLEAN.replace("-2\n", "-2,9\n"),
    "historian state": CLEAN.replace(",,", ",I/O Timeout,"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(table, form):
    found = table(SAVED[form])
    assert list(found) == ["flow", "temp °C"]
    assert_array_equal(found["flow"].values, [[1234.5], [np.nan], [7]])
    assert_array_equal(found["temp °C"].values, [[-2], [20.25], [21]])
    assert (found["flow"].timestamps // 10**9).tolist() == [1706695200, 1706695260, 1706695320]


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("1.5\n2\n3\n", [[1.5], [2], [3]]),
        ("Flow report\n\nflow\n1.5\n2\n3\n", [[1.5], [2], [3]]),
        ("flow\n1,5\n2\n3,25\n", [[1.5], [2], [3.25]]),
        ("flow\n[m3/h]\n1\n2\n3\n", [[1], [2], [3]]),
        ('flow\n1\n""\n3\n', [[1], [np.nan], [3]]),
        ("flow\nBad Input\n2\n3\n", [[np.nan], [2], [3]]),
        ("valve\nOpen\nClosed\nOPEN\n", [[1], [0], [1]]),
        ("  1.5   2\n  3.5   4\n", [[1.5, 2], [3.5, 4]]),
        ("# Made by hand\n2024-01-31 10:00 1.5 2\n2024-01-31 10:01 3.5 4\n", [[1.5, 2], [3.5, 4]]),
        ("# value label\n1.5 0\n2 1\n", [[1.5], [2]]),
        ("A title\n1.5,2\n3.5,4\n", [[1.5, 2], [3.5, 4]]),
        ("0,1\n1.5,2\n3.5,4\n", [[1.5, 2], [3.5, 4]]),
        (" ".join(map(str, range(30))), [[i] for i in range(30)]),
        ("time;x\n0;20.125\n1;20.250\n", [[20.125], [20.25]]),
    ],
)
def test_a_bare_series_is_one_stream_named_after_its_file(table, content, values):
    assert_array_equal(table(content)["export"].values, values)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        (HEADER, "no rows of data"),
        (
            "a title\n\n" + CLEAN.replace(",7,", ",n.d.,"),
            "row 6, column 'flow': 'n.d.' is not a number",
        ),
        (CLEAN.replace("1234.5", "about 12"), "row 2, column 'flow': 'about 12' is not a number"),
        ("flow\nbroken\n1\n2\n3\n", "row 2, column 'flow': 'broken'"),
        ("1.5,x\n2,3\n4,5\n6,7\n", "row 1, column '2': 'x'"),
        (CLEAN + "Tuesday,1241.5,39\n", "row 5, column 'time': 'Tuesday' is not a time"),
        ("date,x\n20240228,1\n20240230,2\n", "row 3, column 'date': '20240230' is not a date"),
        ("date,x\n2024-01-01,1\n9999-12-31,2\n", "row 3, column 'date': '9999-12-31' is not a time"),
        (CLEAN + CLEAN, "row 5, column 'time': 'time'"),
        ("time,x\n10:00,1,5\n10:01,2,5\n", "row 2 has more cells"),
        ("t;count\n0;998\n1;1.002\n", "row 3, column 'count': '1.002' can be read in two ways"),
        ('t,count\n0,"1,002"\n1,"1,005"\n', "give --decimal"),
        ('x,note\n1,ok\n2,"open\n3,ok\n4,ok\n', "row 3, column 'note'"),
        ("1,5\n2,5\n", "one number or two"),
        ("name,place\nAl,here\nBo,there\n", "none of its columns holds values"),
        ('{"values": [1, 2]}', "it is JSON"),
        (b"PK\x03\x04workbook", "cannot be opened as a workbook"),
        (b"PAR1 cut short", "Parquet"),
    ],
)
def test_a_faulty_or_ambiguous_file_is_refused_with_its_name_and_the_cause(table, content, cause):
    with pytest.raises(ValueError, match=r"export\.csv: ") as refusal:
        table(content)
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "options", "values"),
    [
        ("t;count\n0;998\n1;1.002\n", {"decimal": ","}, [[998], [1002]]),
        ("t;count\n0;998\n1;1.002\n", {"decimal": "."}, [[998], [1.002]]),
        ("1,5\n2,5\n", {"decimal": ","}, [[1.5], [2.5]]),
        ("1,5\n2,5\n", {"delimiter": ","}, [[1, 5], [2, 5]]),
        ("x\n-9999\nERR\n1\n", {"missing": ("-9999", "err")}, [[np.nan], [np.nan], [1]]),
        ("поток\n1\n".encode("cp1251"), {"encoding": "cp1251", "columns": ("поток",)}, [[1]]),
    ],
)
def test_options_settle_what_a_file_leaves_open(table, content, options, values):
    assert_array_equal(table(content, **options)["export"].values, values)


@pytest.mark.parametrize("odd", ["", "Bad Input", "bAd", "1 234", "NaN"])
@pytest.mark.parametrize(("delimiter", "mark"), [(",", "."), (";", ","), ("\t", ".")])
def test_a_large_file_which_is_converted_as_it_is_parsed_reads_as_a_small_one_does(
    table, delimiter, mark, odd
):
    rows = [
        ["NA", "2024-01-31T10:00:00+01:00", f"1{mark}5", "Good"],
        ["007", "2024-01-31T10:00:00Z", "2", "Bad"],
    ]
    last = [
        ["007", "2024-01-31T11:00:00Z", odd, ""],
        ["", "", "", ""],
        ["007", "2024-01-31T12:00:00Z", "3", ""],
    ]
    for count in (2, 10_000):
        lines = [["tag", "time", "value", "quality"], *rows * count, *last]
        found = table("\n".join(map(delimiter.join, lines)))
        assert (found["NA"].values.tolist(), found["NA"].timestamps[0]) == (
            [[1.5]] * count,
            1706691600 * 10**9,
        )
        assert_array_equal(
            found["007"].values[:, 0], [np.nan] * count + [1234 if odd == "1 234" else np.nan, 3]
        )


def test_gaps_in_a_large_file_of_numbers_alone_keep_their_places(table):
    values = table("x\n" + "1.5\n" * 100_000 + "NA\n\n2\n")["export"].values
    assert_array_equal(values[-3:, 0], [1.5, np.nan, 2])


def test_a_fault_far_down_a_large_file_is_named_by_its_row(table):
    rows = [f"{i},{i}.5" for i in range(200_000)]
    rows[150_000] = "150000,oops"
    with pytest.raises(ValueError, match="row 150002, column 'x': 'oops'"):
        table("time,x\n" + "\n".join(rows))


def test_a_column_of_words_with_numbers_far_down_is_not_taken_for_remarks(table):
    found = table("a,b\n" + "1,No Data\n" * 500 + "2,3\n")
    assert found["b"].values[-1] == 3


@given(st.floats(allow_nan=False))
def test_any_float_reads_back_with_either_decimal_mark(value):
    assert number(repr(value), ".") == value == number(repr(value).replace(".", ","), ",")


@pytest.mark.parametrize(
    "array", [np.arange(5), np.arange(6, dtype=">f4").reshape(3, 2), np.array([True, False])]
)
def test_an_array_is_one_stream(saved, array):
    np.save(buffer := io.BytesIO(), array)
    [series] = read(saved(buffer.getvalue(), "a.npy"))
    assert series.values.dtype == np.float64
    assert_array_equal(series.values, array.reshape(len(array), -1))


def test_a_pickle_in_an_array_is_never_loaded(saved):
    np.save(buffer := io.BytesIO(), np.array([{}], object))
    with pytest.raises(ValueError, match="allow_pickle"):
        read(saved(buffer.getvalue(), "a.npy"))


def test_parquet_keeps_its_types_and_its_zone(tmp_path):
    columns = {
        "sensor": pa.array(["a", "b", "a"]).dictionary_encode(),
        "at": pa.array([1, 1, 2], pa.timestamp("s", "Asia/Tokyo")),
        "value": pa.array([1, 2, None], pa.int16()),
        "label": [False, True, True],
    }
    parquet.write_table(pa.table(columns), tmp_path / "a.parquet")
    a, b = read(tmp_path / "a.parquet", ReadOptions(timezone="Europe/Berlin"))
    assert (a.name, a.timestamps.tolist(), a.labels.tolist()) == ("a", [10**9, 2 * 10**9], [False, True])
    assert_array_equal(a.values, [[1], [np.nan]])
    assert b.values.tolist() == [[2]]


@pytest.mark.parametrize("rows", [400, 20_000], ids=["as text", "converted by Arrow"])
def test_what_is_left_out_of_a_spreadsheet_is_named_in_one_line(table, caplog, rows):
    lines = [f"{1_700_000_000 + row},{row}.5,0,Al" for row in range(rows)]
    lines[1] = "1700000001,#DIV/0!,0,Al"
    lines[300] += ",late"
    [series] = table("\n".join(["time,flow,label,who", *lines, "Total,9,,"])).values()
    assert_array_equal(series.values[:, 0], np.where(np.arange(rows) == 1, np.nan, np.arange(rows) + 0.5))
    assert caplog.messages == [
        f"Read export.csv, rows 2 to {rows + 1}; rows left out: {rows + 2}; "
        "extra cells left out of rows: 302; "
        "time: 'time'; values: 'flow'; labels: 'label'; columns left out: 'who'; values missing in: 'flow'; "
        "read as missing: '#DIV/0!'"
    ]


def test_a_tag_named_total_is_no_row_of_totals(table):
    assert list(table("metric,value\nused,1\ntotal,8\nused,2\ntotal,8\n")) == ["used", "total"]


@pytest.mark.parametrize(
    "header",
    [
        ",P1,P1,P2,P2\ntime,flow,head,flow,head\n",
        "Week 5\n\n,P1,,P2,\ntime,flow,head,flow,head\n,m3/h,m,m3/h,m\n",
        "time,P1,,P2,\n,flow,head,flow,head\n",
        "time,P1,P1,P2,P2\ntime,flow,head,flow,head\n",
        "pump,P1,P1,P2,P2\nsignal,flow,head,flow,head\ntime,,,,\n",
    ],
)
def test_several_header_rows_give_joined_names(table, header):
    found = table(header + "".join(f"2024-01-31 10:0{minute},1,2,3,4\n" for minute in range(6)))
    assert {name: series.values[:, 0].tolist() for name, series in found.items()} == {
        name: [value] * 6 for value, name in enumerate(["P1/flow", "P1/head", "P2/flow", "P2/head"], 1)
    }
