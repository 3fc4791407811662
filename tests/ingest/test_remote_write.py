import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.engine.admission_state import COUNTER, ENDED, GAUGE, SUFFIX, TIMED
from monitor.ingest import prometheus_schema as schema
from monitor.ingest import series
from monitor.ingest.remote_write import RemoteWrite
from monitor.ingest.series import TooLargeError
from monitor.service.receivers import is_own
from tests.ingest.batches import mutated, runs
from tests.remote_writing import STALE, body, encode, histogram, snappy

MS = 10**6
both_versions = pytest.mark.parametrize("version", [1, 2])


def decode(some, types=(), version=1):
    """The same request is read in another way once its series are known, and must come out the same."""
    decoder = RemoteWrite(is_own=is_own)
    first, again = (decoder.decode(body(some, types, version), version) for _ in range(2))
    assert repr((runs(first), first.skipped, first.problems)) == repr(
        (runs(again), again.skipped, again.problems)
    )
    return again


def test_bytes_spelled_out_from_the_specification_decode():
    label = b"\x0a\x0e" + b"\x0a\x08__name__" + b"\x12\x02up"
    sample = b"\x12\x0c" + b"\x09" + bytes.fromhex("000000000000f83f") + b"\x10\xe8\x07"
    exemplar, histogram = b"\x1a\x02\x18\x05", b"\x22\x02\x78\x05"
    one = sample + exemplar + label + histogram
    decoded = RemoteWrite().decode(snappy(b"\x0a" + bytes([len(one)]) + one))
    assert runs(decoded) == [("up", TIMED, [(1000 * MS, 1.5)])]


def test_bytes_spelled_out_from_the_specification_of_version_2_decode():
    symbols = b"\x22\x00" + b"\x22\x08__name__" + b"\x22\x02up"
    references, counter = b"\x0a\x02\x01\x02", b"\x2a\x02\x08\x01"
    sample = b"\x12\x0c" + b"\x09" + bytes.fromhex("000000000000f83f") + b"\x10\xe8\x07"
    one = references + sample + counter
    decoded = RemoteWrite().decode(snappy(symbols + b"\x2a" + bytes([len(one)]) + one), 2)
    assert runs(decoded) == [("up", TIMED | COUNTER, [(1000 * MS, 1.5)])]


def test_a_sample_may_have_its_timestamp_before_its_value():
    label = b"\x0a\x0e" + b"\x0a\x08__name__" + b"\x12\x02up"
    one = label + b"\x12\x0c" + b"\x10\xe8\x07" + b"\x09" + bytes.fromhex("000000000000f83f")
    decoder = RemoteWrite()
    for _ in ("new", "known"):
        decoded = decoder.decode(snappy(b"\x0a" + bytes([len(one)]) + one))
        assert runs(decoded) == [("up", TIMED, [(1000 * MS, 1.5)])]


def test_a_label_that_looks_like_a_sample_stays_a_label():
    lookalike = {"__name__": "a", "k": "\x12\x02\x10\x05"}
    assert runs(decode([("a", [(1, 1)]), (lookalike, [])])) == [("a", TIMED, [(MS, 1)])]


def test_a_known_series_with_one_sample_needs_no_parse_of_its_labels(monkeypatch):
    decoder = RemoteWrite()
    decoder.decode(body([("a", [(1, 1)]), ("b", [(1, 1)])]))
    monkeypatch.delattr(schema, "OnlyLabels")
    decoded = decoder.decode(body([("b", [(2, 0)]), ("a", [(0, 3)])]))
    assert runs(decoded) == [("b", TIMED, [(2 * MS, 0)]), ("a", TIMED, [(0, 3)])]


samples = st.tuples(
    st.sampled_from([0, 1, -1]) | st.integers(-(2**42), 2**40), st.just(0.0) | st.floats(allow_nan=False)
)


@both_versions
@given(st.lists(st.tuples(st.sampled_from("abc"), st.lists(samples, max_size=4)), max_size=8))
def test_each_series_gets_its_samples_in_one_run_though_zeros_are_not_sent(version, sent):
    expected = {}
    for name, some in sent:
        expected.setdefault(name, []).extend((time * MS, value) for time, value in some)
    found = runs(decode(sent, version=version))
    assert sorted(found) == sorted((name, TIMED, rows) for name, rows in expected.items() if rows)


