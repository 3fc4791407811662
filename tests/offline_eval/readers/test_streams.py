import numpy as np
import pytest
from numpy.testing import assert_array_equal

from offline_eval.readers import read

NAN = np.nan
LONG = """Tag,Time,Value,Quality
FIC101,2024-01-31 10:00,1.5,Good
007,2024-01-31 10:00,4,Good
FIC101,2024-01-31 10:01,Bad Input,Good
FIC101,2024-01-31 10:02,???,Bad - sensor failure
007,2024-01-31 10:02,5,Uncertain
FIC101,2024-01-31 10:03,2.5,Good
"""
WIDE = """Timestamp,P1_speed,P1_flow,tank,Normal/Attack
28/12/2015 10:00:00 AM,1,2,3,Normal
28/12/2015 10:00:01 AM,4,5,6,A ttack
"""


def values(found):
    return {name: series.values.tolist() for name, series in found.items()}


def test_a_long_table_has_a_stream_for_each_tag_and_bad_quality_is_missing(table):
    found = table(LONG)
    assert_array_equal(found["FIC101"].values[:, 0], [1.5, NAN, NAN, 2.5])
    assert_array_equal(found["007"].values[:, 0], [4, NAN])
    assert np.diff(found["007"].timestamps).tolist() == [120 * 10**9]


def test_tags_as_channels_are_matched_by_time(table):
    [series] = table(LONG, multichannel=True).values()
    assert series.channels == ("FIC101", "007")
    assert_array_equal(series.values, [[1.5, 4], [NAN, NAN], [NAN, NAN], [2.5, NAN]])


def test_a_channel_with_two_values_for_one_time_is_refused(table):
    with pytest.raises(ValueError, match="'007' has two values for one time"):
        table(LONG + "007,2024-01-31 10:00,9,Good\n", multichannel=True)


def test_a_wide_table_has_a_stream_for_each_column_with_its_labels(table):
    found = table(WIDE)
    assert values(found) == {"P1_speed": [[1], [4]], "P1_flow": [[2], [5]], "tank": [[3], [6]]}
    assert found["tank"].labels.tolist() == [False, True]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"multichannel": True}, {"export": [[1, 2, 3], [4, 5, 6]]}),
        ({"multichannel": True, "columns": ("tank", "*flow")}, {"export": [[3, 2], [6, 5]]}),
        ({"groups": ("pump=p1_*",)}, {"pump": [[1, 2], [4, 5]], "tank": [[3], [6]]}),
        ({"columns": ("TANK",)}, {"tank": [[3], [6]]}),
        ({"only": ("*speed",)}, {"P1_speed": [[1], [4]]}),
    ],
)
def test_options_choose_and_group_columns(table, options, expected):
    found = table(WIDE, **options)
    assert values(found) == expected
    assert all(series.labels.tolist() == [False, True] for series in found.values())


@pytest.mark.parametrize(
    "options",
    [{"columns": ("level",)}, {"only": ("level",)}, {"groups": ("a=level",)}, {"time_column": "level"}],
)
def test_a_name_that_fits_nothing_is_refused_with_the_choices(table, options):
    with pytest.raises(ValueError, match="'P1_flow'"):
        table(WIDE, **options)


@pytest.mark.parametrize(
    ("good", "bad", "options"),
    [
        ("192", "0", {}),
        ("216", "64", {}),
        ("0", "0x80000000", {}),
        ("0", "2147483648", {}),
        ("TRUE", "FALSE", {}),
        ("GoodLocalOverride", "BadCommunicationError", {}),
        ("1", "0", {"good_quality": ("1",)}),
    ],
)
def test_each_convention_of_quality_is_understood(table, good, bad, options):
    found = table(f"tag,value,quality\na,1,{good}\na,2,{bad}\n", **options)
    assert_array_equal(found["a"].values[:, 0], [1, NAN])


def test_quality_codes_that_could_mean_either_are_refused(table):
    with pytest.raises(ValueError, match="--good-quality"):
        table("tag,value,quality\na,1,0\na,2,1\n")


def test_a_wide_table_may_have_a_quality_for_each_column(table):
    found = table("a.Value,a.Quality,b,b quality,air quality\n1,Good,2,Bad,7\n3,Bad,4,Good,8\n")
    assert list(found) == ["a.Value", "b", "air quality"]
    assert_array_equal([series.values[:, 0] for series in found.values()], [[1, NAN], [NAN, 4], [7, 8]])


