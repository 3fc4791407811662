import json
from decimal import Decimal
from math import nan

import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from monitor.ingest.json_samples import decode, widened


def times(*stamps):
    body = f'{{"values": {[0] * len(stamps)}, "timestamps": [ {" , ".join(stamps)}\n]}}'
    return decode("pump", body.encode()).times.tolist()


@given(st.lists(st.integers(-9 * 10**18, 9 * 10**18)))
def test_decimal_seconds_keep_their_nanoseconds(sent):
    assert times(*(f"{Decimal(time).scaleb(-9):.9f}" for time in sent)) == sent


@given(st.lists(st.integers(10**15, 2 * 10**15)))
def test_seconds_that_went_through_a_float_come_out_in_whole_microseconds(microseconds):
    sent = [1000 * time for time in microseconds]
    floats = [json.dumps(float(time) / 1e9) for time in sent]
    assert times(*floats) == times(*floats, "1e0")[:-1] == sent


@pytest.mark.parametrize(
    ("stamp", "expected"),
    [
        ('"2023-11-14T22:13:20.123456789Z"', 1_700_000_000_123_456_789),
        ('"2023-11-14t23:13:20.9999999999+01:00"', 1_700_000_000_999_999_999),
        ('"1969-12-31T23:59:59.25Z"', -750_000_000),
        ('"2200-01-01T00:00:00.000001Z"', 7_258_118_400_000_001_000),
        ("1.7000000001E9", 1_700_000_000_100_000_000),
        ("1e-07", 100),
        ("0.30000000000000004", 300_000_000),
        ("0.9999999999999999", 10**9),
    ],
)
def test_each_way_to_write_a_time_keeps_its_precision(stamp, expected):
    assert times(stamp) == [expected]


@pytest.mark.parametrize(
    ("stamps", "cause"),
    [
        ("[1700000000000]", "not milliseconds"),
        ("[" + "9" * 30 + "]", "centuries"),
        ('["2024-01-01T00:00:00.5"]', "timezone"),
        ('["2024-02-30T00:00:00Z"]', r"timestamps.*\[0\]"),
        ("[null]", "timestamps"),
        ("[[1]]", "timestamps"),
        ("1", "timestamps"),
    ],
)
def test_a_bad_timestamp_is_named(stamps, cause):
    with pytest.raises(ValueError, match=cause):
        decode("pump", b'{"values": [1], "timestamps": %s}' % stamps.encode())


def test_null_is_no_timestamps():
    assert decode("pump", b'{"values": [1], "timestamps": null}').times is None


def test_rows_may_name_their_channels_and_leave_some_out():
    run = decode("pump", b'{"values": [{"flow": 1}, {"speed": 2, "flow": null}, {}]}')
    assert run.channel_names == ["flow", "speed"]
    whole = widened(run, ("speed", "heat", "flow"))
    assert whole.channel_names == ["speed", "heat", "flow"]
    assert_array_equal(whole.values, [[nan, nan, 1], [2, nan, nan], [nan, nan, nan]])
    assert widened(run, ("flow", "heat")) is widened(run, None) is run


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([{"a": 1}, 2], "all are"),
        ([2, {"a": 1}], "no row"),
        ([[2], {"a": 1}], "no row"),
        ([{}], "not 0"),
        ([{str(k): 1 for k in range(1000)}] + [{}] * 9000, "at most"),
    ],
)
def test_objects_that_make_no_rows_are_refused(values, cause):
    with pytest.raises(ValueError, match=cause):
        decode("pump", json.dumps({"values": values}).encode())
