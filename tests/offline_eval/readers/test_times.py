from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offline_eval.readers import ReadOptions
from offline_eval.readers.streams import streams
from offline_eval.readers.tables import parse_table


def series_at(cells, header="time", **options):
    """A series whose values number its rows."""
    text = f"{header};value\n" + "".join(f"{cell};{row}\n" for row, cell in enumerate(cells))
    options = ReadOptions(**options)
    return streams(parse_table(text.encode(), options), "", options)[0]


def utc(cells, **options):
    return [str(time) for time in series_at(cells, **options).timestamps.astype("M8[ns]").astype("M8[m]")]


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31 13:45",
        "2024-01-31T13:45:00Z",
        "2024-01-31T14:45:00+01:00",
        "2024-01-31 08:15:00 -0530",
        " 2024-01-31 13:45:00 UTC",
        "2024/01/31 13:45:00,000",
        "31.01.2024 13:45",
        "31.1.24 13:45:00",
        "31/01/2024 13:45:00",
        "1/31/2024 1:45:00 PM",
        "31-Jan-24 13:45:00",
        "January 31, 2024 1:45 pm",
        "Wed, 31 Jan 2024 13:45:00 GMT",
        "1706708700",
        "1706708700.0",
        "1706708700000",
        "1706708700000000000",
        "20240131134500",
        "45322,5729166667",
    ],
)
def test_each_spelling_gives_the_same_time(cell):
    assert series_at([cell]).timestamps.tolist() == [1706708700 * 10**9]


@given(
    st.lists(st.datetimes(datetime(1971, 1, 1), datetime(2060, 1, 1)), min_size=1, max_size=5, unique=True),
    st.sampled_from(
        [("%d/%m/%Y %H:%M:%S.%f", "dmy"), ("%m-%d-%y %I:%M:%S.%f %p", "mdy"), ("%y/%m/%d %X.%f", "ymd")]
    ),
)
def test_what_strftime_writes_reads_back(times, form):
    cells = [time.strftime(form[0]) for time in sorted(times)]
    expected = np.array(sorted(times), "M8[ns]").astype(np.int64)
    assert series_at(cells, date_order=form[1]).timestamps.tolist() == expected.tolist()


def test_one_telling_date_settles_the_order_of_day_and_month():
    assert utc(["01/02/2024", "13/02/2024"]) == ["2024-02-01T00:00", "2024-02-13T00:00"]
    assert utc(["01/02/2024", "01/13/2024"]) == ["2024-01-02T00:00", "2024-01-13T00:00"]


@pytest.mark.parametrize(
    ("cells", "options", "cause"),
    [
        (
            ["01/01/2024", "01/02/2024"],
            {},
            "row 3.*'01/02/2024' can be read in more than one way.*--date-order",
        ),
        (["13/01/2024", "01/13/2024"], {}, "row 3.*is not a time"),
        (["2024-02-28", "2024-02-30"], {}, "row 3.*is not a time"),
        (["2024-02-28 10:00", "2024-02-28 25:00"], {}, "row 3.*is not a time"),
        (["2024-02-28", "9999-12-31"], {}, "row 3.*is not a time"),
        (["2024-02-28", "", "2024-03-01"], {}, "row 3.*an empty cell is not a time"),
        (["1706708700", "1706708760000", "1706708820"], {}, "row 3.*another unit"),
        (["2024-02-28"], {"timezone": "Mars/Olympus"}, "not a time zone"),
        (["2024-03-31 02:30"], {"timezone": "Europe/Berlin"}, "row 2.*never was in Europe/Berlin"),
        (["2024-10-27 02:30"], {"timezone": "Europe/Berlin"}, "row 2.*came twice.*--repeated-hour"),
    ],
)
def test_a_time_that_cannot_be_known_is_refused(cells, options, cause):
    with pytest.raises(ValueError, match=cause):
        series_at(cells, **options)