def test_tags_and_columns_together_name_the_streams(table):
    text = "host,time,cpu,disk\nweb,1706695200,1,2\ndb,1706695200,3,4\n"
    assert values(table(text)) == {"web/cpu": [[1]], "web/disk": [[2]], "db/cpu": [[3]], "db/disk": [[4]]}
    assert values(table(text, multichannel=True)) == {"web": [[1, 2]], "db": [[3, 4]]}


def test_tags_under_an_unknown_heading_are_not_mixed_into_one_stream(table):
    text = LONG.replace("Tag", "Messstelle")
    assert list(table(text)) == ["FIC101", "007"]
    staggered = "Messstelle,Zeit,Wert\n" + "".join(f"{'ab'[i % 2]}x,{1706695200 + i},{i}\n" for i in range(6))
    assert values(table(staggered)) == {"ax": [[0], [2], [4]], "bx": [[1], [3], [5]]}
    shifts = "shift,time,value\n" + "".join(
        f"{['day', 'night'][i // 3]},{1706695200 + i},{i}\n" for i in range(6)
    )
    assert list(table(shifts)) == ["export"]


def test_a_sensor_is_not_taken_for_a_tag_or_a_time_by_its_name(table):
    assert list(table("T,sensor,p\n20.5,1.5,3\n20.1,1.7,4\n")) == ["T", "sensor", "p"]


def test_a_dead_sensor_is_named_and_does_not_stop_the_others(table, caplog):
    assert list(table("a,b\n1,No Data\n2,No Data\n")) == ["a"]
    assert "'b'" in caplog.text
    assert table("a,b\n1,\n2,\n", multichannel=True)["export"].channels == ("a", "b")


def test_another_tools_scores_come_with_their_values_or_alone(table):
    series = table("a,b,Anomaly Score,is_anomaly\n1,2,0.5,0.0\n3,4,,1.0\n")["export"]
    assert (series.values.tolist(), series.labels.tolist()) == ([[1, 2], [3, 4]], [False, True])
    assert_array_equal(series.scores, [0.5, NAN])
    alone = table("z,y\n0.5,no\n2,yes\n", score_column="z", label_column="y")["export"]
    assert (alone.values.shape, alone.scores.tolist(), alone.labels.tolist()) == (
        (2, 0),
        [0.5, 2],
        [False, True],
    )


def test_a_label_of_unknown_meaning_is_refused(table):
    with pytest.raises(ValueError, match="row 3, column 'label': '-1' is not a label"):
        table("x,label\n1,1\n2,-1\n")


def test_tags_side_by_side_each_keep_their_own_times(table):
    text = "Time,A,Time,B\n2024-01-31 10:00,1,2024-01-31 10:01,2\n2024-01-31 10:01,3,,\n"
    found = table(text)
    assert values(found) == {"A": [[1], [3]], "B": [[2]]}
    assert found["B"].timestamps[0] == found["A"].timestamps[1]
    assert_array_equal(table(text, multichannel=True)["export"].values, [[1, NAN], [3, 2]])


@pytest.mark.parametrize(
    "text",
    [
        "id,time,value\n" + "".join(f"{i},2024-01-31 10:0{t},{i}\n" for t in range(2) for i in (1, 2)),
        "".join(f"{1706695200 + t},{'ab'[i - 1]},{i},Good\n" for t in range(2) for i in (1, 2)),
        "#datatype,string\n,result,_time,_value,_field,_measurement\n"
        + "".join(f",,2024-01-31T10:00:0{t}Z,{i},f{i},cpu\n" for i in (1, 2) for t in range(2)),
    ],
    ids=["numbered tags", "no header", "InfluxDB"],
)
def test_other_long_tables_are_told_apart_too(table, text):
    found = table(text)
    assert list(values(found).values()) == [[[1], [1]], [[2], [2]]]
    assert all(series.timestamps[0] == 1706695200 * 10**9 for series in found.values())


