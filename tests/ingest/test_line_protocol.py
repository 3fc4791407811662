import random
import re
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.engine.admission_state import CLOCKED, TIMED
from monitor.engine.counters import NEVER
from monitor.ingest import line_scanner as lines
from monitor.ingest.line_protocol import LineProtocol
from monitor.ingest.series import TooLargeError
from monitor.service.receivers import is_own
from tests.ingest.batches import mutated, runs


def decode(text, precision=None):
    return LineProtocol(is_own=is_own).decode(text.encode() if isinstance(text, str) else text, precision)


def test_each_numeric_or_boolean_field_is_a_stream_and_strings_are_counted():
    decoded = decode('m,b=2,a=1 f=-1.5e3,s="x, y=\\"\n\\\\",i=-3i,u=18446744073709551615u,t=TRUE,n=f 7')
    values = {"f": -1500, "i": -3, "u": 2**64, "t": 1, "n": 0}
    assert runs(decoded) == [
        (f'm_{key}{{a="1",b="2"}}', TIMED, [(7, value)]) for key, value in values.items()
    ]
    assert (decoded.skipped["text"], decoded.problems) == (1, [])


def test_escapes_are_undone():
    decoded = decode(r'a\ b\,c,k\=\ =v\,"é\x f\ \=\,=1')
    assert decoded.batch.names == [r'a b,c_f =,{k= ="v,\"é\\x"}']


def test_comments_blank_lines_and_windows_files_read_like_clean_ones():
    messy = b"\xef\xbb\xbf# title\r\n\r\n  m  v=1  5 \r\n\t\nm v=2\r\n"
    assert (
        runs(decode(messy))
        == runs(decode("m v=1 5\nm v=2"))
        == [("m_v", TIMED, [(5, 1)]), ("m_v", CLOCKED, [(0, 2)])]
    )


def test_a_streams_rows_share_a_run_whatever_the_order_of_tags():
    decoded = decode("m,a=1,b=2 v=1 9\nother v=5 1\nm,b=2,a=1 v=2 3")
    assert runs(decoded)[0] == ('m_v{a="1",b="2"}', TIMED, [(9, 1), (3, 2)])


@pytest.mark.parametrize(("precision", "unit"), [("n", 1), ("us", 10**3), ("ms", 10**6), ("h", 3600 * 10**9)])
def test_precision_scales_timestamps(precision, unit):
    assert decode("m v=1 -2\nm v=1 3", precision).batch.times.tolist() == [-2 * unit, 3 * unit]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_floats_come_back_to_the_last_bit(values):
    assert decode("\n".join(f"m v={value!r} 1" for value in values)).batch.values[:, 0].tolist() == values


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"m", "line 2, 'm', has no fields"),
        (b"m a=1,b", "not `name=value`"),
        (b"m a=1,b=NaN", "no number"),
        (b"m a=1.5i", "no number"),
        (b"m a=", "no number"),
        (b'm a="open', "never closed"),
        (b"m a=1 1.5", "no integer"),
        (b"m a=1 1700000000000000000", "precision"),
        (b"m,tag a=1", "distinct tags"),
        (b"m,t=1,t=2 a=1", "distinct tags"),
        (b",t=1 a=1", "measurement"),
        (b"m\xff a=1", "UTF-8"),
        pytest.param(b"m" * 2000 + b" a=1", "1,024 characters", id="long"),
    ],
)
def test_a_bad_line_is_named_and_does_not_cost_the_others(line, cause):
    decoded = decode(b"good v=1 1\n" + line + b"\ngood v=2 2", "s")
    assert runs(decoded) == [("good_v", TIMED, [(10**9, 1), (2 * 10**9, 2)])]
    assert decoded.skipped["invalid"] == 1
    assert cause in decoded.problems[0]


def test_only_the_services_own_metrics_are_passed_over_as_telegraf_names_them():
    own = [
        "monitor_expected,stream=a gauge=1",
        "prometheus,stream=a monitor_threshold=1",
        "monitor_ready gauge=1",
    ]
    others = ["monitor,stream=a threshold=1", "monitor_status,stream=a gauge=1", "prometheus monitor_value=1"]
    decoded = decode("\n".join(own + others))
    assert (len(decoded.batch.names), decoded.skipped["ignored"]) == (3, 3)
    assert decoded.batch.names == decode("\n".join(others)).batch.names


@pytest.mark.parametrize(
    ("meant", "scale", "given"),
    [
        ("s", 1, None),
        ("ms", 10**3, None),
        ("us", 10**6, None),
        ("s", 1, "ns"),
        ("s", 1, "ms"),
        ("ms", 10**3, "u"),
    ],
)
def test_a_timestamp_in_a_coarser_unit_is_refused_and_the_unit_named(meant, scale, given):
    decoded = decode(f"good v=1\nm v=2,w=3 {int(time.time()) * scale}\ngood v=4", given)
    assert (decoded.batch.names, decoded.batch.values.tolist()) == (["good_v"], [[1], [4]])
    assert decoded.skipped["invalid"] == 2
    assert re.match(f"line 2, .*`precision={meant}`", decoded.problems[0])


def test_a_clock_that_counts_from_1970_is_taken_with_its_precision_and_only_so():
    assert decode("m v=1 1000000000", "ns").batch.times.tolist() == [10**9]
    assert "precision=s" in decode("m v=1 1000000000").problems[0]