@both_versions
def test_labels_in_any_order_name_one_stream(version):
    labels = {"__name__": "t", "b": 'x"é', "a": "1", "empty": ""}
    decoded = decode([(labels, [(2, 1)]), (dict(reversed(labels.items())), [(1, 5)])], version=version)
    assert runs(decoded) == [('t{a="1",b="x\\"é"}', TIMED, [(2 * MS, 1), (MS, 5)])]


@both_versions
def test_a_stale_marker_ends_its_series_unless_a_later_sample_follows(version):
    sent = [
        ("a", [(1, 1), (2, STALE)]),
        ("b", [(1, STALE)]),
        ("c", [(1, STALE), (2, 3)]),
        ("d", [(1, math.nan)]),
    ]
    *found, (_, flags, [(_, value)]) = runs(decode(sent, version=version))
    assert found == [("a", TIMED | ENDED, [(MS, 1)]), ("b", TIMED | ENDED, []), ("c", TIMED, [(2 * MS, 3)])]
    assert flags == TIMED
    assert math.isnan(value)


def flags(names, types=(), version=1):
    found = runs(decode([(name, [(1, 1)]) for name in names], types, version))
    return {name: flags & ~TIMED for name, flags, _ in found}


@both_versions
def test_without_metadata_a_name_only_suggests_a_counter(version):
    counters = ["a_total", "a_count", "a_sum", "a_bucket", "node_vmstat_pgfault", "node_netstat_Tcp_InSegs"]
    gauges = ["total", "a_total_bytes", "node_vmstat_nr_dirty", "node_netstat_Tcp_CurrEstab"]
    expected = dict.fromkeys(counters, SUFFIX) | dict.fromkeys(gauges, 0)
    assert flags(expected, version=version) == expected


@both_versions
@pytest.mark.parametrize(
    ("family", "kind", "expected"),
    [
        ("pg_stat_activity_count", "gauge", {"": GAUGE}),
        ("disks_total", "gauge", {"": GAUGE}),
        ("jobs_total", "counter", {"": COUNTER}),
        ("jobs", "counter", {"_total": COUNTER}),
        ("wait", "histogram", {"_bucket": COUNTER, "_count": COUNTER, "_sum": SUFFIX, "_created": GAUGE}),
        ("wait", "summary", {"": GAUGE, "_count": COUNTER, "_sum": SUFFIX}),
        ("queued", "gaugehistogram", {"_bucket": GAUGE, "_count": GAUGE, "_gsum": GAUGE}),
        ("jobs_count", "unknown", {"": SUFFIX}),
    ],
)
def test_a_declared_type_beats_the_suffix(version, family, kind, expected):
    expected = {family + suffix: flag for suffix, flag in expected.items()}
    assert flags(expected, [(family, kind)], version) == expected


def test_a_type_may_be_a_label():
    assert list(flags([{"__name__": "a_count", "__type__": "gauge"}]).values()) == [GAUGE]


def test_a_family_of_counters_does_not_capture_a_gauge_of_its_name():
    counter, gauge = ("heap", "counter"), ("heap", "gauge")
    assert flags(["heap", "heap_total"], [counter]) == {"heap": GAUGE, "heap_total": COUNTER}
    assert flags(["heap"], [counter, gauge]) == flags(["heap"], [gauge, counter]) == {"heap": GAUGE}
    assert flags(["heap"], [counter]) == {"heap": SUFFIX}


def test_exporters_that_disagree_leave_it_to_the_name():
    assert flags(["a_count"], [("a", "summary"), ("a_count", "gauge")]) == {"a_count": SUFFIX}


def test_metadata_that_comes_late_holds_for_series_that_are_known():
    decoder, sample = RemoteWrite(), body([("late", [(1, 1)]), ("open_count", [(1, 1)])])
    assert decoder.decode(sample).batch.flags.tolist() == [TIMED, TIMED | SUFFIX]
    assert runs(decoder.decode(body([], [("late", "counter"), ("open_count", "gauge")]))) == []
    assert decoder.decode(sample).batch.flags.tolist() == [TIMED | SUFFIX, TIMED | GAUGE]


@both_versions
def test_only_the_services_own_series_are_passed_over(version):
    own = [{"__name__": "monitor_expected", "stream": "a"}, "monitor_streams", "ALERTS", "ALERTS_FOR_STATE"]
    others = ["monitor_status", "monitor_threshold"]
    decoded = decode([(name, [(1, 1)]) for name in own + others], version=version)
    assert (decoded.batch.names, decoded.skipped["ignored"], decoded.problems) == (others, 4, [])


