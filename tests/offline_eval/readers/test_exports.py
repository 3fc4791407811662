"""Files as particular programs export them."""

import json
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pytest
from numpy import nan
from numpy.testing import assert_equal

from offline_eval.readers import ReadOptions, read, read_labels

START = 1706695200  # 2024-01-31 10:00 UTC


def contents(found):
    """Each series' values, by seconds since the start."""
    return {
        series.name: dict(zip((series.timestamps / 1e9 - START).tolist(), series.values[:, 0], strict=True))
        for series in found
    }


def test_home_assistants_entities_stay_apart_and_its_gaps_are_missing(saved, caplog):
    states = {
        "climate.hall": ["heat", "off"],
        "sensor.power": ["41.5", "unavailable", "unknown", "40"],
        "switch.fan": ["on", "off"],
        "sensor.new": [None, None, None, None, "7"],
    }
    rows = [
        f"{entity},{state},2024-01-31T10:00:0{second}.000Z"
        for entity in states
        for second, state in enumerate(states[entity])
        if state
    ]
    found = read(saved("\n".join(["entity_id,state,last_changed", *rows])))
    assert_equal(
        contents(found),
        {"sensor.power": {0: 41.5, 1: nan, 2: nan, 3: 40}, "switch.fan": {0: 1, 1: 0}, "sensor.new": {4: 7}},
    )
    assert "left out for want of numbers: 'climate.hall'" in caplog.text


def test_winccs_invalid_rows_are_missing_and_its_markers_are_no_streams(saved):
    content = """"VarName";"TimeString";"VarValue";"Validity";"Time_ms"
"Flow";"31.01.2024 10:00:00";1,5;1;45322416666,6667
"Level";"31.01.2024 10:00:00";40;1;45322416666,6667
"Flow";"31.01.2024 10:00:01";0;0;45322416678,2407
"$RT_OFF$";"31.01.2024 10:00:02";0;2;45322416689,8148
"Flow";"31.01.2024 10:00:03";1,75;1;45322416701,3889
"Level";"31.01.2024 10:00:03";41;1;45322416701,3889
"$RT_COUNT$";7;;;;
"""
    assert_equal(contents(read(saved(content))), {"Flow": {0: 1.5, 1: nan, 3: 1.75}, "Level": {0: 40, 3: 41}})


@pytest.mark.parametrize("annotations", ["", "#group,false,false,true\r\n#datatype,string,long,double\r\n"])
@pytest.mark.parametrize("delimiter", ",;")
def test_influxdbs_blocks_are_read_with_all_their_tags(saved, annotations, delimiter):
    span = "2024-01-31T00:00:00Z,2024-02-01T00:00:00Z"

    def block(tags, *rows):
        lines = [f",,0,{span},2024-01-31T10:00:0{row}" for row in rows]
        return annotations + "\r\n".join([f",result,table,_start,_stop,_time,_value,{tags}", *lines, "", ""])

    content = (
        block("_field,_measurement,cpu", "0Z,1.5,idle,cpu,0", "1Z,2.5,idle,cpu,0", "0Z,9,idle,cpu,1")
        + block("_field,_measurement", "0Z,3,n_users,system", "1.5Z,4,n_users,system")
        + block("_field,_measurement", '0Z,"3 days, 1:05",uptime_format,system')
    )
    assert contents(read(saved(content.replace(",", delimiter)))) == {
        "idle/cpu/0": {0: 1.5, 1: 2.5},
        "idle/cpu/1": {0: 9},
        "n_users/system": {0: 3, 1.5: 4},
    }


def answer(*series):
    result = [{"metric": labels, "values": values} for labels, values in series]
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}})


def test_prometheus_series_get_the_names_that_remote_write_gives_them(saved):
    content = answer(
        ({"job": 'a"b', "__name__": "up", "instance": "x"}, [[START, "1"], [START + 15, "NaN"]]),
        ({"job": "c"}, [[START + 0.5, "2.5e3"]]),
    )
    assert_equal(
        contents(read(saved(content, "answers/up.json").parent)),
        {r'up{instance="x",job="a\"b"}': {0: 1, 15: nan}, '{job="c"}': {0.5: 2500}},
    )
    assert contents(read(saved(answer(({}, [[START, "3"]])), "sum.json"))) == {"sum": {0: 3}}


@pytest.mark.parametrize(
    ("content", "cause"),
    [(answer(), "no rows of data"), ('{"status":"error","error":"parse error at char 4"}', "at char 4")],
)
def test_an_answer_of_prometheus_without_samples_says_why(saved, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(saved(content, "answer.json"))


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def at(hours):
    return datetime(2024, 1, 31, 10) + timedelta(hours=hours)


FLOWS = [["Week 5"], [], ["Time", "Flow", 101], [at(0), 1.234, 1], [at(1), "#DIV/0!", 2], [at(14), 1000, 3]]


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_workbook_is_read_as_its_sheet_shows(tmp_path, decimal):
    rows = [[*row[:2]] for row in FLOWS] + [["Total", 1001.234]]
    found = read(workbook(tmp_path / "plant.xlsx", Data=rows), ReadOptions(decimal=decimal))
    assert_equal(contents(found), {"plant": {0: 1.234, 3600: nan, 14 * 3600: 1000}})


def test_each_sheet_names_its_series_and_one_of_notes_is_left_out(tmp_path, caplog):
    found = read(workbook(tmp_path / "plant.xlsx", Notes=[["Ask Al"], ["or Bo"]], P1=FLOWS, P2=FLOWS))
    assert [series.name for series in found] == ["P1/Flow", "P1/101", "P2/Flow", "P2/101"]
    assert "sheet 'Notes'" in caplog.text


def test_a_maintenance_log_may_be_a_workbook(tmp_path):
    [flow, _] = read(workbook(tmp_path / "plant.xlsx", Data=FLOWS))
    log = read_labels(workbook(tmp_path / "log.xlsx", Log=[["start", "end"], [at(0.5), at(2)]]))
    assert np.flatnonzero(log.of(flow)[0]).tolist() == [1]