@pytest.mark.parametrize(
    ("line", "missing"),
    [
        ('m v=0,Quality="Bad_SensorFailure"', True),
        ('m Quality="There has been a failure. StatusBadSensorFailure (0x808C0000)",v=0', True),
        ("m,quality=bad v=0", True),
        ("m,Quality=BadNoCommunication v=0", True),
        ("m,quality=Good v=0", False),
        ("m,quality=uncertain v=0", False),
        ('m v=0,Quality="The operation succeeded. StatusGood (0x0)",note="bad"', False),
        ('m v=0,air_quality="bad"', False),
        ('m v=0\nm Quality="Bad"', False),
    ],
)
def test_a_line_of_bad_quality_is_a_missing_value_of_the_same_stream(line, missing):
    decoder = LineProtocol()
    for _ in ("new", "known"):
        batch = decoder.decode(f"m v=1\n{line}\nm v=2".encode()).batch
        assert batch.names == ["m_v"]
        np.testing.assert_array_equal(batch.values[:, 0], [1, np.nan if missing else 0, 2])


def test_a_quality_tag_that_is_no_grade_stays_a_tag():
    decoder = LineProtocol()
    assert decoder.decode(b"m,quality=1080p v=1\nm,quality=bad v=1").batch.names == [
        'm_v{quality="1080p"}',
        "m_v",
    ]
    for key in ("", "q"):
        assert runs(decoder.decode(b"m,quality=bad v=1", quality_key=key)) == [
            ('m_v{quality="bad"}', CLOCKED, [(0, 1)])
        ]


def test_a_body_of_many_chunks_keeps_each_value_with_its_stream():
    text = "".join(f"{'m' * 200},k={row % 7} v={row} {row}\n" for row in range(20_000))
    assert [rows for _, _, rows in runs(decode(text))] == [
        [(r, r) for r in range(k, 20_000, 7)] for k in range(7)
    ]


@pytest.mark.parametrize(("series", "fields"), [(1, 1_000_001), (1000, 300_000)])
def test_a_request_past_a_limit_is_refused(series, fields):
    with pytest.raises(TooLargeError):
        decode(b"m" * series + b" " + b",".join([b"a=1"] * fields))


def test_the_kernel_checks_its_bounds():
    text, rows = np.frombuffer(b"m v=123", np.uint8), np.empty((1, lines.WIDTH), np.int64)
    with pytest.raises(IndexError):
        lines.scan(text, 1, rows, np.empty(2, np.uint8), np.empty((1, 2), np.int64))


NUMBER = rb"[-+]?\d+i|\d+u|[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
FIELD = (
    rb'((?:[^ ,=]|(?<=\\)[ ,=])++)=(%s|true|True|TRUE|false|False|FALSE|[tTfF]|"(?:[^"\\]|\\.)*")' % NUMBER
)
LINE = rb"[ \t\r]*+((?:[^ ]|(?<=\\) )++) [ \t\r]*+(%s(?:,%s)*)(?:[ \t\r]+(?P<time>-?\d+))?[ \t\r]*" % (
    FIELD,
    FIELD,
)


def plainly_scanned(line):
    """The (series, field, time, value)s of one line, or None if it is faulty."""
    if re.fullmatch(rb"[ \t\r]*(#.*)?", line):
        return []
    match = re.fullmatch(LINE, line)
    if not match or (
        match["time"] and (len(match["time"].lstrip(b"-")) > 19 or abs(int(match["time"])) >= 2**63)
    ):
        return None
    at = int(match["time"] or NEVER)
    return [
        (match[1], key, at, float(value[0] in b"tT") if value.isalpha() else float(value.rstrip(b"iu")))
        for key, value in re.findall(FIELD + rb"(?:,|$)", match[2])
        if value[:1] != b'"'
    ]


def scanned(line):
    rows, digits = np.empty((len(line), lines.WIDTH), np.int64), np.empty(len(line), np.uint8)
    count, _, faulty = lines.scan(np.frombuffer(line, np.uint8), 1, rows, digits, np.empty((1, 2), np.int64))
    found, start = [], 0
    for a, b, c, d, at, end in rows[:count].tolist():
        found.append((line[a:b], line[c:d], at, float(digits[start:end].tobytes())))
        start = end
    return None if faulty else found


SEED = rb'm\ x,a=b\,c f=-1.5e+3,s="q\" ,=",g\==7i,t=true,u=2u,h=.5 1700000000000000000'
ALPHABET = b' ,="\\#\t\r.-+eEiutfF019\x00\xff'


def test_fuzzed_lines_scan_as_a_regular_expression_does():
    rng = random.Random(0)
    fuzzed = [mutated(rng, SEED, ALPHABET) for _ in range(20_000)]
    expected = list(map(plainly_scanned, fuzzed))
    assert list(map(scanned, fuzzed)) == expected
    assert sum(map(bool, expected)) > 2000 < expected.count(None)


def test_fuzzed_bodies_never_raise_nor_cost_the_line_before():
    rng, decoder = random.Random(1), LineProtocol()
    for _ in range(3000):
        decoded = decoder.decode(b"first v=1 1\n" + mutated(rng, SEED + b"\n" + SEED, ALPHABET + b"\n\n"))
        assert runs(decoded)[0] == ("first_v", TIMED, [(1, 1)])
        assert bool(decoded.problems) == bool(decoded.skipped["invalid"])
