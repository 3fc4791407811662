import io
from dataclasses import replace

import numpy as np
import pytest

from offline_eval.readers import ReadOptions, read_labels
from offline_eval.series import Series

HOURS = (np.datetime64("2024-01-13T00:00", "ns") + np.arange(72) * np.timedelta64(1, "h")).astype(np.int64)
PUMP = Series("pump-1", np.zeros((72, 1)), timestamps=HOURS)
FLAGS = "".join(f"{int(i in (2, 3, 4, 9))}\n" for i in range(72))


@pytest.fixture
def marked(saved):
    """The indices that a label file marks as anomalous, and those that it leaves out."""

    def mark(content, series=PUMP, name="labels.csv", first=0, **options):
        masks = read_labels(saved(content, name), ReadOptions(**options)).of(series, first)
        return tuple(np.flatnonzero(mask).tolist() for mask in masks)

    return mark


@pytest.mark.parametrize(
    "content",
    [
        FLAGS,
        "label\n" + FLAGS,
        "Normal/Attack\n" + FLAGS.replace("0", "Normal").replace("1", "Attack"),
        "value,is_anomaly\n" + FLAGS.replace("0", "7,0").replace("1", "8,1"),
        "start,end\n2,4\n9,9\n",
        "From;To\n9;\n2;3\n3;4\n2;3\n",
        "2,4\n9,9\n",
        "2 4\n9 9\n",
        "2-4\n9-9\n",
        "index\n2\n3\n4\n9\n",
        "2\n3\n4\n9\n",
        "start,end\n2024-01-13 02:00,2024-01-13 04:00\n2024-01-13 09:00\n",
        "Began,Until,What\n13/01/2024 01:30,13/01/2024 04:30,seal\n13/01/2024 08:15,,trip\n",
        "Start date,Start time,End date,End time\n13.01.2024,02:00,13.01.2024,04:00\n13.01.2024,09:00,,\n",
        "start,end\n1705111200,1705118400\n1705136400,\n",
        "timestamp,label\n"
        + "".join(f"2024-01-13 0{hour}:00,{int(hour != 5)}\n" for hour in (2, 3, 4, 5, 9)),
        "Date,Start,End\n2024-01-13,02:00,04:00\n2024-01-13,09:00,\n",
        "last seen,start,trend,end\n30,2,20,4\n30,9,20,9\n",
        "start,end,note\n2,4,Scheduled backup failed\n9,9,Skip hoist jammed\n",
        "start,end,kind,action,status\n2,4,leak,maintenance,normal\n9,9,trip,,scheduled\n",
        "start,end,kind,note\n2,4,leak,\n5,6,False alarm,\n7,7,leak,false positive\n9,9,trip,\n",
        "start,end,status\n2,4,anomaly\n5,8,normal\n9,9,anomaly\n",
        "start,end,label\n2,4,1\n5,8,0\n9,9,1\n",
    ],
)
def test_each_form_gives_the_same_labels(marked, content):
    assert marked(content) == ([2, 3, 4, 9], [])


def test_an_array_holds_a_label_for_each_sample_or_ranges(marked):
    for array in (np.isin(np.arange(72), [4, 5]), np.array([[4, 5]]), np.array([[4, 4], [5, 5]])):
        np.save(buffer := io.BytesIO(), array)
        assert marked(buffer.getvalue(), name="labels.npy") == ([4, 5], [])


def test_json_windows_are_found_by_the_name_of_the_file(marked):
    windows = """{"x.csv": [],
                  "real/pump-1.csv": [["2024-01-13 02:00:00.000000", "2024-01-13 03:00:00.000000"]],
                  "real/pump-2.csv": [["2024-01-13 05:00:00.000000", "2024-01-13 06:00:00.000000"]]}"""
    assert marked(windows, name="w.json") == ([2, 3], [])
    assert marked("[[2, 3], 7]", name="w.json") == ([2, 3, 7], [])