def pressures(*cells):
    return "time;a;b\n" + "".join(f"2024-01-31 10:0{row};{cell};1\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize("spelling", ["{}.5 bar", "{}.5%", "{},5 %", "{},5 °C"])
def test_a_unit_in_every_cell_is_dropped(table, spelling):
    found = table(pressures("Bad Input", spelling.format(12), "", spelling.format(-3)))
    np.testing.assert_array_equal(found["a"].values[:, 0], [np.nan, 12.5, np.nan, -3.5])


@pytest.mark.parametrize(
    "cells", [("999 MiB", "1.1 GiB"), ("1.2 K", "950"), ("950", "1.2 K"), ("1 B", "1 kB")]
)
def test_units_that_differ_are_refused(table, cells):
    with pytest.raises(ValueError, match="row 3, column 'a'"):
        table(pressures(*cells))


def long_table(path, name, cells, per_time):
    """Beyond 256 KiB, Arrow converts numbers as it parses; that must not change what they mean."""
    rows = (f"{1_700_000_000 + row // per_time},{cell},{row}.5\n" for row, cell in enumerate(cells))
    path.write_text(f"time,{name},value\n" + "".join(rows))
    return read(path)


@pytest.mark.parametrize("times", [100, 10_000])
@pytest.mark.parametrize("name", ["id", "meter_id", "meter"])
@pytest.mark.parametrize(
    "tags", [["1", "2", "3"], ["007", "07", "7"], [f"894450010219830482{last}" for last in "678"]]
)
def test_numbered_tags_keep_their_digits_in_a_file_of_any_size(tmp_path, tags, name, times):
    found = long_table(tmp_path / "meters.csv", name, tags * times, per_time=3)
    assert [(series.name, len(series), series.values[0, 0]) for series in found] == [
        (tag, times, first + 0.5) for first, tag in enumerate(tags)
    ]


@pytest.mark.parametrize("rows", [3000, 30_000])
@pytest.mark.parametrize("levels", [6, 15, 1000])
def test_a_second_reading_beside_the_value_names_no_streams(tmp_path, levels, rows):
    readings = np.random.default_rng(0).integers(levels, size=rows)
    [series] = long_table(tmp_path / "pump.csv", "temperature", readings, per_time=1)
    assert series.values[:, 0].tolist() == [row + 0.5 for row in range(rows)]
    with pytest.raises(ValueError, match="repeat a time"):
        long_table(tmp_path / "pump.csv", "temperature", readings, per_time=10)


def test_an_exported_log_keeps_its_order_though_its_times_fall(tmp_path):
    rows = "".join(f"a,{index},0,2024-01-01 00:00:0{9 - index}Z,{index},0.5\n" for index in range(4))
    (tmp_path / "log.csv").write_text("stream,index,generation,timestamp,value,score\n" + rows)
    [series] = read(tmp_path / "log.csv")
    assert series.values[:, 0].tolist() == [0, 1, 2, 3]


def test_an_export_in_order_of_time_reads_back_in_the_order_of_its_scores_with_its_late_rows(table):
    rows = ["a,,,0,10,", "a,0,0,1,11,", "a,1,1,2,12,0.1", "a,,,3,13,", "a,3,1,4,14,0.3", "a,2,1,9,15,0.2"]
    rows = ["{},{},{},2024-01-01 00:00:0{}Z,{},{},7,6,8,99\n".format(*row.split(",")) for row in rows]
    found = table(
        "stream,index,generation,timestamp,value,score,expected,lower,upper,reading\n" + "".join(rows)
    )
    assert {name: series.values.ravel().tolist() for name, series in found.items()} == {
        "a": [12, 13, 15, 14],
        "a (generation 0)": [10, 11],
    }


@pytest.mark.parametrize("name", ["generation", "index", "alert", "expected", "lower", "upper"])
def test_our_own_column_names_are_signals_in_other_tables(table, name):
    assert list(table(f"time,{name},load\n1700000000,5,1\n1700000060,7,2\n")) == [name, "load"]


def test_two_sensors_without_a_tag_are_refused_unless_they_are_said_to_be_one(table):
    content = "time,value\n" + "".join(f"{1_700_000_000 + row % 5},{row}\n" for row in range(10))
    with pytest.raises(ValueError, match=r"5 of 10 rows repeat a time .* --tag-column"):
        table(content)
    assert len(table(content, tag_column="")["export"]) == 10


def test_rows_that_were_exported_twice_are_not_taken_for_two_sensors(table):
    content = "time,value\n" + "".join(f"{1_700_000_000 + row % 5},{row % 5}\n" for row in range(10))
    assert len(table(content)["export"]) == 10