@pytest.mark.parametrize(
    "cells", [["0", "1", "2"], ["0.0", "0.5", "1.0"], ["23:59:59", "00:00:00", "00:00:01"]]
)
def test_a_count_is_neither_a_timestamp_nor_a_signal(cells):
    series = series_at(cells)
    assert series.timestamps is None
    assert series.values.tolist() == [[0], [1], [2]]


def autumn(minutes):
    """Two nights on which Berlin's clocks went back, as true times and as the clock showed them."""
    starts = (datetime(2023, 10, 28, 22, tzinfo=UTC), datetime(2024, 10, 26, 22, tzinfo=UTC))
    true = [start + timedelta(minutes=past) for start in starts for past in range(0, 360, minutes)]
    shown = [time.astimezone(ZoneInfo("Europe/Berlin")).strftime("%Y-%m-%d %H:%M") for time in true]
    return [time.strftime("%Y-%m-%dT%H:%M") for time in true], shown


@pytest.mark.parametrize("minutes", [1, 15, 60])
@pytest.mark.parametrize(
    "arrange", [list, lambda cells: cells[::-1], sorted], ids=["taken", "newest", "sorted"]
)
def test_the_order_of_rows_tells_the_two_passes_of_a_repeated_hour_apart(minutes, arrange):
    true, shown = autumn(minutes)
    assert utc(arrange(shown), timezone="Europe/Berlin") == true


def test_each_tag_passes_the_repeated_hour_by_itself(table):
    true, shown = autumn(15)
    text = "tag,time,value\n" + "".join(f"{tag},{time},1\n" for tag in "ab" for time in shown)
    for series in table(text, timezone="Europe/Berlin").values():
        assert series.timestamps.tolist() == np.array(true, "M8[ns]").astype(np.int64).tolist()


def test_an_option_places_a_lone_sample_of_the_repeated_hour():
    for side, expected in (("first", "2024-10-27T00:30"), ("second", "2024-10-27T01:30")):
        assert utc(["2024-10-27 02:30"], timezone="Europe/Berlin", repeated_hour=side) == [expected]


def test_the_zone_applies_only_to_local_times():
    zone = {"timezone": "America/New_York"}
    assert utc(["2024-07-01 12:00", "2024-07-01 17:00Z"], **zone) == ["2024-07-01T16:00", "2024-07-01T17:00"]
    assert utc(["2024-07-01 12:00"], header="Time (UTC)", **zone) == ["2024-07-01T12:00"]
    assert utc(["1719835200"], **zone) == ["2024-07-01T12:00"]


def test_rows_are_sorted_by_time_but_a_repeated_hour_is_not_shuffled():
    assert series_at(["2024-01-02", "2024-01-03", "2024-01-01", "2024-01-04"]).values[:, 0].tolist() == [
        2,
        0,
        1,
        3,
    ]
    shown = autumn(15)[1]
    assert series_at(shown).values[:, 0].tolist() == list(range(len(shown)))


@pytest.mark.parametrize(
    ("header", "time"),
    [("Time (UTC+1)", "11:00"), ("Date Time GMT-05:00", "17:00"), ("time_utc+0530", "06:30")],
)
def test_an_offset_in_the_header_applies_to_every_time(header, time):
    assert utc(["2024-07-01 12:00"], header=header) == [f"2024-07-01T{time}"]


@pytest.mark.parametrize("header", ["time (ms)", "time_ms"])
def test_elapsed_time_is_not_taken_for_a_spreadsheets_dates(header):
    assert series_at([45000, 45001], header).timestamps is None


def test_an_error_in_a_large_file_quotes_the_time_without_added_digits(table):
    rows = "2024-03-31 01:00:00,1\n" * 15_000 + "2024-03-31 02:30:00,1\n"
    with pytest.raises(ValueError, match="'2024-03-31 02:30:00' never was"):
        table("time,value\n" + rows, timezone="Europe/Berlin")