def test_a_maintenance_log_names_streams_by_pattern_and_leaves_out_planned_stops(marked):
    log = """Maintenance log, hall 2

Start,End,Equipment,Type,Notes
2024-01-13 02:00,2024-01-13 04:00,Pump-*,Failure,"planned for May, failed early"
2024-01-13 04:00,2024-01-13 05:00,,Planned stop,
2024-01-13 09:00,,fan; pump-1,Unplanned stop,
2024-01-13 12:00,2024-01-13 13:00,fan,Failure,
2023-06-01 00:00,2023-06-02 00:00,*,Failure,before the data
2025-06-01 00:00,,*,Failure,after the data
"""
    assert marked(log) == ([2, 3, 9], [4, 5])
    assert marked(log, replace(PUMP, name="fan")) == ([9, 12, 13], [4, 5])


def test_a_column_of_yes_and_no_marks_planned_stops_too(marked):
    assert marked("start,end,planned\n1,2,no\n5,6,yes\n8,8,\n") == ([1, 2, 8], [5, 6])
    assert marked("time,planned\n2024-01-13 02:00,no\n2024-01-13 05:00,yes\n") == ([2], [5])


def test_free_text_marks_a_stop_if_it_plainly_names_one(marked):
    assert marked("start,end,note\n1,2,leak\n5,6,Planned stop for cleaning\n") == ([1, 2], [5, 6])


def test_a_column_that_is_taken_for_labels_by_its_cells_is_named(marked, caplog):
    caplog.set_level("INFO")
    assert marked("y\n" + FLAGS) == ([2, 3, 4, 9], [])
    assert "a label for each sample: 'y'" in caplog.text


def test_a_date_without_a_time_covers_its_day_in_the_given_zone(marked):
    assert marked("date,note\n2024-01-14,seal\n")[0] == list(range(24, 48))
    assert marked("start,end\n2024-01-13,2024-01-14\n", timezone="Europe/Berlin")[0] == list(range(47))


def test_indices_count_from_the_start_of_the_stream(marked):
    later = Series("pump-1", np.zeros((69, 1)))
    assert marked("start,end\n0,1\n2,4\n", later, first=3) == ([0, 1], [])
    assert marked(FLAGS, later, first=3) == ([0, 1, 6], [])


def test_indices_the_size_of_spreadsheet_dates_stay_indices(marked):
    assert marked("start,end\n45000,45001\n", Series("s", np.zeros((50_000, 1))))[0] == [45000, 45001]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("start,end\n1,2\n70,72\n", "row 3: the range 70 to 72 lies past the end of 'pump-1'"),
        ("start,end\n5,2\n", "row 2.*an end before its start"),
        ("start,end\n-5,2\n", "row 2.*not an index"),
        ("start,end\n2024-01-13 02:00,ongoing\n", "row 2.*'ongoing' is not a time"),
        ("start,end\n01/02/2024,01/03/2024\n", "--date-order"),
        ("start\n2024-01-13 02:00\n", "'pump-1' has no timestamps"),
        (FLAGS + "0\n", "73 labels, but 'pump-1' has 72 samples"),
        (FLAGS.replace("1", "2", 1), "row 3.*'2' is not a label"),
        ("a,b,c\n5,6,7\n", "needs a column named label, or start"),
    ],
)
def test_labels_that_do_not_fit_are_refused_with_the_cause(marked, content, cause):
    with pytest.raises(ValueError, match=cause):
        marked(content, replace(PUMP, timestamps=None))


def test_one_timestamp_far_ahead_moves_no_label(saved):
    times = (1_700_000_000 + 60 * np.arange(10)) * 10**9
    times[2] += 10**15
    log = read_labels(saved("start,end\n1700000300,1700000400\n"))
    labels, _ = log.of(Series("pump", np.zeros((10, 1)), timestamps=times))
    assert np.flatnonzero(labels).tolist() == [5, 6]


def test_a_logs_notes_are_found_by_the_first_sample_of_their_incident(saved):
    log = read_labels(saved("start,end,kind,note\n1,2,failure,seal\n4,5,planned,oil\n7,8,failure,bearing\n"))
    assert log.notes(Series("pump", np.zeros((7, 1))), first=3) == {4: "bearing"}