@both_versions
def test_native_histograms_are_counted_and_only_version_2_refuses_them(version):
    decoder, raw = RemoteWrite(), encode([("a", [(1, 1)])], version=version) + 2 * histogram(version)
    for _ in ("new", "known"):
        decoded = decoder.decode(snappy(raw), version)
        assert (decoded.batch.names, decoded.skipped["histogram"]) == (["a"], 2)
        assert bool(decoded.problems) == (version == 2)


@both_versions
@pytest.mark.parametrize(
    ("labels", "cause"),
    [({"job": "a"}, "no `__name__`"), ("x" * 2000, "1,024 characters"), ("x" * 9000, "8,192 bytes")],
    ids=["nameless", "long", "huge"],
)
def test_a_bad_series_does_not_cost_the_others(version, labels, cause):
    decoded = decode([(labels, [(1, 1), (2, 1)]), ("good", [(1, 1)])], version=version)
    assert (decoded.batch.names, decoded.skipped["invalid"]) == (["good"], 2)
    assert cause in decoded.problems[0]


def test_labels_that_are_no_text_spoil_only_their_series():
    raw = encode([("bad", [(1, 1)]), ("good", [(1, 1)])]).replace(b"bad", b"b\xffd")
    decoded = RemoteWrite().decode(snappy(raw))
    assert (decoded.batch.names, decoded.problems) == (
        ["good"],
        ["a series has labels that are not UTF-8 text"],
    )


@pytest.mark.parametrize("ahead", [5 * 10**12, 1_700_000_000 * 10**9])
def test_a_time_far_ahead_costs_only_its_own_sample(ahead):
    decoded = decode([("a", [(1, 1), (ahead, 2), (2, 3)])])
    assert runs(decoded) == [("a", TIMED, [(MS, 1), (2 * MS, 3)])]
    assert (decoded.tally([]), decoded.skipped["future"]) == ((2, 1), 1)
    assert "a: the timestamp 2" in decoded.problems[0]


def test_a_body_of_the_other_version_is_refused():
    with pytest.raises(ValueError, match="another version"):
        RemoteWrite().decode(body([("a", [(1, 1)])], version=2), 1)


@pytest.mark.parametrize(
    "large",
    [
        b"\xff\xff\xff\xff\x07",
        snappy(b"\x0a\x00" * 200_001),
        snappy(b"\x0a\x80\x80\x80\x01" + b"\x12\x00" * 2**20),
    ],
    ids=["declared length", "series", "samples"],
)
def test_a_request_past_a_limit_is_refused(large):
    with pytest.raises(TooLargeError):
        RemoteWrite().decode(large)


def test_the_table_of_series_is_bounded(monkeypatch):
    monkeypatch.setattr(series, "MAX_TABLE", 10 * series.ENTRY)
    monkeypatch.setattr(series, "MAX_NEW", 10 * series.ENTRY)
    decoder = RemoteWrite()
    for k in range(100):
        assert decoder.decode(body([("a", [(1, 1)]), (f"m{k}", [(1, 1)])])).batch.names == ["a", f"m{k}"]
        assert len(decoder._tables[1].names) <= 12
    with pytest.raises(TooLargeError, match="new series"):
        decoder.decode(body([(f"n{k}", [(1, 1)]) for k in range(20)]))


@both_versions
def test_fuzzed_requests_are_refused_or_decode_as_the_plain_parser_does(version):
    rng, decoder, compared = random.Random(version), RemoteWrite(), 0
    sent = {"x": [(1, 0), (0, 2), (2**40, 3)], "y": [(2**40, 4)], "z": [(1, 0)]}
    original = encode(
        [({"__name__": "a", "k": k}, some) for k, some in sent.items()], [("a", "counter")], version
    )
    for _ in range(4000):
        raw = bytearray(original)
        raw[rng.randrange(len(raw))] = rng.choice(b"\x00\x01\x02\x09\x0a\x10\x12\x1a\x80\xff")
        raw = bytes(raw) if rng.random() < 0.5 else mutated(rng, original, range(256))
        damaged = rng.random() < 0.1
        try:
            decoded = decoder.decode(
                mutated(rng, snappy(raw), range(256)) if damaged else snappy(raw), version
            )
        except ValueError:
            continue
        if not damaged and not decoded.problems:
            plain = schema.OnlySamples.FromString(raw)
            values = [repr(sample.value) for one in (*plain.v1, *plain.v2) for sample in one.samples]
            assert sorted(map(repr, decoded.batch.values[:, 0].tolist())) == sorted(values)
            compared += 1
    assert compared > 500
